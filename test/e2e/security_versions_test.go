//go:build e2e

package e2e

import (
	"testing"

	"lagwatch/test/harness"
)

// Older releases refuse in other ways, such as with an empty list of log folders.
func TestCheckAdvisesRightlyOnOlderReleases(t *testing.T) {
	t.Parallel()
	for version, authorizer := range map[harness.Version]string{
		harness.Kafka39: standardAuthorizer,
		harness.Kafka28: "kafka.security.authorizer.AclAuthorizer",
	} {
		t.Run(string(version), func(t *testing.T) {
			c := startLoginCluster(t, version, authorizer, logDenials(t))
			c.CreateTopic("orders", 1)
			c.Commit("billing", "orders", 0, 0)
			c.testGrants(t)
			t.Run("tails are read only where Read is granted", c.testTails)
		})
	}
}
