package kafka

import (
	"bytes"
	"crypto/rsa"
	"crypto/x509"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"lagwatch/collector/kafka/kafkatest"
	"lagwatch/internal/setting"
)

// makeJKS holds the identity under its own password, and its root as a trusted entry.
func makeJKS(t *testing.T, id *kafkatest.Identity, storePassword, keyPassword string) string {
	entry := keystore.PrivateKeyEntry{PrivateKey: id.KeyDER()}
	for _, certificate := range id.Chain() {
		entry.CertificateChain = append(entry.CertificateChain, keystore.Certificate{Type: "X.509", Content: certificate.Raw})
	}
	jks := keystore.New()
	check(t, jks.SetPrivateKeyEntry("me", entry, []byte(keyPassword)))
	check(t, jks.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: entry.CertificateChain[len(entry.CertificateChain)-1]}))
	var content bytes.Buffer
	check(t, jks.Store(&content, []byte(storePassword)))
	return content.String()
}

func TestEveryFormOfStoreConnects(t *testing.T) {
	root := kafkatest.NewAuthority("root")
	me := root.Issue("team", kafkatest.Authority).Issue("me")
	address := startTLSBroker(t, root.Issue("broker", kafkatest.Loopback), root)

	secret, ca := setting.InlineSecret, setting.InlineSecret(root.ChainPEM())
	jks, p12 := write(t, makeJKS(t, me, password, "other")), write(t, me.PKCS12(password))
	trust, err := pkcs12.Passwordless.EncodeTrustStore([]*x509.Certificate{root.Certificate}, "")
	check(t, err)
	folder := filepath.Dir(string(write(t, root.ChainPEM())))
	check(t, os.Mkdir(filepath.Join(folder, "..data"), 0o700))
	flat, escaped := strings.NewReplacer("\n", "").Replace, strings.NewReplacer("\n", `\n`).Replace

	wide := func(text string) setting.Path {
		return write(t, "\xff\xfe"+strings.Join(strings.Split(text, ""), "\x00")+"\x00")
	}

	for name, o := range map[string]TLSOptions{
		"files saved as UTF-16": {TruststoreFile: wide(root.ChainPEM()), KeystoreFile: p12, KeystorePassword: setting.FileSecret(wide(password + "\r\n"))},
		"JKS as both stores":    {TruststoreFile: jks, KeystoreFile: jks, KeystorePassword: secret(password), KeyPassword: secret("other")},
		"PKCS12 as both stores": {TruststoreFile: p12, TruststorePassword: secret(password), KeystoreFile: p12, KeystorePassword: secret(password)},
		"an open truststore":    {TruststoreFile: write(t, string(trust)), TruststorePassword: secret("changeit"), KeystoreFile: p12, KeyPassword: secret(password)},
		"a folder":              {TruststoreFile: setting.Path(folder), Cert: secret(me.ChainPEM()), Key: secret(me.KeyPEM())},
		"PEM on one line":       {CA: secret(flat(root.ChainPEM())), Cert: secret(escaped(me.ChainPEM())), Key: secret(flat(me.KeyPEM()))},
		"PEM out of order":      {CA: ca, KeystoreFile: write(t, "Bag Attributes\r\n"+root.ChainPEM()+strings.ReplaceAll(me.KeyPEM()+me.ChainPEM(), "\n", "\r\n"))},
	} {
		c := load(t, address, Options{TLS: &o})
		if err := reach(c); err != nil || c.Principal() != "User:CN=me" {
			t.Errorf("%s: %v, as %s", name, err, c.Principal())
		}
	}
}

func TestKeysThatOpenSSLEncrypted(t *testing.T) {
	text, err := os.ReadFile("testdata/keys.txt")
	check(t, err)
	var s store
	check(t, s.addPEM(string(text), passwords{key: "key-Passw0rd", wantKeys: true}))
	if len(s.keys) != 4 {
		t.Fatalf("%d keys, want 4", len(s.keys))
	}
	for i, block := range pemBlock.FindAllString(string(text), -1)[1:] {
		if !s.keys[0].(*rsa.PrivateKey).Equal(s.keys[i+1]) {
			t.Errorf("encrypted key %d differs from the plain one", i)
		}
		for _, wrong := range []string{"", password} {
			wantError(t, new(store).addPEM(block, passwords{key: wrong, wantKeys: true}), "wrong or missing password")
		}
	}
}

func TestBadStoresAreRefusedWithTheirCause(t *testing.T) {
	root := kafkatest.NewAuthority("root")
	me, secret := root.Issue("me"), setting.InlineSecret
	jks, p12 := makeJKS(t, me, "store", "key"), me.PKCS12("store")
	for _, c := range []struct {
		want string
		o    TLSOptions
	}{
		{"file: wrong or missing password", TLSOptions{TruststoreFile: write(t, jks), TruststorePassword: secret(password)}},
		{"file: wrong or missing password", TLSOptions{KeystoreFile: write(t, p12), KeystorePassword: secret(password)}},
		{`key "me": wrong or missing password`, TLSOptions{KeystoreFile: write(t, jks), KeystorePassword: secret("store")}},
		{"damaged JKS file", TLSOptions{TruststoreFile: write(t, jks[:len(jks)/2])}},
		{"not a PKCS12 file", TLSOptions{TruststoreFile: write(t, p12[:len(p12)/2])}},
		{"not a JKS, PKCS12 or PEM file", TLSOptions{TruststoreFile: write(t, "")}},
		{"cut short", TLSOptions{CA: secret(me.ChainPEM()[:len(me.ChainPEM())-40])}},
		{"CA: no PEM block", TLSOptions{CA: secret("/etc/ssl/ca.pem")}},
		{"holds no certificate", TLSOptions{CA: secret(me.KeyPEM())}},
		{"has no private key", TLSOptions{Cert: secret(me.ChainPEM())}},
		{"no client certificate belongs to the private key", TLSOptions{Cert: secret(root.ChainPEM()), Key: secret(me.KeyPEM())}},
		{"not a regular file", TLSOptions{KeystoreFile: setting.Path(t.TempDir())}},
	} {
		_, err := Options{TLS: &c.o}.Load()
		wantError(t, err, c.want)
	}
}
