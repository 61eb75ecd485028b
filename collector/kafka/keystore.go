package kafka

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"software.sslmate.com/src/go-pkcs12"

	"lagwatch/internal/setting"
)

var errWrongPassword = errors.New("wrong or missing password")

// store is what JKS, PKCS12 and PEM all come down to.
type store struct {
	certificates []*x509.Certificate
	keys         []crypto.PrivateKey
}

// passwords open a store. Keys are left locked unless they are wanted.
type passwords struct {
	store, key string
	wantKeys   bool
}

// add goes by content: Java opens either binary format under either declared type.
func (s *store) add(content []byte, unlock passwords) error {
	switch text := setting.Text(content); {
	case bytes.HasPrefix(content, []byte("\xFE\xED\xFE\xED")):
		return s.addJKS(content, unlock)
	case strings.Contains(text, "-----BEGIN"):
		return s.addPEM(text, unlock)
	case bytes.HasPrefix(content, []byte("\x30")): // an ASN.1 sequence
		return s.addPKCS12(content, unlock)
	}
	return errors.New("not a JKS, PKCS12 or PEM file; keytool -importkeystore -deststoretype PKCS12 converts other stores")
}

func (s *store) addJKS(content []byte, unlock passwords) error {
	jks := keystore.New(keystore.WithOrderedAliases(), keystore.WithCaseExactAliases())
	// The password only guards a digest, checked last. Java skips it when given none.
	switch err := jks.Load(bytes.NewReader(content), jksPassword(unlock.store)); {
	case err == nil:
	case !strings.Contains(err.Error(), "invalid digest"):
		return fmt.Errorf("damaged JKS file: %w", err)
	case unlock.store != "":
		return errWrongPassword
	}
	for _, alias := range jks.Aliases() {
		chain, _ := jks.GetPrivateKeyEntryCertificateChain(alias)
		if !unlock.wantKeys && len(chain) > 1 {
			chain = chain[:1] // Java trusts a key's own certificate, but not its issuers
		}
		if entry, err := jks.GetTrustedCertificateEntry(alias); err == nil {
			chain = append(chain, entry.Certificate)
		}
		for _, certificate := range chain {
			s.addCertificate(certificate.Content)
		}
		if !unlock.wantKeys || !jks.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := jks.GetPrivateKeyEntry(alias, jksPassword(unlock.key))
		if err != nil {
			return fmt.Errorf("key %q: %w", alias, errWrongPassword)
		}
		if err := s.addKey(x509.ParsePKCS8PrivateKey(entry.PrivateKey)); err != nil {
			return fmt.Errorf("key %q: %w", alias, err)
		}
	}
	return nil
}

// jksPassword suits the library, which takes each byte for one Java char.
func jksPassword(password string) []byte {
	latin1, _ := encoding.ReplaceUnsupported(charmap.ISO8859_1.NewEncoder()).Bytes([]byte(password)) // nothing is left to fail
	return latin1
}

// addPKCS12 tries both layouts, since people use one file as keystore and truststore.
func (s *store) addPKCS12(content []byte, unlock passwords) error {
	for _, password := range []string{unlock.store, ""} { // Java's cacerts has none, and takes any
		if trusted, err := pkcs12.DecodeTrustStore(content, password); err == nil {
			s.certificates = append(s.certificates, trusted...)
			return nil
		}
	}
	key, first, rest, err := pkcs12.DecodeChain(content, unlock.store)
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return errWrongPassword
	}
	if err != nil {
		return fmt.Errorf("not a PKCS12 file with one key, or with certificates that keytool marked as trusted (%w)", err)
	}
	s.certificates = append(append(s.certificates, first), rest...)
	return s.addKey(key, nil)
}

// addCertificate passes over what Go cannot parse: a bundle of a hundred
// authorities may hold an odd one, and an error follows if it was needed.
func (s *store) addCertificate(der []byte) {
	if certificate, err := x509.ParseCertificate(der); err == nil {
		s.certificates = append(s.certificates, certificate)
	}
}

// addKey takes the results of a key parser.
func (s *store) addKey(key crypto.PrivateKey, err error) error {
	if err == nil {
		s.keys = append(s.keys, key)
	}
	return err
}

// identities pairs each key with its certificate and that certificate's issuers.
func (s *store) identities() ([]tls.Certificate, error) {
	var identities []tls.Certificate
	for _, key := range s.keys {
		leaf := s.find(func(c *x509.Certificate) bool { return certifies(c, key) })
		if leaf == nil {
			return nil, errors.New("no client certificate belongs to the private key")
		}
		identity := tls.Certificate{PrivateKey: key, Leaf: leaf}
		var chain []*x509.Certificate
		for link := leaf; link != nil; {
			chain, identity.Certificate = append(chain, link), append(identity.Certificate, link.Raw)
			link = s.find(func(c *x509.Certificate) bool { return issued(c, link) && !slices.ContainsFunc(chain, c.Equal) })
		}
		identities = append(identities, identity)
	}
	return identities, nil
}

func (s *store) find(wanted func(*x509.Certificate) bool) *x509.Certificate {
	if i := slices.IndexFunc(s.certificates, wanted); i >= 0 {
		return s.certificates[i]
	}
	return nil
}

func certifies(certificate *x509.Certificate, key crypto.PrivateKey) bool {
	signer, canSign := key.(crypto.Signer)
	public, canCompare := certificate.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
	return canSign && canCompare && public.Equal(signer.Public())
}

// issued checks the signature too, since a renewed authority keeps its name.
func issued(issuer, certificate *x509.Certificate) bool {
	return bytes.Equal(issuer.RawSubject, certificate.RawIssuer) &&
		issuer.CheckSignature(certificate.SignatureAlgorithm, certificate.RawTBSCertificate, certificate.Signature) == nil
}
