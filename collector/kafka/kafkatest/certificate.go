// Package kafkatest makes the certificates and tokens that tests of secure connections need.
package kafkatest

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"software.sslmate.com/src/go-pkcs12"
)

// Identity is a key and its certificate.
type Identity struct {
	Certificate *x509.Certificate
	Key         *ecdsa.PrivateKey
	Issuer      *Identity // nil for a root
}

// NewAuthority returns a root authority. Changes adjust the certificate before it is signed.
func NewAuthority(name string, changes ...func(*x509.Certificate)) *Identity {
	return (*Identity)(nil).Issue(name, append(changes, Authority)...)
}

// Authority lets a certificate issue others.
func Authority(c *x509.Certificate) {
	c.IsCA, c.BasicConstraintsValid, c.KeyUsage = true, true, x509.KeyUsageCertSign
}

// Loopback makes a certificate valid for 127.0.0.1.
func Loopback(c *x509.Certificate) { c.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)} }

// Expired makes a certificate end a minute ago.
func Expired(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }

// Issue returns a new identity with the given common name, valid for a year.
func (id *Identity) Issue(name string, changes ...func(*x509.Certificate)) *Identity {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0)}
	for _, change := range changes {
		change(template)
	}
	issued := &Identity{template, must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), id}
	signer := cmp.Or(id, issued)
	der := must(x509.CreateCertificate(rand.Reader, template, signer.Certificate, issued.Key.Public(), signer.Key))
	issued.Certificate = must(x509.ParseCertificate(der))
	return issued
}

// Chain returns the certificate and its issuers, up to the root.
func (id *Identity) Chain() (chain []*x509.Certificate) {
	for ; id != nil; id = id.Issuer {
		chain = append(chain, id.Certificate)
	}
	return chain
}

// ChainPEM returns Chain as PEM.
func (id *Identity) ChainPEM() (text string) {
	for _, certificate := range id.Chain() {
		text += string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}))
	}
	return text
}

// KeyDER returns the key in PKCS #8 form.
func (id *Identity) KeyDER() []byte { return must(x509.MarshalPKCS8PrivateKey(id.Key)) }

// KeyPEM returns KeyDER as PEM.
func (id *Identity) KeyPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: id.KeyDER()}))
}

// PKCS12 returns a keystore with the key and its chain.
func (id *Identity) PKCS12(password string) string {
	return string(must(pkcs12.Modern2023.Encode(id.Key, id.Certificate, id.Chain()[1:], password)))
}

// Server returns the configuration of a server with this identity. Given an
// authority, it requires client certificates from it.
func (id *Identity) Server(clients *Identity) *tls.Config {
	config := &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair([]byte(id.ChainPEM()), []byte(id.KeyPEM())))}}
	if clients != nil {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		config.ClientCAs.AddCert(clients.Certificate)
	}
	return config
}

// must is for steps that fail only if the test itself is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
