package kafka

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"testing"

	"github.com/pavlo-v-chernykh/keystore-go/v4"

	"lagwatch/collector/kafka/kafkatest"
	"lagwatch/internal/setting"
)

func TestAJavaFileIsVerifiedWhateverItTellsLibrdkafka(t *testing.T) {
	address := startTLSBroker(t, kafkatest.NewAuthority("stranger").Issue("b", kafkatest.Loopback), nil)
	trust := write(t, kafkatest.NewAuthority("root").ChainPEM())
	shared := write(t, "security.protocol=SSL\nenable.ssl.certificate.verification=false\nssl.truststore.location="+string(trust))
	wantError(t, reach(load(t, address, Options{PropertiesFile: shared})), "not trusted")
	check(t, reach(load(t, address, Options{PropertiesFile: write(t, "security.protocol=ssl\nenable.ssl.certificate.verification=false")})))
}

func TestJavasDefaultTruststoreIsFoundThroughKafkaOpts(t *testing.T) {
	root := kafkatest.NewAuthority("root")
	t.Setenv("KAFKA_OPTS", "-Djavax.net.ssl.trustStore="+string(write(t, root.PKCS12(password)))+" -Djavax.net.ssl.trustStorePassword="+password)
	check(t, reach(load(t, startTLSBroker(t, root.Issue("b", kafkatest.Loopback), nil), Options{PropertiesFile: write(t, "security.protocol=SSL")})))
}

func TestAKeysIssuersInAJKSTruststoreAreNotTrusted(t *testing.T) {
	clients := kafkatest.NewAuthority("clients")
	me := clients.Issue("me")
	jks := keystore.New()
	check(t, jks.SetPrivateKeyEntry("me", keystore.PrivateKeyEntry{PrivateKey: me.KeyDER(), CertificateChain: []keystore.Certificate{
		{Type: "X.509", Content: me.Certificate.Raw}, {Type: "X.509", Content: clients.Certificate.Raw},
	}}, []byte(password)))
	var content bytes.Buffer
	check(t, jks.Store(&content, []byte(password)))

	address := startTLSBroker(t, clients.Issue("b", kafkatest.Loopback), nil)
	wantError(t, reach(load(t, address, Options{TLS: &TLSOptions{TruststoreFile: write(t, content.String())}})), "not trusted")
}

func TestAJKSPasswordMayHoldAccents(t *testing.T) {
	// The library widens each byte to a Java char, so this is what keytool writes for "pä".
	jks := write(t, makeJKS(t, kafkatest.NewAuthority("me"), "p\xe4", "p\xe4"))
	load(t, "a", Options{TLS: &TLSOptions{KeystoreFile: jks, KeystorePassword: setting.InlineSecret("pä")}})
}

func TestAHalfWrittenPropertiesFileNeverWeakensVerification(t *testing.T) {
	root := kafkatest.NewAuthority("root")
	address := startTLSBroker(t, root.Issue("elsewhere"), nil)
	const start = "security.protocol=SSL\n"
	unfinished := start + "ssl.truststore.location=" + string(write(t, root.ChainPEM())) + "\nssl.endpoint.identification.algorithm="
	file := write(t, unfinished+"https")
	c := load(t, address, Options{PropertiesFile: file})
	for _, half := range []string{unfinished, start} {
		replace(t, file, half)
		err := reach(c)
		wantError(t, err, "is for elsewhere")
		wantError(t, err, "the old ones are in use")
	}
}

func TestThePrincipalIsTheCertificateThatTheBrokerAskedFor(t *testing.T) {
	root := kafkatest.NewAuthority("root")
	broker, me, other := root.Issue("b", kafkatest.Loopback), root.Issue("me"), kafkatest.NewAuthority("other")
	o := Options{TLS: &TLSOptions{CA: setting.InlineSecret(root.ChainPEM()), KeystoreFile: write(t, other.KeyPEM()+other.ChainPEM()+me.KeyPEM()+me.ChainPEM())}}
	for want, clients := range map[string]*kafkatest.Identity{"User:CN=me": root, "User:ANONYMOUS": nil} {
		c := load(t, startTLSBroker(t, broker, clients), o)
		if err := reach(c); err != nil || c.Principal() != want {
			t.Errorf("%v, as %s; want %s", err, c.Principal(), want)
		}
	}
}

func TestASubjectIsWrittenAsJavaWritesIt(t *testing.T) {
	ia5 := func(text string) asn1.RawValue { return asn1.RawValue{Tag: asn1.TagIA5String, Bytes: []byte(text)} }
	subject, err := asn1.Marshal(pkix.RDNSequence{
		{{Type: asn1.ObjectIdentifier{0, 9, 2342, 19200300, 100, 1, 25}, Value: ia5("corp")}},
		{{Type: asn1.ObjectIdentifier{2, 5, 4, 10}, Value: "Bär, a=b #1"}},
		{{Type: asn1.ObjectIdentifier{2, 5, 4, 5}, Value: "7"}},
		{{Type: asn1.ObjectIdentifier{2, 5, 4, 3}, Value: " me "}, {Type: asn1.ObjectIdentifier{0, 9, 2342, 19200300, 100, 1, 1}, Value: "u"}},
		{{Type: asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 1}, Value: ia5("a@b")}},
	})
	check(t, err)
	const want = `1.2.840.113549.1.9.1=#1603614062,CN=\ me\ +UID=u,2.5.4.5=#130137,O=Bär\, a\=b \#1,DC=corp`
	if got := distinguishedName(&x509.Certificate{RawSubject: subject}); got != want {
		t.Errorf("got  %s\nwant %s\n%x", got, want, subject)
	}
}
