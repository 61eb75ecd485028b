package notify

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	netmail "net/mail"
	"net/textproto"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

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
	maxSMTPReplies  = 1 << 20 // bytes on one connection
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

// destinations gives each recipient a queue, so that one bad address holds up no other.
func (e *Email) destinations(n *network) (all []*destination) {
	for i, to := range e.To {
		d := &destination{notifier: &mailer{e, n, to}, address: hashAddress(to)}
		if len(e.To) > 1 {
			d.label = fmt.Sprintf("to[%d]", i)
		}
		all = append(all, d)
	}
	return all
}

// hashAddress ignores case and the display name.
func hashAddress(address string) string {
	sum := sha256.Sum256([]byte(strings.ToLower(envelope(address))))
	return fmt.Sprintf("%x", sum[:8])
}

// mailer is the notifier of one recipient.
type mailer struct {
	*Email
	network   *network
	recipient string
}

func (s *mailer) notify(ctx context.Context, m *Message) outcome {
	ctx, cancel := context.WithTimeout(ctx, s.network.timeout)
	defer cancel() // which closes the connection
	password, err := s.Password.Reveal()
	r := retryable
	if err == nil {
		r, err = s.send(ctx, m, password)
	}
	if err == nil {
		return outcome{}
	}
	secrets := outbound.WithWords(password, outbound.InBase64(password), outbound.InBase64("\x00"+s.Username+"\x00"+password))
	return outcome{result: r, reason: outbound.Redact(s.network.describe(ctx, err), secrets)}
}

func (s *mailer) send(ctx context.Context, m *Message, password string) (result, error) {
	email, err := s.compose(m)
	if err != nil {
		return permanent, err
	}
	server, err := s.server()
	if err != nil {
		return retryable, err
	}
	conn, err := s.dial(ctx, server)
	if err != nil {
		return retryable, err
	}
	client, err := s.logIn(ctx, conn, server, password)
	if err != nil {
		return retryable, err
	}
	if err := client.Mail(envelope(s.From)); err != nil {
		return retryable, err
	}
	if err := client.Rcpt(envelope(s.recipient)); err != nil {
		return retryable, err
	}
	data, err := client.Data()
	if err != nil {
		return retryable, err
	}
	if _, err := email.WriteTo(data); err != nil {
		return retryable, err
	}
	err = data.Close()
	reply, answered := errors.AsType[*textproto.Error](err)
	switch {
	case err == nil:
		_ = client.Quit() // the message has been taken
		return delivered, nil
	case !answered:
		return unconfirmed, err
	case reply.Code >= 500: // a full mailbox or a used-up quota gets these too
		return refused, err
	}
	return retryable, err
}

// envelope takes a valid address.
func envelope(address string) string {
	parsed, _ := netmail.ParseAddress(address)
	return (&netmail.Address{Address: parsed.Address}).String()
}

// dial returns a connection that closes when ctx ends.
func (s *mailer) dial(ctx context.Context, server smtpServer) (net.Conn, error) {
	conn, err := s.network.dialer.DialContext(ctx, "tcp", server.address())
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &limitedConn{conn, io.LimitReader(conn, maxSMTPReplies)}, nil
}

// logIn greets the server, and encrypts and logs in as the options say.
func (s *mailer) logIn(ctx context.Context, conn net.Conn, server smtpServer, password string) (*smtp.Client, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	config := s.network.tls.Clone()
	config.ServerName, config.NextProtos = server.host, nil
	if server.tls == implicitTLS {
		conn = tls.Client(conn, config)
	}
	options := []mail.Option{
		mail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return conn, nil }),
		mail.WithHELO(helloName(hostname, conn.LocalAddr())),
		mail.WithTLSConfig(config),
		mail.WithTimeout(s.network.timeout),
	}
	if server.tls != startTLS {
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
	}
	if s.Username != "" {
		options = append(options, mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin),
			mail.WithUsername(s.Username), mail.WithPassword(password))
	}
	client, err := mail.NewClient(server.host, options...)
	if err != nil {
		return nil, err
	}
	return client.DialToSMTPClientWithContext(ctx)
}

// limitedConn ends a reply that never would.
type limitedConn struct {
	net.Conn
	reader io.Reader
}

func (c *limitedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
