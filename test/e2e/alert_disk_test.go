//go:build long

package e2e

import (
	"fmt"
	"os"
	"testing"

	"lagwatch/test/harness"
)

// The daemon gets a small file system of its own, which needs user namespaces.
func TestLongTheDaemonStartsAndAlertsOnADiskThatIsFull(t *testing.T) {
	cluster, receiver := alertCluster(t, "billing", "audit"), harness.StartReceiver(t)
	disk, address := t.TempDir(), harness.FreeAddress(t)
	config := harness.WriteFile(t, t.TempDir(), "lagwatch.yaml", alertConfig(cluster, "100ms", alertWebhook(receiver), alertBehind))
	// One page stays free, so that creating the state file fails half-way.
	const fill = `mount -t tmpfs -o size=1m tmpfs "$0" && head -c 1020K /dev/zero >"$0/filler" && exec "$@"`
	daemon := &harness.Lagwatch{URL: "http://" + address, Process: harness.Start(t,
		harness.Need(t, "unshare", "util-linux"), "--map-root-user", "--mount", "sh", "-c", fill, disk,
		harness.Binary(t), "run", "--config", config, "--data-dir", disk, "--web.listen-address", address)}
	alertThroughFullDisk(t, cluster, receiver, daemon.AwaitReady(), func() {
		harness.Must(t, os.Remove(fmt.Sprintf("/proc/%d/root%s/filler", daemon.PID(), disk)))
	})
}
