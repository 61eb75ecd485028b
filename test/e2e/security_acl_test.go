//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"lagwatch/test/harness"
)

// runSuggested gives each kafka-acls line of a check's output to a shell, as a
// person would, and the words that the shell makes of it to Kafka's tool.
func (c *securedCluster) runSuggested(t *testing.T, output string) int {
	commands := regexp.MustCompile(`(?m)^ +kafka-acls .*`).FindAllString(output, -1)
	for _, command := range commands {
		split := harness.Run(t, "bash", "-c", `kafka-acls() { printf '%s\0' "$@"; };`+command)
		harness.Must(t, split.Err())
		args := strings.Split(strings.TrimSuffix(split.Stdout, "\x00"), "\x00")
		args[slices.Index(args, "admin.properties")] = c.properties(t, securePlainLogin("admin"))
		c.For(t).Tool(harness.ACLs, args...)
	}
	return len(commands)
}

// awaitCheck waits for check to pass with the given words in its output.
func (c *securedCluster) awaitCheck(t *testing.T, properties, words string) (output string) {
	harness.Eventually(t, "check to pass", func() error {
		checked := c.lagwatch(t, c.Address("LOGIN"), properties, "check")
		if output = checked.Stdout; !strings.Contains(output, words) {
			return fmt.Errorf("%q is not in:\n%s", words, output)
		}
		return checked.Err()
	})
	return output
}

func (c *securedCluster) testGrants(t *testing.T) {
	file := c.properties(t, securePlainLogin("newcomer"))
	before := c.lagwatch(t, c.Address("LOGIN"), file, "check")
	if before.Code != 1 {
		t.Errorf("exit code %d with no ACL at all, want 1", before.Code)
	}
	secureAssertHolds(t, before.Stdout,
		"off   lag, age and loss (0 groups, 0 topics): needs Describe on topics; needs Describe on groups",
		"off   retention forecast by time: needs DescribeConfigs on topics",
		"off   retention forecast by size: needs DescribeConfigs on topics; needs Describe on the cluster",
		"off   offset expiry: needs DescribeConfigs on the cluster",
		"warn  no group is listed, most likely because Kafka hides")

	if n := c.runSuggested(t, before.Stdout); n != 5 {
		t.Errorf("%d commands, want 5:\n%s", n, before.Stdout)
	}
	after := c.awaitCheck(t, file, "on    offset expiry")
	if strings.Count(after, "\n  on ") != 4 || strings.Contains(after, "kafka-acls") || strings.Contains(after, "warn") {
		t.Errorf("want four features on, and nothing left to do:\n%s", after)
	}
}

// Describe on the cluster lists every group, but opens none.
func (c *securedCluster) testClosedGroups(t *testing.T) {
	const awkward = "-it's $(echo a) \"group\"\x1b[0m"
	c.For(t).Commit(awkward, "orders", 0, 500)
	c.allow(t, kadm.NewACLs().Allow("User:lister").Topics("*").Groups("billing").Clusters().Operations(kadm.OpDescribe))
	c.allow(t, kadm.NewACLs().Allow("User:lister").Topics("*").Clusters().Operations(kadm.OpDescribeConfigs))

	file := c.properties(t, securePlainLogin("lister"))
	before := c.awaitCheck(t, file, "part  lag, age and loss (1 group, 1 topic): needs Describe on 1 more group")
	c.runSuggested(t, strings.ReplaceAll(before, "\x1b", "an escape reached the terminal"))
	c.awaitCheck(t, file, "lag, age and loss (2 groups, 1 topic)")
}
