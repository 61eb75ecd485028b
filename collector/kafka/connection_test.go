package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"

	"lagwatch/collector/kafka/kafkatest"
	"lagwatch/internal/setting"
)

func startTLSBroker(t *testing.T, id, clients *kafkatest.Identity) string {
	_, address := startBroker(t, kfake.TLS(id.Server(clients)))
	return address
}

func TestPasswordMechanismsLogIn(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		_, address := startBroker(t, kfake.EnableSASL(), kfake.Superuser(mechanism, "me", password))
		c := load(t, address, Options{SASL: &SASLOptions{Mechanism: strings.ToLower(mechanism), Username: "me", Password: setting.InlineSecret(password)}})
		if err := reach(c); err != nil || c.Principal() != "User:me" || (len(c.Warnings) == 1) != (mechanism == "PLAIN") {
			t.Errorf("%s: %v, as %s, with warnings %q", mechanism, err, c.Principal(), c.Warnings)
		}
	}
}

func TestBrokersAreVerified(t *testing.T) {
	root, stranger := kafkatest.NewAuthority("root"), kafkatest.NewAuthority("stranger")
	limited := root.Issue("limited", kafkatest.Authority, func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"other.test"} })
	named := func(c *x509.Certificate) { c.DNSNames = []string{"other.test"} }
	for name, c := range map[string]struct {
		broker *kafkatest.Identity
		o      TLSOptions
		want   string
	}{
		"by address":                {root.Issue("b", kafkatest.Loopback), TLSOptions{}, ""},
		"by a given name":           {root.Issue("b", named), TLSOptions{ServerName: "other.test"}, ""},
		"by common name":            {root.Issue("kafka.test"), TLSOptions{ServerName: "kafka.test"}, ""},
		"common name beside others": {root.Issue("kafka.test", named), TLSOptions{ServerName: "kafka.test"}, "is for other.test, not for kafka.test"},
		"common name out of bounds": {limited.Issue("kafka.test"), TLSOptions{ServerName: "kafka.test"}, "not for kafka.test"},
		"another host":              {root.Issue("b", named), TLSOptions{}, "is for other.test, not for 127.0.0.1"},
		"expired":                   {root.Issue("b", kafkatest.Loopback, kafkatest.Expired), TLSOptions{}, "has expired"},
		"a stranger":                {stranger.Issue("b", kafkatest.Loopback), TLSOptions{}, "issued by CN=stranger, which is not trusted"},
		"any host":                  {root.Issue("b"), TLSOptions{SkipHostnameVerify: true}, ""},
		"any host, but no stranger": {stranger.Issue("b"), TLSOptions{SkipHostnameVerify: true}, "not trusted"},
		"anyone":                    {stranger.Issue("b"), TLSOptions{InsecureSkipVerify: true}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c.o.CA = setting.InlineSecret(root.ChainPEM())
			connection := load(t, startTLSBroker(t, c.broker, nil), Options{TLS: &c.o})
			if weakened := c.o.SkipHostnameVerify || c.o.InsecureSkipVerify; weakened != (len(connection.Warnings) == 1) {
				t.Errorf("warnings: %q", connection.Warnings)
			}
			if err := reach(connection); c.want == "" {
				check(t, err)
			} else {
				wantError(t, err, c.want)
			}
		})
	}
}

func TestAnEmptyTLSBlockTrustsOnlyTheSystem(t *testing.T) {
	address := startTLSBroker(t, kafkatest.NewAuthority("root").Issue("b", kafkatest.Loopback), nil)
	if err := reach(load(t, address, Options{TLS: &TLSOptions{}})); !errors.As(err, new(handshakeError)) {
		t.Errorf("got %v", err)
	}
}

func TestCertificatesAreReplacedWithNoFailedConnection(t *testing.T) {
	root := kafkatest.NewAuthority("root")
	var seen atomic.Value
	server := root.Issue("broker", kafkatest.Loopback).Server(root)
	server.VerifyConnection = func(state tls.ConnectionState) error {
		seen.Store(state.PeerCertificates[0].Subject.CommonName)
		return nil
	}
	_, address := startBroker(t, kfake.TLS(server))
	old, next := root.Issue("old"), root.Issue("next")
	cert, key := write(t, old.ChainPEM()), write(t, old.KeyPEM())
	c := load(t, address, Options{TLS: &TLSOptions{CA: setting.InlineSecret(root.ChainPEM()), Cert: setting.FileSecret(cert), Key: setting.FileSecret(key)}})

	for i, step := range []struct {
		file          setting.Path
		content, want string
	}{{cert, "", "old"}, {cert, next.ChainPEM(), "old"}, {key, next.KeyPEM()[:60], "old"}, {key, next.KeyPEM(), "next"}} {
		replace(t, step.file, step.content)
		var clients sync.WaitGroup
		for range 4 {
			clients.Go(func() {
				if err := reach(c); err != nil || seen.Load() != step.want {
					t.Errorf("step %d: connected as %v, %v; want %s", i, seen.Load(), err, step.want)
				}
			})
		}
		clients.Wait()
	}
}

// startPlainBroker takes only the given password, and repeats any other in its refusal.
func startPlainBroker(t *testing.T, right string) string {
	return startSASLBroker(t, func(message []byte) ([]byte, error) {
		if !strings.HasSuffix(string(message), "\x00"+right) {
			return nil, fmt.Errorf("not %s", message)
		}
		return nil, nil
	})
}

func plainProperties(secret string) string {
	return "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config=a.PlainLoginModule required username=me password=\"" + secret + "\";"
}

func TestReplacedPasswordsAreUsed(t *testing.T) {
	address := startPlainBroker(t, "next")
	file, properties := write(t, password), write(t, plainProperties(password))
	for _, c := range []struct {
		o       Options
		file    setting.Path
		content string
	}{
		{Options{SASL: &SASLOptions{Mechanism: "PLAIN", Username: "me", Password: setting.FileSecret(file)}}, file, "next\r\n"},
		{Options{PropertiesFile: properties}, properties, plainProperties("next")},
	} {
		connection := load(t, address, c.o)
		err := reach(connection)
		wantError(t, err, `wrong username or password (user "me")`)
		if !errors.Is(err, kerr.SaslAuthenticationFailed) {
			t.Errorf("%v does not wrap its cause", err)
		}
		replace(t, c.file, c.content)
		check(t, reach(connection))
	}
}

func TestAHalfWrittenPropertiesFileNeverTurnsTLSOff(t *testing.T) {
	address := startPlainBroker(t, password) // plaintext, and ready to take the password
	properties := write(t, plainProperties(password)+"\nsecurity.protocol=SASL_SSL")
	c := load(t, address, Options{PropertiesFile: properties})
	replace(t, properties, plainProperties(password))
	wantError(t, reachWithin(c, address, 300*time.Millisecond), "the old ones are in use: another security protocol")
}

func TestARefusedPasswordThatMayBeMisreadGetsAHint(t *testing.T) {
	address := startPlainBroker(t, `a\z`)
	wantError(t, reach(load(t, address, Options{PropertiesFile: write(t, plainProperties(`a\z`))})), "a backslash is written")
	check(t, reach(load(t, address, Options{PropertiesFile: write(t, plainProperties(`a\\\\z`))})))
	quoted := "security.protocol=sasl_plaintext\nsasl.mechanisms=PLAIN\nsasl.username=me\nsasl.password='a\\z'"
	wantError(t, reach(load(t, address, Options{PropertiesFile: write(t, quoted)})), "quotes around a value are part of it")

	keystore := write(t, kafkatest.NewAuthority("me").PKCS12(`a\z`))
	_, err := Options{PropertiesFile: write(t, "security.protocol=SSL\nssl.keystore.password=a\\z\nssl.keystore.location="+string(keystore))}.Load()
	wantError(t, err, "a backslash is written")
}

func TestNetworkFailuresNameTheirCause(t *testing.T) {
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		t.Cleanup(func() { listener.Close() })
		return listener
	}
	silent, closed := listen().Addr().String(), listen()
	check(t, closed.Close())
	c := load(t, silent, Options{})

	if err := reachWithin(c, silent, 50*time.Millisecond); fmt.Sprint(err) != silent+": no answer in time" {
		t.Errorf("a silent seed gives: %v", err)
	}
	wantError(t, reachWithin(c, closed.Addr().String(), time.Minute), "connection refused, so no broker is listening there; the cluster advertises this address")
	wantError(t, c.Explain("kafka\n:9092", &net.DNSError{Name: "kafka\n"}), `cannot resolve the host name kafka\n; the cluster advertises`)
}

func TestAnUnknownFailureIsShownUnlessItHoldsASecret(t *testing.T) {
	c := load(t, "a", Options{PropertiesFile: write(t, plainProperties(password))})
	wantError(t, c.Explain("a:9092", errors.New("odd\nfailure")), `a:9092: odd\nfailure`)
	wantError(t, c.Explain("a:9092", errors.New("odd "+password)), "a:9092: message withheld")
}

// BenchmarkFiles measures a start, and what each new connection spends on noticing replaced files.
func BenchmarkFiles(b *testing.B) {
	store := string(write(b, kafkatest.NewAuthority("me").PKCS12(password)))
	o := Options{Brokers: []string{"a"}, PropertiesFile: write(b, fmt.Sprintf(
		"security.protocol=SSL\nssl.keystore.location=%[1]s\nssl.truststore.location=%[1]s\nssl.keystore.password=%[2]s\nssl.truststore.password=%[2]s", store, password))}
	c, err := o.Load()
	check(b, err)
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			_, _ = o.Load()
		}
	})
	b.Run("unchanged", func(b *testing.B) {
		for b.Loop() {
			c.source.current()
		}
	})
}
