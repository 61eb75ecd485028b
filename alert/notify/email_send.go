package notify

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/textproto"
	"os"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"lagwatch/internal/outbound"
)

const maxSMTPReplies = 1 << 20 // bytes on one connection

// mailer is the notifier of one recipient.
type mailer struct {
	*Email
	network   *network
	recipient string
}

func (s *mailer) notify(ctx context.Context, m *Message) Outcome {
	server, err := s.server()
	if err != nil {
		return Outcome{Result: Retryable, Reason: err.Error()}
	}
	account := s.network.smtpAccounts.get(server, s.Username)
	if !account.awaitTurn(ctx, s.network.retired) {
		return Outcome{Result: Retryable, Reason: "stopped while waiting for another email to this server", Interrupted: true}
	}
	defer account.endTurn()

	// The timeout starts only now, so that the wait uses none of it.
	ctx, cancel := context.WithTimeout(ctx, s.network.timeout)
	defer cancel()
	password, err := s.Password.Reveal()
	r := Retryable
	if err == nil {
		r, err = s.send(ctx, server, account, password, m)
	}
	if err == nil {
		return Outcome{}
	}
	reason := s.network.describe(ctx, err)
	if isReply(err) { // The time may have run out during QUIT, which must not hide the reply.
		reason = err.Error()
	}
	secrets := outbound.WithWords(password, outbound.InBase64(password), outbound.InBase64("\x00"+s.Username+"\x00"+password))
	return Outcome{Result: r, Reason: outbound.Redact(reason, secrets)}
}

// send runs one SMTP session. If the server has just refused its login, sender or
// recipient, it fails with that answer and does not connect. The caller can thus go on
// retrying at its usual pace, and so find a corrected password file soon.
func (s *mailer) send(ctx context.Context, server smtpServer, account *smtpAccount, password string, m *Message) (Result, error) {
	from, to := envelope(s.From), envelope(s.recipient)
	login := smtpRequest{tls: server.tls, password: password}
	sender := smtpRequest{tls: server.tls, password: password, sender: from}
	recipient := smtpRequest{tls: server.tls, password: password, sender: from, recipient: to}
	if err := account.recentRefusal(login, sender, recipient); err != nil {
		return Retryable, err
	}
	email, err := s.compose(m)
	if err != nil {
		return Permanent, err
	}

	conn, err := s.dial(ctx, server)
	if err != nil {
		return Retryable, err
	}
	defer conn.Close()
	client, err := s.logIn(ctx, conn, server, password)
	if err != nil {
		account.noteFailure(login, err)
		return Retryable, err
	}
	if err := client.Mail(from); err != nil {
		account.noteFailure(sender, err)
		quitAfter(client, err)
		return Retryable, err
	}
	if err := client.Rcpt(to); err != nil {
		account.noteFailure(recipient, err)
		quitAfter(client, err)
		return Retryable, err
	}
	r, err := sendContent(client, email)
	quitAfter(client, err)
	return r, err
}

func sendContent(client *smtp.Client, email *mail.Msg) (Result, error) {
	data, err := client.Data()
	if err != nil {
		return Retryable, err
	}
	if _, err := email.WriteTo(data); err != nil {
		return Retryable, err
	}
	err = data.Close()
	switch {
	case err == nil:
		return Delivered, nil
	case !isReply(err):
		return Unconfirmed, err
	case isRefusal(err): // A full mailbox or a used-up quota gets these too.
		return Refused, err
	}
	return Retryable, err
}

// quitAfter ends a session whose last command gave err, unless the server has stopped
// answering. The server then counts the connection as closed before the next one opens.
func quitAfter(client *smtp.Client, err error) {
	if err == nil || isReply(err) {
		_ = client.Quit() // The outcome is already known.
	}
}

// isReply reports whether err is the server's answer to a command.
func isReply(err error) bool {
	_, isReply := errors.AsType[*textproto.Error](err)
	return isReply
}

// isRefusal reports whether err is a 5xx answer, which SMTP says a repetition will get too.
func isRefusal(err error) bool {
	reply, isReply := errors.AsType[*textproto.Error](err)
	return isReply && reply.Code >= 500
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
