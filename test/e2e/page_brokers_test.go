//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"lagwatch/internal/text"
	"lagwatch/test/harness"
)

func TestPageWithOneBrokerOfThreeDown(t *testing.T) {
	t.Parallel()
	c := startFragileCluster(t)
	c.createFragileTopic("fragile")
	c.Produce("fragile", 0, 10)
	c.Commit("billing", "fragile", 0, 10)
	w := browse(t, harness.StartLagwatch(t, "poll_interval: 1s", "--bootstrap-server", c.Bootstrap()).AwaitReady())
	w.open("/topics")
	w.awaitText("#topics", "In sync")

	c.stopFollower()
	w.awaitText("#topics", "1 under-replicated")
	w.open("/group?name=billing")
	w.awaitText("#partitions", "On time")

	c.swapBrokers() // The one that is up lacks what the other took alone, so the partition has no leader.
	w.awaitText("#notices", "could not be read")
	w.awaitText(".titled", "Unknown")
	w.await(`document.querySelector(".tiles dd").innerText == "–" && !document.querySelector("#partitions").innerText.includes("On time")`)
	w.lookAtEveryWidth("broker-down")
	w.open("/topics")
	w.awaitText("#topics", "1 without a leader")

	c.leader.Start()
	w.open("/group?name=billing")
	w.awaitText("#partitions", "On time")
}

// testPageCommands runs a command as it was copied from the page, beside the file that the page asks for.
func (c *securedCluster) testPageCommands(t *testing.T) {
	k := c.For(t)
	k.Join("copier", "orders").Leave() // A group that no member has joined is offered no reset.
	k.Commit("copier", "orders", 0, 40)
	defer func() {
		_, err := k.Admin.DeleteGroup(t.Context(), "copier")
		harness.Must(t, err)
	}()
	file := c.properties(t, securePlainLogin("admin"))
	w := browse(t, c.startDaemon(t, "LOGIN", fmt.Sprintf("properties_file: %q", file)))
	w.open("/group?name=copier")
	w.awaitText("#cause", "client.properties stands for a file with this cluster's TLS and SASL settings.")
	command := w.copyCommand("--reset-offsets")
	result := k.Shell(text.Command("cd", filepath.Dir(file)) + " && " + strings.TrimSpace(command))
	harness.Must(t, result.Err())
	if got := strings.Join(strings.Fields(result.Stdout), " "); !strings.Contains(got, "copier orders 0 100") {
		t.Errorf("%s prints %s", command, result.Stdout)
	}
}
