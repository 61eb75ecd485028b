//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"lagwatch/collector/kafka/kafkatest"
	"lagwatch/test/harness"
)

const (
	// securePassword holds all that a properties file and JAAS could trip over.
	securePassword = `p$a#s=s;w"o\rd${x}`
	// securePasswordInJAAS is how both layers of escapes have it written.
	securePasswordInJAAS = `p$a#s=s;w\\"o\\\\rd${x}`
	// securePlainUsers is the broker's side of PLAIN.
	securePlainUsers = `org.apache.kafka.common.security.plain.PlainLoginModule required user_admin="` + securePasswordInJAAS +
		`" user_reader="` + securePasswordInJAAS + `" user_newcomer="` + securePasswordInJAAS + `" user_lister="` + securePasswordInJAAS +
		`" user_describer="` + securePasswordInJAAS + `" user_fetcher="` + securePasswordInJAAS + `";`

	secureStorePassword = "store-Passw0rd"
	secureKeyPassword   = "key-Passw0rd"

	standardAuthorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
)

// securedCluster is one broker with its authorizer on and a listener for each
// way in. Group "billing" is at 40 on topic "orders", whose log runs from 100 to 500.
type securedCluster struct {
	*harness.Kafka
	dir       string
	authority *kafkatest.Identity
	tokens    *kafkatest.TokenEndpoint
	kdc       *harness.Process
}

func startSecuredCluster(t *testing.T) *securedCluster {
	c := &securedCluster{dir: t.TempDir(), authority: kafkatest.NewAuthority("Test CA")}
	c.tokens = kafkatest.StartTokenEndpoint(t, c.authority)
	c.startKDC(t)
	harness.WriteFile(t, c.dir, "ca.pem", c.authority.ChainPEM())
	keys := "file:" + harness.WriteFile(t, c.dir, "jwks.json", c.tokens.JWKS())

	c.Kafka = harness.StartKafka(t, harness.KafkaOptions{
		Listeners: map[string]string{"LOGIN": "SASL_SSL", "MUTUAL": "SSL", "CLEAR": "SASL_PLAINTEXT", "NAMED": "SSL", "ASTRAY": "PLAINTEXT"},
		Advertise: map[string]func(string) string{
			"NAMED":  secureByName,
			"ASTRAY": func(string) string { return harness.FreeAddress(t) },
		},
		Properties: c.brokerProperties(t, keys),
		JVM: []string{
			"-Djava.security.krb5.conf=" + c.path("krb5.conf"),
			"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=" + keys + "," + c.tokens.URL,
			logDenials(t),
		},
	})
	c.CreateTopic("orders", 1, "retention.ms=86400000")
	c.ProduceAt("orders", 0, 500, time.Now().Add(-45*time.Minute))
	c.Commit("billing", "orders", 0, 40)
	c.DeleteRecords("orders", 0, 100)
	return c
}

// startLoginCluster starts a plainer one, which is empty, and whose only way in is a PLAIN login.
func startLoginCluster(t *testing.T, version harness.Version, authorizer string, jvm ...string) *securedCluster {
	c := &securedCluster{dir: t.TempDir(), authority: kafkatest.NewAuthority("Test CA")}
	broker := c.authority.Issue("broker", kafkatest.Loopback)
	harness.WriteFile(t, c.dir, "ca.pem", c.authority.ChainPEM())
	c.Kafka = harness.StartKafka(t, harness.KafkaOptions{
		Version:   version,
		Listeners: map[string]string{"LOGIN": "SASL_SSL"},
		JVM:       jvm,
		Properties: map[string]string{
			"authorizer.class.name":                      authorizer,
			"super.users":                                "User:ANONYMOUS;User:admin",
			"ssl.keystore.type":                          "PKCS12",
			"ssl.keystore.location":                      harness.WriteFile(t, c.dir, "broker.p12", broker.PKCS12(secureStorePassword)),
			"ssl.keystore.password":                      secureStorePassword,
			"sasl.enabled.mechanisms":                    "PLAIN",
			"listener.name.login.plain.sasl.jaas.config": securePlainUsers,
		},
	})
	return c
}

func secureByName(address string) string {
	return strings.Replace(address, "127.0.0.1", "localhost", 1)
}

func (c *securedCluster) brokerProperties(t *testing.T, keys string) map[string]string {
	const kafka = "org.apache.kafka.common.security."
	keystore := func(name string, id *kafkatest.Identity) string {
		return harness.WriteFile(t, c.dir, name, id.KeyPEM()+id.ChainPEM())
	}
	return map[string]string{
		"authorizer.class.name": standardAuthorizer,
		"super.users":           "User:ANONYMOUS;User:admin",

		"ssl.keystore.type":                    "PEM",
		"ssl.keystore.location":                keystore("broker.pem", c.authority.Issue("broker", kafkatest.Loopback)),
		"ssl.truststore.type":                  "PEM",
		"ssl.truststore.location":              c.path("ca.pem"),
		"listener.name.mutual.ssl.client.auth": "required",
		// Only its common name says what host it is for.
		"listener.name.named.ssl.keystore.location": keystore("named.pem", c.authority.Issue("localhost")),

		"connections.max.reauth.ms":                   "3000",
		"sasl.enabled.mechanisms":                     "PLAIN",
		"listener.name.clear.plain.sasl.jaas.config":  securePlainUsers,
		"listener.name.login.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER,GSSAPI",
		"listener.name.login.plain.sasl.jaas.config":  securePlainUsers,

		"listener.name.login.scram-sha-256.sasl.jaas.config": kafka + "scram.ScramLoginModule required;",
		"listener.name.login.scram-sha-512.sasl.jaas.config": kafka + "scram.ScramLoginModule required;",

		"listener.name.login.oauthbearer.sasl.jaas.config":                   kafka + "oauthbearer.OAuthBearerLoginModule required;",
		"listener.name.login.oauthbearer.sasl.server.callback.handler.class": kafka + "oauthbearer.OAuthBearerValidatorCallbackHandler",
		"sasl.oauthbearer.jwks.endpoint.url":                                 keys,
		"sasl.oauthbearer.expected.audience":                                 "kafka",
		"sasl.oauthbearer.expected.issuer":                                   "tests",

		"sasl.kerberos.service.name": "kafka",
		"listener.name.login.gssapi.sasl.jaas.config": fmt.Sprintf(
			`com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true keyTab="%s" principal="kafka/localhost@TEST.INVALID";`, c.path("broker.keytab")),
	}
}

// startKDC runs MIT Kerberos with all its files in the cluster's folder, and
// makes keytabs. User "reader" also has a ticket cache, and "brief" has tickets that last seconds.
func (c *securedCluster) startKDC(t *testing.T) {
	address := harness.FreeAddress(t)
	harness.WriteFile(t, c.dir, "krb5.conf", fmt.Sprintf(`[libdefaults]
  default_realm = TEST.INVALID
  dns_lookup_kdc = false
  dns_lookup_realm = false
  udp_preference_limit = 1
[realms]
  TEST.INVALID = {
    kdc = %s
  }
`, address))
	harness.WriteFile(t, c.dir, "kdc.conf", fmt.Sprintf(`[realms]
  TEST.INVALID = {
    kdc_listen = %[1]s
    kdc_tcp_listen = %[1]s
    database_name = %[2]s/principals
    key_stash_file = %[2]s/stash
    default_principal_flags = +preauth
  }
[logging]
  kdc = STDERR
`, address, c.dir))
	command := func(program, debianPackage string, args ...string) []string {
		return append([]string{"KRB5_CONFIG=" + c.path("krb5.conf"), "KRB5_KDC_PROFILE=" + c.path("kdc.conf"), harness.Need(t, program, debianPackage)}, args...)
	}
	run := func(command []string) { harness.Must(t, harness.Run(t, "env", command...).Err()) }

	run(command("kdb5_util", "krb5-kdc", "create", "-s", "-P", "master-password"))
	for keytab, principal := range map[string]string{"broker.keytab": "kafka/localhost", "reader.keytab": "reader", "brief.keytab": "brief"} {
		run(command("kadmin.local", "krb5-admin-server", "addprinc", "-randkey", principal))
		run(command("kadmin.local", "krb5-admin-server", "ktadd", "-k", c.path(keytab), principal))
	}
	run(command("kadmin.local", "krb5-admin-server", "modprinc", "-maxlife", "6s", "brief"))
	c.kdc = harness.Start(t, "env", command("krb5kdc", "krb5-kdc", "-n")...)
	c.kdc.Await("the KDC to listen", func() error {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	run(command("kinit", "krb5-user", "-k", "-t", c.path("reader.keytab"), "-c", c.path("reader.tickets"), "reader"))
}

func (c *securedCluster) path(name string) string { return filepath.Join(c.dir, name) }

// properties writes a client's file, in which {dir} stands for the cluster's folder.
func (c *securedCluster) properties(t *testing.T, text string) string {
	return harness.WriteFile(t, t.TempDir(), "client.properties", strings.ReplaceAll(text, "{dir}", c.dir))
}

const secureTrust = "ssl.truststore.type=PEM\nssl.truststore.location={dir}/ca.pem\n"

// securePlainLogin returns the properties of one of the PLAIN users.
func securePlainLogin(user string) string {
	return secureTrust + "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n" +
		"sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username='" + user + "' password='" + securePasswordInJAAS + "';\n"
}

// oauthLogin returns the properties of a client of the token endpoint.
func (c *securedCluster) oauthLogin(client string) string {
	return secureTrust + `security.protocol=SASL_SSL
sasl.mechanism=OAUTHBEARER
sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler
sasl.oauthbearer.token.endpoint.url=` + c.tokens.URL + `
sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required \
  clientId="` + client + `" clientSecret="` + kafkatest.ClientSecret + `" scope="kafka" extension_logicalCluster="lkc-1" \
  ssl.truststore.type=PEM ssl.truststore.location="{dir}/ca.pem";
`
}

// allow grants ACLs, and waits until the broker has them.
func (c *securedCluster) allow(t *testing.T, acls *kadm.ACLBuilder) {
	results, err := c.Admin.CreateACLs(t.Context(), acls.ResourcePatternType(kadm.ACLPatternLiteral))
	harness.Must(t, err)
	for _, result := range results {
		harness.Must(t, result.Err)
	}
	harness.Eventually(t, "the ACLs", func() error {
		found, err := c.Admin.DescribeACLs(t.Context(), acls.AllowHosts())
		for _, result := range found {
			if len(result.Described) == 0 {
				return fmt.Errorf("not there yet: %+v", result)
			}
		}
		return err
	})
}

// allowReading grants Describe on all topics and groups, and nothing else.
func (c *securedCluster) allowReading(t *testing.T, principals ...string) {
	c.allow(t, kadm.NewACLs().Allow(principals...).Topics("*").Groups("*").Operations(kadm.OpDescribe))
}

// allowAll grants what every feature needs.
func (c *securedCluster) allowAll(t *testing.T, principal string) {
	c.allow(t, kadm.NewACLs().Allow(principal).Topics("*").Groups("*").Clusters().Operations(kadm.OpDescribe))
	c.allow(t, kadm.NewACLs().Allow(principal).Topics("*").Clusters().Operations(kadm.OpDescribeConfigs))
}

func (c *securedCluster) setSCRAMPassword(t *testing.T, mechanism kadm.ScramMechanism, user, password string) {
	altered, err := c.Admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: user, Mechanism: mechanism, Iterations: 4096, Password: password}})
	harness.Must(t, err)
	harness.Must(t, altered.Error())
}

// lagwatch runs a command with the options that Kafka's tools have, at the most talkative log level.
func (c *securedCluster) lagwatch(t *testing.T, address, properties string, args ...string) harness.Result {
	t.Helper()
	result := harness.Run(t, "env", append([]string{
		"KAFKA_OPTS=" + strings.Join(c.JVM, " "), harness.Binary(t),
		"--bootstrap-server", address, "--command-config", properties, "--log.level", "debug",
	}, args...)...)
	secureAssertNoSecret(t, result.Stdout+result.Stderr)
	return result
}

func secureAssertNoSecret(t *testing.T, text string) {
	t.Helper()
	const jwtStart = "eyJhbGci"
	for _, secret := range []string{securePassword[:7], secureStorePassword, secureKeyPassword, kafkatest.ClientSecret, jwtStart, "PRIVATE KEY", "mistaken"} {
		if strings.Contains(text, secret) {
			t.Errorf("the secret %q is in:\n%s", secret, text)
		}
	}
}

func secureAssertHolds(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}
