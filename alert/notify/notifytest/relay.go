package notifytest

import (
	"crypto/tls"
	"encoding/base64"
	"net"
	"net/netip"
	"net/textproto"
	"slices"
	"strings"
	"sync"
	"time"
)

// Relay is an SMTP server with implicit TLS that is as strict as a hosted one.
// It wants a full name or an address literal in EHLO, and checks logins. Set its
// fields before the first connection.
type Relay struct {
	TLS      *tls.Config
	Password string        // Every user has this password.
	Delay    time.Duration // Accepting an email takes this long.

	mu      sync.Mutex
	answers map[string]string
	open    int
	record  Record
}

// Record is what a Relay has seen.
type Record struct {
	Connections  int
	MostAtOnce   int
	FailedLogins int
	// Delivered has the recipient of each email that was accepted.
	Delivered []string
}

// Record returns what the relay has seen so far.
func (r *Relay) Record() Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	record := r.record
	record.Delivered = slices.Clone(record.Delivered)
	return record
}

// Answer sets the answer to every MAIL or RCPT command that names the address.
func (r *Relay) Answer(address, answer string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answers == nil {
		r.answers = map[string]string{}
	}
	r.answers[address] = answer
}

// Serve talks SMTP until the client leaves.
func (r *Relay) Serve(conn net.Conn) {
	defer conn.Close()
	session := textproto.NewConn(tls.Server(conn, r.TLS))
	r.connected()
	r.converse(session)
	// The connection stops counting before the client hears the farewell and can open another.
	r.disconnected()
	_ = session.PrintfLine("221 bye") // The client may have gone.
}

// converse returns at QUIT, or when the connection breaks.
func (r *Relay) converse(session *textproto.Conn) {
	var recipient string
	for answer := "220 ready"; session.PrintfLine("%s", answer) == nil; {
		line, err := session.ReadLine()
		if err != nil {
			return
		}
		switch command, argument, _ := strings.Cut(line, " "); command {
		case "EHLO", "HELO":
			answer = greet(argument)
		case "AUTH":
			answer = r.logIn(strings.TrimPrefix(argument, "PLAIN "))
		case "MAIL":
			answer = r.answerFor(addressIn(argument))
		case "RCPT":
			recipient = addressIn(argument)
			answer = r.answerFor(recipient)
		case "DATA":
			_ = session.PrintfLine("354 go on") // A failure shows in the read.
			if _, err := session.ReadDotBytes(); err != nil {
				return
			}
			time.Sleep(r.Delay)
			answer = r.deliver(recipient)
		case "QUIT":
			return
		default:
			answer = "501 5.5.2 not understood"
		}
	}
}

func (r *Relay) connected() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open++
	r.record.Connections++
	r.record.MostAtOnce = max(r.record.MostAtOnce, r.open)
}

func (r *Relay) disconnected() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open--
}

func greet(name string) string {
	isFull := strings.Contains(name, ".")
	if literal, isLiteral := strings.CutPrefix(name, "["); isLiteral {
		_, err := netip.ParseAddr(strings.TrimPrefix(strings.TrimSuffix(literal, "]"), "IPv6:"))
		isFull = err == nil
	}
	if !isFull {
		return "504 5.5.2 need fully-qualified hostname"
	}
	return "250-hello\r\n250 AUTH PLAIN"
}

func (r *Relay) logIn(encoded string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	credentials, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !strings.HasSuffix(string(credentials), "\x00"+r.Password) {
		r.record.FailedLogins++
		return "535 5.7.8 authentication failed"
	}
	return "235 2.7.0 welcome"
}

func addressIn(argument string) string {
	_, rest, _ := strings.Cut(argument, "<")
	address, _, _ := strings.Cut(rest, ">")
	return address
}

func (r *Relay) answerFor(address string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if answer, isSet := r.answers[address]; isSet {
		return answer
	}
	return Accepted
}

func (r *Relay) deliver(recipient string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record.Delivered = append(r.record.Delivered, recipient)
	return Accepted
}
