//go:build e2e

package e2e

import (
	"crypto/x509"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"lagwatch/collector/kafka/kafkatest"
	"lagwatch/test/harness"
)

func TestSecuredCluster(t *testing.T) {
	t.Parallel()
	c := startSecuredCluster(t)
	c.allowReading(t, "User:reader", secureCertificatePrincipal)
	c.setSCRAMPassword(t, kadm.ScramSha256, "reader", securePassword)
	c.setSCRAMPassword(t, kadm.ScramSha512, "reader", securePassword)

	t.Run("one properties file serves Kafka's tool and ours", c.testSharedProperties)
	t.Run("a failure to connect gets one line with its cause", c.testFailures)
	t.Run("check prints the commands that turn every feature on", c.testGrants)
	t.Run("check names the groups that are listed but closed", c.testClosedGroups)
	t.Run("Describe alone gives lag, age and loss", c.testDescribeAlone)
	t.Run("a command copied from the page runs", c.testPageCommands)
	t.Run("the daemon warns when ACLs hide everything", c.testHiddenCluster)
	t.Run("tokens expire with no failed poll", c.testExpiringTokens)
	t.Run("Kerberos tickets expire with no failed poll", c.testExpiringTickets)
	t.Run("a replaced password file is used", c.testReplacedPassword)
	t.Run("tails are read only where Read is granted", c.testTails)
	t.Run("a replaced keystore is used", c.testReplacedKeystore) // last, since it restarts the broker
}

const secureCertificatePrincipal = `User:CN=reader,O=Example\, Inc.`

// makeStores has keytool and OpenSSL write a client's key in the forms that people have.
func (c *securedCluster) makeStores(t *testing.T) *kafkatest.Identity {
	client := c.authority.Issue("Team CA", kafkatest.Authority).Issue("reader", func(c *x509.Certificate) {
		c.Subject.Organization = []string{"Example, Inc."}
	})
	source := harness.WriteFile(t, c.dir, "source.p12", client.PKCS12(secureStorePassword))
	keytool := func(args ...string) {
		args = append(args, "-noprompt", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-storepass", secureStorePassword)
		harness.Must(t, harness.Run(t, harness.Need(t, "keytool", "default-jdk-headless"), args...).Err())
	}
	convert := []string{"-importkeystore", "-srckeystore", source, "-srcstorepass", secureStorePassword, "-srcalias", "1", "-destalias", "reader"}
	keytool(append(convert, "-destkeystore", c.path("key.jks"), "-deststoretype", "JKS", "-destkeypass", secureKeyPassword)...)
	keytool(append(convert, "-destkeystore", c.path("both.p12"), "-deststoretype", "PKCS12")...)
	for store, kind := range map[string]string{"trust.jks": "JKS", "trust.p12": "PKCS12", "both.p12": "PKCS12"} {
		keytool("-importcert", "-alias", "CARoot", "-file", c.path("ca.pem"), "-keystore", c.path(store), "-storetype", kind)
	}

	encrypted := harness.Run(t, harness.Need(t, "openssl", "openssl"), "pkcs8", "-topk8", "-v1", "PBE-SHA1-3DES",
		"-in", harness.WriteFile(t, c.dir, "reader.key", client.KeyPEM()), "-passout", "pass:"+secureKeyPassword)
	harness.Must(t, encrypted.Err())
	harness.WriteFile(t, c.dir, "encrypted.pem", encrypted.Stdout+client.ChainPEM())
	return client
}

func (c *securedCluster) testSharedProperties(t *testing.T) {
	client := c.makeStores(t)
	login, mutual, named := c.Address("LOGIN"), c.Address("MUTUAL"), c.Address("NAMED")
	// Kafka reads one flattened block, but needs the line breaks of a chain.
	flat, lined := strings.NewReplacer("\n", " \\\n  ").Replace, strings.NewReplacer("\n", `\n`).Replace
	const (
		scram    = `sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \` + "\n" + `  username = "reader"password="` + securePasswordInJAAS + `" ;` + "\n"
		kerberos = secureTrust + "security.protocol=SASL_SSL\nsasl.kerberos.service.name=kafka\nsasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required "
	)
	for _, way := range []struct{ name, address, principal, properties string }{
		{"PLAIN", login, "User:reader", securePlainLogin("reader") + "acks=all\nclient.dns.lookup=use_all_dns_ips\n"},
		{"SCRAM-SHA-256 and a JKS truststore with no password, saved on Windows", login, "User:reader", strings.ReplaceAll(
			"security.protocol=sasl_ssl  \nsasl.mechanism=SCRAM-SHA-256\nssl.truststore.location={dir}/trust.jks\n"+scram, "\n", "\r\n")},
		{"SCRAM-SHA-512 and a PKCS12 truststore declared as JKS", login, "User:reader",
			"security.protocol: SASL_SSL\nsasl.mechanism SCRAM-SHA-512\nssl.truststore.location={dir}/trust.p12\nssl.truststore.password=" + secureStorePassword + "\n" + scram},
		{"OAUTHBEARER", login, "User:reader", c.oauthLogin("reader")},
		{"Kerberos with a keytab", login, "User:reader", kerberos + `useKeyTab=true storeKey=true keyTab="{dir}/reader.keytab" principal="reader@TEST.INVALID";`},
		{"Kerberos with a ticket cache", login, "User:reader", kerberos + `useTicketCache=true ticketCache="{dir}/reader.tickets";`},
		{"mutual TLS with JKS", mutual, secureCertificatePrincipal, "security.protocol=SSL\n" +
			"ssl.truststore.location={dir}/trust.jks\nssl.truststore.password=" + secureStorePassword + "\n" +
			"ssl.keystore.location={dir}/key.jks\nssl.keystore.password=" + secureStorePassword + "\nssl.key.password=" + secureKeyPassword},
		{"mutual TLS with one PKCS12 file as both stores", mutual, secureCertificatePrincipal, "security.protocol=SSL\n" +
			"ssl.truststore.type=PKCS12\nssl.truststore.location={dir}/both.p12\nssl.truststore.password=" + secureStorePassword + "\n" +
			"ssl.keystore.type=PKCS12\nssl.keystore.location={dir}/both.p12\nssl.keystore.password=" + secureStorePassword},
		{"mutual TLS with an encrypted PEM key", mutual, secureCertificatePrincipal, secureTrust + "security.protocol=SSL\n" +
			"ssl.keystore.type=PEM\nssl.keystore.location={dir}/encrypted.pem\nssl.key.password=" + secureKeyPassword},
		{"mutual TLS with inline PEM", mutual, secureCertificatePrincipal, "security.protocol=SSL\nssl.truststore.type=PEM\nssl.keystore.type=PEM\n" +
			"ssl.truststore.certificates=" + flat(c.authority.ChainPEM()) + "\nssl.keystore.key=" + flat(client.KeyPEM()) +
			"\nssl.keystore.certificate.chain=" + lined(client.ChainPEM()) + "\n"},
		{"a host that only the common name gives", secureByName(named), "User:ANONYMOUS", secureTrust + "security.protocol=SSL\n"},
		{"no host name check", named, "User:ANONYMOUS", secureTrust + "security.protocol=SSL\nssl.endpoint.identification.algorithm=\n"},
	} {
		t.Run(way.name, func(t *testing.T) {
			t.Parallel()
			file := c.properties(t, way.properties)
			theirs := c.For(t).Tool(harness.ConsumerGroups, "--bootstrap-server", way.address, "--command-config", file, "--describe", "--group", "billing")
			if !regexp.MustCompile(`billing +orders +0 +40 +500 +460 `).MatchString(theirs) {
				t.Errorf("Kafka's tool printed:\n%s", theirs)
			}
			checked := c.lagwatch(t, way.address, file, "check")
			harness.Must(t, checked.Err())
			secureAssertHolds(t, checked.Stdout, ", as "+way.principal+"\n", "on    lag, age and loss")
			c.assertDescribes(t, way.address, file)
		})
	}
}

func (c *securedCluster) assertDescribes(t *testing.T, address, properties string) {
	described := c.lagwatch(t, address, properties, "describe", "--group", "billing", "--output", "json")
	harness.Must(t, described.Err())
	var rows []struct{ Lag, Lost int64 }
	harness.Must(t, json.Unmarshal([]byte(described.Stdout), &rows))
	if len(rows) != 1 || rows[0].Lag != 460 || rows[0].Lost != 60 {
		t.Errorf("want lag 460 and 60 lost, got %s", described.Stdout)
	}
}

func (c *securedCluster) testFailures(t *testing.T) {
	stranger := kafkatest.NewAuthority("Other CA")
	keystore := func(id *kafkatest.Identity) string {
		return secureTrust + "security.protocol=SSL\nssl.keystore.location=" + harness.WriteFile(t, t.TempDir(), "key.pem", id.KeyPEM()+id.ChainPEM())
	}
	login, tls := securePlainLogin("reader"), secureTrust+"security.protocol=SSL\n"
	mistaken := strings.ReplaceAll(login, securePasswordInJAAS, "mistaken")
	for _, failure := range []struct{ name, listener, properties, cause string }{
		{"TLS to a plaintext port", "PLAINTEXT", tls, "probably plaintext; use another port, or connect with PLAINTEXT"},
		{"plaintext to a TLS port", "MUTUAL", "", "seems to expect TLS; use another port, or connect with SSL"},
		{"SASL without TLS to a TLS port", "LOGIN", login + "security.protocol=SASL_PLAINTEXT", "seems to expect TLS; use another port, or connect with SASL_SSL"},
		{"no login to a SASL port", "CLEAR", "", "expects a login; use another port, or connect with SASL_PLAINTEXT"},
		{"no login to a SASL port over TLS", "LOGIN", tls, "expects a login; use another port, or connect with SASL_SSL"},
		{"a login to a port without SASL", "PLAINTEXT", login + "security.protocol=SASL_PLAINTEXT", "does not use SASL"},
		{"a mechanism that is not offered", "CLEAR", login + "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=SCRAM-SHA-512", "does not offer the SASL mechanism SCRAM-SHA-512"},
		{"a wrong PLAIN password", "LOGIN", mistaken, `wrong username or password (user "reader")`},
		{"a wrong SCRAM password", "LOGIN", mistaken + "sasl.mechanism=SCRAM-SHA-512", `wrong username or password (user "reader")`},
		{"a wrong client secret", "LOGIN", strings.ReplaceAll(c.oauthLogin("reader"), kafkatest.ClientSecret, "mistaken"), "401 Unauthorized invalid_client"},
		{"a token from another issuer", "LOGIN", c.oauthLogin("reader") + "sasl.oauthbearer.token.endpoint.url=" + kafkatest.StartTokenEndpoint(t, c.authority).URL, "refused the OAUTHBEARER login: {\"status\":\"invalid_token\"}"},
		{"a wrong Kerberos service", "LOGIN", tls + "security.protocol=SASL_SSL\nsasl.kerberos.service.name=kafak\nsasl.kerberos.keytab={dir}/reader.keytab", "service kafak/localhost: the KDC does not know it"},
		{"an unknown authority", "LOGIN", login + "ssl.truststore.location=" + harness.WriteFile(t, t.TempDir(), "ca.pem", stranger.ChainPEM()), "issued by CN=Test CA, which is not trusted"},
		{"a certificate for another host", "NAMED", tls, "is for localhost, not for 127.0.0.1"},
		{"no client certificate", "MUTUAL", tls, "requires a client certificate"},
		{"a client certificate from another authority", "MUTUAL", keystore(stranger.Issue("reader")), "does not accept the client certificate (CN=reader, issued by CN=Other CA"},
		{"an expired client certificate", "MUTUAL", keystore(c.authority.Issue("reader", kafkatest.Expired)), "does not accept the client certificate"},
		{"an advertised address that cannot be reached", "ASTRAY", "", "the cluster advertises this address"},
	} {
		t.Run(failure.name, func(t *testing.T) {
			file := c.properties(t, failure.properties)
			checked := c.lagwatch(t, c.Address(failure.listener), file, "check")
			if lines := regexp.MustCompile(`FAIL.*`).FindAllString(checked.Stdout, -1); checked.Code != 1 || len(lines) != 1 || !strings.Contains(lines[0], failure.cause) {
				t.Errorf("want exit code 1 and one failure with %q, got %d:\n%s%s", failure.cause, checked.Code, checked.Stdout, checked.Stderr)
			}
			described := c.lagwatch(t, c.Address(failure.listener), file, "describe")
			secureAssertHolds(t, described.Stderr, failure.cause)
		})
	}
}
