package notify

import (
	"bytes"
	"crypto/tls"
	"net"
	"net/textproto"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lagwatch/alert/notify/notifytest"
	"lagwatch/collector/kafka/kafkatest"
	"lagwatch/internal/outbound"
	"lagwatch/internal/setting"
)

func letterOf(t *testing.T, m *Message) notifytest.Letter {
	t.Helper()
	composed, err := receiverOf("email", "http://smtp.test").Email.compose(m)
	must(t, err)
	var raw bytes.Buffer
	_, err = composed.WriteTo(&raw)
	must(t, err)
	for line := range strings.Lines(raw.String()) {
		if len(line) > 1000 {
			t.Errorf("a line has %d bytes", len(line))
		}
	}
	email, err := notifytest.ReadLetter(&raw)
	must(t, err)
	return email
}

// serveTCP returns the address of a server that runs session for each connection.
func serveTCP(t *testing.T, session func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				session(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func TestNamesFromKafkaStayTextInAnEmail(t *testing.T) {
	for group, want := range map[string]string{
		"x\r\nBcc: thief@example.com":   `x\r\nBcc: thief@example.com`,
		"=?utf-8?q?all_is_well?=":       "=?utf-8?q?all_is_well?=",
		`<img src=x onerror="alert()">`: `<img src=x onerror="alert()">`,
		strings.Repeat("한", 700):        strings.Repeat("한", 60),
	} {
		email := letterOf(t, sample(group))
		if !strings.Contains(email.Subject, want) || !strings.Contains(email.Text, want) || email.Header.Get("Bcc") != "" {
			t.Errorf("got %+v", email)
		}
		if strings.Contains(email.HTML, "<img") || !strings.Contains(email.HTML, "<code>orders</code>") {
			t.Errorf("got %s", email.HTML)
		}
	}
}

func TestAnIncidentsEmailsReplyToItsFirst(t *testing.T) {
	firing := sample("billing")
	resolve := &Message{ID: NewID(), Alerts: []Alert{firing.Alerts[0]}}
	resolve.Alerts[0].EndsAt, resolve.Alerts[0].Recovered = time.Now(), true
	first, last := letterOf(t, firing), letterOf(t, resolve)
	id := first.Header.Get("Message-ID")
	if first.Header.Get("References") != "" || last.Header.Get("In-Reply-To") != id || last.Header.Get("References") != id || last.Header.Get("Message-ID") == id {
		t.Errorf("got %v and %v", first.Header, last.Header)
	}
	if first.Subject != "[Warning] RetentionRisk on prod · billing on orders" || last.Subject != "[Resolved] RetentionRisk on prod · billing on orders" {
		t.Errorf("got %q and %q", first.Subject, last.Subject)
	}
}

func TestEmailIsEncryptedUnlessToldOtherwise(t *testing.T) {
	for given, want := range map[[2]string]smtpServer{
		{"smtp.test", ""}:         {"smtp.test", 587, startTLS},
		{"smtp.test:25", ""}:      {"smtp.test", 25, startTLS},
		{"[::1]:465", ""}:         {"::1", 465, implicitTLS},
		{"smtp.test", "Implicit"}: {"smtp.test", 465, implicitTLS},
	} {
		if got, err := (&Email{Server: given[0], TLS: given[1]}).server(); got != want || err != nil {
			t.Errorf("%q gave %v, %v", given, got, err)
		}
	}
	receiver := receiverOf("email", serveTCP(t, func(conn net.Conn) {
		notifytest.ServeSMTP(conn, func(string) string { t.Error("it went on in the clear"); return "550 no" }, nil)
	}))
	receiver.Email.TLS = ""
	if o := sendOnce(t, receiver, sample("billing")); o.Result != Retryable || !strings.Contains(o.Reason, "does not support STARTTLS") {
		t.Errorf("got %+v", o)
	}
}

func TestAnSMTPErrorShowsNoPassword(t *testing.T) {
	authority := kafkatest.NewAuthority("test")
	receiver := receiverOf("email", serveTCP(t, func(conn net.Conn) {
		session := textproto.NewConn(tls.Server(conn, authority.Issue("smtp", kafkatest.Loopback).Server(nil)))
		_ = session.PrintfLine("220 ready")
		for command, err := session.ReadLine(); err == nil; command, err = session.ReadLine() {
			if strings.HasPrefix(command, "EHLO") {
				_ = session.PrintfLine("250-hello\r\n250 AUTH LOGIN PLAIN")
			} else {
				_ = session.PrintfLine("535 5.7.8 %s, or s3cr3t pass, is wrong", command)
			}
		}
	}))
	receiver.CAFile = setting.Path(filepath.Join(t.TempDir(), "ca.pem"))
	must(t, os.WriteFile(string(receiver.CAFile), []byte(authority.ChainPEM()), 0o600))
	receiver.Email.TLS, receiver.Email.Username, receiver.Email.Password = implicitTLS, "ops", setting.InlineSecret("s3cr3t pass")
	if o := sendOnce(t, receiver, sample("billing")); o.Result != Retryable || !strings.Contains(o.Reason, "AUTH PLAIN <hidden>, or <hidden>, is wrong") {
		t.Errorf("got %+v", o)
	}
}

func TestABadAddressKeepsTheEmailFromNobodyElse(t *testing.T) {
	letters := make(chan notifytest.Letter, 2)
	receiver := receiverOf("email", serveTCP(t, func(conn net.Conn) {
		notifytest.ServeSMTP(conn,
			func(to string) string {
				return map[string]string{"gone@example.com": "550 5.1.1 no such user", "ops@example.com": notifytest.Accepted}[to]
			},
			func(email notifytest.Letter) string { letters <- email; return notifytest.Accepted })
	}))
	receiver.Email.To = []string{"gone@example.com", "On Call <ops@example.com>"}
	if err := SendTest(t.Context(), receiver); err == nil || !strings.HasPrefix(err.Error(), "to[0]: 550") || len(letters) != 1 {
		t.Errorf("got %v and %d emails", err, len(letters))
	}
}

func TestAnSMTPServerThatHangsOrNeverStopsIsGivenUpOn(t *testing.T) {
	silent := receiverOf("email", serveTCP(t, func(conn net.Conn) { _, _ = conn.Read(make([]byte, 1)) }))
	silent.Timeout = 50 * time.Millisecond
	if o := sendOnce(t, silent, sample("billing")); o.Result != Retryable || o.Reason != "no answer within 50ms" {
		t.Errorf("got %+v", o)
	}
	endless := receiverOf("email", serveTCP(t, func(conn net.Conn) {
		for err := error(nil); err == nil; {
			_, err = conn.Write([]byte("220-" + strings.Repeat("more ", 1000) + "\r\n"))
		}
	}))
	endless.Timeout = time.Hour
	if o := sendOnce(t, endless, sample("billing")); o.Result != Retryable || len(o.Reason) > outbound.MaxReason {
		t.Errorf("got %+v", o)
	}
}
