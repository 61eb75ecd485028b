//go:build e2e

package e2e

import (
	"testing"

	"lagwatch/collector/kafka/kafkatest"
	"lagwatch/test/harness"
)

// Older releases refuse in other ways, such as with an empty list of log folders.
func TestCheckAdvisesRightlyOnOlderReleases(t *testing.T) {
	t.Parallel()
	for version, authorizer := range map[harness.Version]string{
		harness.Kafka39: "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		harness.Kafka28: "kafka.security.authorizer.AclAuthorizer",
	} {
		t.Run(string(version), func(t *testing.T) {
			c := &securedCluster{dir: t.TempDir(), authority: kafkatest.NewAuthority("Test CA")}
			broker := c.authority.Issue("broker", kafkatest.Loopback)
			harness.WriteFile(t, c.dir, "ca.pem", c.authority.ChainPEM())
			c.Kafka = harness.StartKafka(t, harness.KafkaOptions{
				Version:   version,
				Listeners: map[string]string{"LOGIN": "SASL_SSL"},
				JVM:       []string{logDenials(t)},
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
			c.CreateTopic("orders", 1)
			c.Commit("billing", "orders", 0, 0)
			c.testGrants(t)
			t.Run("tails are read only where Read is granted", c.testTails)
		})
	}
}
