package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"lagwatch/internal/setting"
)

// expiryNotice is how long before its end a client certificate earns a warning.
const expiryNotice = 14 * 24 * time.Hour

// tlsClient makes TLS connections.
type tlsClient struct {
	options    TLSOptions
	roots      *x509.CertPool // nil for the system's
	identities []tls.Certificate
	shown      atomic.Pointer[x509.Certificate] // nil until a server asks for one of them
}

// handshakeError is a failure after the TCP connection was made.
type handshakeError struct{ error }

func (e handshakeError) Unwrap() error { return e.error }

func (o TLSOptions) load(in *watchedInputs) (*tlsClient, error) {
	roots, err := o.loadRoots(in)
	if err != nil {
		return nil, err
	}
	identities, err := o.loadIdentities(in)
	return &tlsClient{options: o, roots: roots, identities: identities}, err
}

func (o TLSOptions) loadRoots(in *watchedInputs) (*x509.CertPool, error) {
	if !o.CA.IsSet() && o.TruststoreFile == "" {
		return nil, nil
	}
	var trusted store
	if err := trusted.addSecret(in, o.CA, passwords{}); err != nil {
		return nil, prefix("CA", err)
	}
	if o.TruststoreFile != "" {
		password, err := in.secret(o.TruststorePassword)
		if err != nil {
			return nil, prefix("truststore password", err)
		}
		content, err := in.fileOrFolder(o.TruststoreFile)
		if err != nil {
			return nil, prefix("truststore", err)
		}
		if err := trusted.add(content, passwords{store: password}); err != nil {
			return nil, prefix("truststore "+string(o.TruststoreFile), err)
		}
	}
	if len(trusted.certificates) == 0 {
		return nil, errors.New("the CA or truststore holds no certificate")
	}
	roots := x509.NewCertPool()
	for _, certificate := range trusted.certificates {
		roots.AddCert(certificate)
	}
	return roots, nil
}

func (o TLSOptions) loadIdentities(in *watchedInputs) ([]tls.Certificate, error) {
	if !o.Cert.IsSet() && !o.Key.IsSet() && o.KeystoreFile == "" {
		return nil, nil
	}
	storePassword, storeErr := in.secret(o.KeystorePassword)
	keyPassword, keyErr := in.secret(o.KeyPassword)
	if err := cmp.Or(prefix("keystore password", storeErr), prefix("key password", keyErr)); err != nil {
		return nil, err
	}
	unlock := passwords{store: cmp.Or(storePassword, keyPassword), key: cmp.Or(keyPassword, storePassword), wantKeys: true}

	var own store
	if err := cmp.Or(prefix("certificate", own.addSecret(in, o.Cert, unlock)), prefix("key", own.addSecret(in, o.Key, unlock))); err != nil {
		return nil, err
	}
	if o.KeystoreFile != "" {
		content, err := in.file(o.KeystoreFile)
		if err != nil {
			return nil, prefix("keystore", err)
		}
		if err := own.add(content, unlock); err != nil {
			return nil, prefix("keystore "+string(o.KeystoreFile), err)
		}
	}
	// Java takes a keystore with no key, and shows no certificate.
	if len(own.keys) == 0 && o.KeystoreFile == "" {
		return nil, errors.New("the client certificate has no private key")
	}
	return own.identities()
}

// addSecret adds PEM text that is given inline or in a file, if it is given at all.
func (s *store) addSecret(in *watchedInputs, secret setting.Secret, unlock passwords) error {
	text, err := in.secret(secret)
	if err != nil || text == "" {
		return err
	}
	return s.addPEM(text, unlock)
}

func (c *tlsClient) dial(ctx context.Context, network, address string) (net.Conn, error) {
	raw, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address)
	conn := tls.Client(raw, c.config(host))
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = raw.Close()
		return nil, handshakeError{err}
	}
	return conn, nil
}

func (c *tlsClient) config(host string) *tls.Config {
	name := cmp.Or(c.options.ServerName, host)
	return &tls.Config{
		ServerName:           name,
		GetClientCertificate: c.identify,
		// Go's own check can neither leave out the host name alone nor read a common name.
		InsecureSkipVerify: true,
		VerifyConnection:   func(state tls.ConnectionState) error { return c.verify(state.PeerCertificates, name) },
	}
}

// identify shows the first certificate that a server would take, or none.
func (c *tlsClient) identify(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
	for _, identity := range c.identities {
		if request.SupportsCertificate(&identity) == nil {
			c.shown.Store(identity.Leaf)
			return &identity, nil
		}
	}
	return new(tls.Certificate), nil
}

// verifiesLike reports whether two clients leave out the same checks, and agree on trusting the system.
func (c *tlsClient) verifiesLike(other *tlsClient) bool {
	return c.options.InsecureSkipVerify == other.options.InsecureSkipVerify &&
		c.options.SkipHostnameVerify == other.options.SkipHostnameVerify && (c.roots == nil) == (other.roots == nil)
}

// verify checks a server's chain, which crypto/tls never leaves empty, and its name.
func (c *tlsClient) verify(chain []*x509.Certificate, name string) error {
	if c.options.InsecureSkipVerify {
		return nil
	}
	intermediates := x509.NewCertPool()
	for _, certificate := range chain[1:] {
		intermediates.AddCert(certificate)
	}
	leaf := *chain[0]
	paths, err := chain[0].Verify(x509.VerifyOptions{Roots: c.roots, Intermediates: intermediates})
	if err != nil || c.options.SkipHostnameVerify {
		return err
	}
	if len(leaf.DNSNames) == 0 && leaf.Subject.CommonName != "" && !slices.ContainsFunc(paths[0], constrainsNames) {
		// Java falls back on the common name, and keytool sets no other unless asked.
		leaf.DNSNames = []string{leaf.Subject.CommonName}
	}
	return leaf.VerifyHostname(name)
}

// constrainsNames reports a limit that Verify does not apply to a common name.
func constrainsNames(authority *x509.Certificate) bool {
	return len(authority.PermittedDNSDomains)+len(authority.ExcludedDNSDomains) > 0
}

func (c *tlsClient) warnings() (warnings []string) {
	switch {
	case c.options.InsecureSkipVerify:
		warnings = append(warnings, "brokers' certificates are not verified, so anyone on the path can pose as a broker")
	case c.options.SkipHostnameVerify:
		warnings = append(warnings, "brokers' host names are not verified, so any certificate from a trusted authority will do")
	}
	for _, identity := range c.identities {
		if time.Until(identity.Leaf.NotAfter) < expiryNotice {
			warnings = append(warnings, "the client certificate is about to expire, or has: "+describeCertificate(identity.Leaf))
		}
	}
	return warnings
}

func describeCertificate(c *x509.Certificate) string {
	return fmt.Sprintf("%s, issued by %s, valid until %s", c.Subject, c.Issuer, c.NotAfter.UTC().Format(time.RFC3339))
}
