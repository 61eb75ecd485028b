package notify

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	netmail "net/mail"
	"slices"
	"strconv"
	"strings"

	"lagwatch/internal/outbound"
	"lagwatch/internal/setting"
)

// The values of Email.TLS.
const (
	startTLS    = "starttls"
	implicitTLS = "implicit"
	noTLS       = "none"
)

const (
	submissionPort  = 587
	implicitTLSPort = 465
)

// Email is an SMTP server and those whom it writes to.
type Email struct {
	Server   string         `koanf:"server"` // host or host:port; default port 587, or 465 with implicit TLS
	TLS      string         `koanf:"tls"`    // starttls, implicit or none; default starttls, or implicit on port 465
	Username string         `koanf:"username"`
	Password setting.Secret `koanf:"password"`
	From     string         `koanf:"from"`
	To       []string       `koanf:"to"`
}

func (e *Email) validate() error {
	if !slices.Contains([]string{"", startTLS, implicitTLS, noTLS}, strings.ToLower(e.TLS)) {
		return fmt.Errorf("tls: %q is not a choice; write starttls, implicit or none", e.TLS)
	}
	server, err := e.server()
	if err != nil {
		return err
	}
	if _, err := netmail.ParseAddress(e.From); err != nil {
		return errors.New("from: write one address, such as lagwatch@example.com")
	}
	if len(e.To) == 0 {
		return errors.New("to: missing; list the addresses, such as [ops@example.com]")
	}
	for i, to := range e.To {
		if _, err := netmail.ParseAddress(to); err != nil {
			return fmt.Errorf("to[%d]: %q is not one address; list them as [a@example.com, b@example.com]", i, to)
		}
	}
	switch {
	case e.Username == "" && e.Password.IsSet():
		return errors.New("username: missing; a password needs one")
	case e.Username == "":
		return nil
	case server.tls == noTLS:
		return errors.New("tls: none would send the password in the clear; use starttls or implicit, or remove the login")
	}
	_, err = outbound.Required("password", e.Password)
	return err
}

type smtpServer struct {
	host string
	port int
	tls  string
}

func (s smtpServer) address() string { return net.JoinHostPort(s.host, strconv.Itoa(s.port)) }

// server fills in the defaults. Its error does not quote the value, which may be a URL with a password.
func (e *Email) server() (smtpServer, error) {
	s := smtpServer{host: e.Server, port: submissionPort, tls: strings.ToLower(e.TLS)}
	if s.tls == implicitTLS {
		s.port = implicitTLSPort
	}
	if host, port, err := net.SplitHostPort(e.Server); err == nil {
		s.host = host
		s.port, _ = strconv.Atoi(port) // zero is refused below
	}
	isName := s.host != "" && !strings.ContainsAny(s.host, ":/@ ,[]")
	isHost := isName || net.ParseIP(s.host) != nil
	if !isHost || s.port < 1 || s.port > 65535 {
		return s, errors.New("server: write a host and a port, such as smtp.example.com:587")
	}
	switch {
	case s.tls != "":
	case s.port == implicitTLSPort:
		s.tls = implicitTLS
	default:
		s.tls = startTLS
	}
	return s, nil
}

func (e *Email) traits() Traits { return Traits{MixesTeams: true} }

// addresses has one for each recipient, so that a bad one holds up no other.
func (e *Email) addresses() (all []Address) {
	for i, to := range e.To {
		all = append(all, Address{Label: fmt.Sprintf("to[%d]", i), Hash: hashAddress(to)})
	}
	return all
}

func (e *Email) notifiers(n *network) (all []notifier) {
	for _, to := range e.To {
		all = append(all, &mailer{e, n, to})
	}
	return all
}

// hashAddress ignores case and the display name.
func hashAddress(address string) string {
	sum := sha256.Sum256([]byte(strings.ToLower(envelope(address))))
	return fmt.Sprintf("%x", sum[:8])
}

// envelope writes a valid address as SMTP commands take it, without its display name.
func envelope(address string) string {
	parsed, _ := netmail.ParseAddress(address)
	return (&netmail.Address{Address: parsed.Address}).String()
}
