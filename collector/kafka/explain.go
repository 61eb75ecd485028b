package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"

	"lagwatch/internal/text"
)

// explainedError is an error in other words.
type explainedError struct {
	line  string
	cause error
}

func (e explainedError) Error() string { return e.line }
func (e explainedError) Unwrap() error { return e.cause }

// Explain rewords the failure of a request to the broker at address as one
// line that names the likely cause. The line stays the same while the cause
// does. The result wraps err.
func (c Connection) Explain(address string, err error) error {
	if _, done := errors.AsType[explainedError](err); done || err == nil {
		return err
	}
	loaded, reloadErr := c.source.lastLoad()
	f := failure{err, loaded, !slices.Contains(c.Seeds, address), c.source.waiting.Load() > 0}
	line := address + ": " + cmp.Or(f.login(), f.certificates(), f.protocol(), f.network(), loaded.inputs.quote(innermost(err).Error()))
	if reloadErr != nil {
		line += fmt.Sprintf(" (the files have changed, but the old ones are in use: %v)", reloadErr)
	}
	return explainedError{text.Line(line), err}
}

// failure is an error in its setting. Each method names the cause if it lies in one layer.
type failure struct {
	err error
	*credentials
	advertised bool // the cluster gave us the address
	loggingIn  bool // a login is still waiting for credentials
}

func (f failure) login() string {
	if own, ok := errors.AsType[loginError](f.err); ok {
		return string(own)
	}
	switch {
	case f.Mechanism == "":
		return ""
	case errors.Is(f.err, kerr.SaslAuthenticationFailed):
		cause := "the broker refused the " + f.Mechanism + " login"
		if password, ok := f.credentials.login.(passwordLogin); ok {
			cause += fmt.Sprintf(": wrong username or password (user %q)%s", password.name, f.passwordHint)
		} else if _, said, ok := strings.Cut(f.err.Error(), kerr.SaslAuthenticationFailed.Error()+": "); ok {
			cause += ": " + f.inputs.quote(said)
		}
		return cause
	case errors.Is(f.err, kerr.UnsupportedSaslMechanism):
		return "this listener does not offer the SASL mechanism " + f.Mechanism + "; see the broker's sasl.enabled.mechanisms"
	case errors.Is(f.err, kerr.IllegalSaslState):
		return "this listener does not use SASL; " + useProtocol(f.TLS, false)
	case f.loggingIn && timedOut(f.err):
		from := map[string]string{mechanismOAuth: "the token endpoint", mechanismAWS: "the AWS credential chain", mechanismKerberos: "the Kerberos KDC"}
		if source, ok := from[f.Mechanism]; ok {
			return "timed out waiting for " + source
		}
	}
	return ""
}

func (f failure) certificates() string {
	if unknown, ok := errors.AsType[x509.UnknownAuthorityError](f.err); ok {
		return fmt.Sprintf("the broker's certificate is issued by %s, which is not trusted; add that authority to the truststore or CA", unknown.Cert.Issuer)
	}
	if wrong, ok := errors.AsType[x509.HostnameError](f.err); ok {
		names := slices.Clone(wrong.Certificate.DNSNames)
		for _, ip := range wrong.Certificate.IPAddresses {
			names = append(names, ip.String())
		}
		return fmt.Sprintf("the broker's certificate is for %s, not for %s; connect by a name that it holds", strings.Join(names, ", "), wrong.Host)
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](f.err); ok && invalid.Reason == x509.Expired {
		return "the broker's certificate has expired or is not valid yet: " + describeCertificate(invalid.Cert)
	}
	if alert, ok := errors.AsType[*net.OpError](f.err); ok && alert.Op == "remote error" && strings.Contains(alert.Err.Error(), "certificate") {
		return f.clientCertificate()
	}
	return ""
}

func (f failure) clientCertificate() string {
	if f.tls != nil && len(f.tls.identities) > 0 {
		own := cmp.Or(f.tls.shown.Load(), f.tls.identities[0].Leaf)
		return "the broker does not accept the client certificate (" + describeCertificate(own) + ")"
	}
	return "the broker requires a client certificate; give a keystore, or a certificate and key"
}

// protocol recognises a listener that speaks something else. Kafka mostly just
// hangs up, and franz-go tells only in words at which step it did.
func (f failure) protocol() string {
	says := func(words string) bool { return strings.Contains(f.err.Error(), words) }
	_, inHandshake := errors.AsType[handshakeError](f.err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](f.err)
	hasSASL := f.Mechanism != ""
	switch {
	case inHandshake && (notTLS || hungUp(f.err)):
		return "the TLS handshake was cut off, so this listener is probably plaintext; " + useProtocol(false, hasSASL)
	case inHandshake && !timedOut(f.err):
		return "the TLS handshake failed: " + innermost(f.err).Error()
	case says("tls alert record"), !f.TLS && says("is TLS missing"):
		return "this listener seems to expect TLS; " + useProtocol(true, hasSASL)
	case says("'HTTP' in ascii"):
		return "this port speaks HTTP, not Kafka's protocol"
	case !hasSASL && says("is SASL missing"):
		return "the broker hung up at the first request, so it probably expects a login; " + useProtocol(f.TLS, true)
	}
	return ""
}

func (f failure) network() string {
	var cause string
	lookup, unresolved := errors.AsType[*net.DNSError](f.err)
	switch {
	case unresolved:
		cause = "cannot resolve the host name " + lookup.Name
	case errors.Is(f.err, syscall.ECONNREFUSED):
		cause = "connection refused, so no broker is listening there"
	case errors.Is(f.err, syscall.EHOSTUNREACH), errors.Is(f.err, syscall.ENETUNREACH):
		cause = "no route to the host"
	case timedOut(f.err):
		cause = "no answer in time"
	case hungUp(f.err):
		return "the broker closed the connection"
	default:
		return ""
	}
	if f.advertised {
		cause += "; the cluster advertises this address, so either that broker is down or its advertised.listeners cannot be reached from here"
	}
	return cause
}

func useProtocol(secure, login bool) string {
	instead := Security{TLS: secure}
	if login {
		instead.Mechanism = "any"
	}
	return "use another port, or connect with " + instead.Protocol()
}

func timedOut(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// innermost strips a network error of its addresses, since our port differs each time.
func innermost(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}
