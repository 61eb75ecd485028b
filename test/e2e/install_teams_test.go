//go:build e2e

package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lagwatch/test/harness"
)

// projectConfigMap updates a volume as the kubelet does: a new hidden folder, one rename, and a link for each key.
func projectConfigMap(t *testing.T, volume string, keys map[string]string) {
	version := filepath.Join(volume, ".."+rand.Text())
	harness.Must(t, os.MkdirAll(version, 0o700))
	for key, content := range keys {
		harness.WriteFile(t, version, key, content)
	}
	harness.Must(t, os.Symlink(filepath.Base(version), volume+"/..data_tmp"))
	harness.Must(t, os.Rename(volume+"/..data_tmp", volume+"/..data"))
	links, _ := filepath.Glob(volume + "/[a-z]*")
	for _, link := range links {
		harness.Must(t, os.Remove(link))
	}
	for key := range keys {
		harness.Must(t, os.Symlink("..data/"+key, filepath.Join(volume, key)))
	}
}

func TestHelmChartTakesTeamFilesFromConfigMapsWithoutARestart(t *testing.T) {
	t.Parallel()
	cluster, root := alertCluster(t, "billing", "audit"), t.TempDir()
	objects := installRender(t, fmt.Sprintf(`
teamConfigMaps: [kafka-teams, not-made-yet]
config: {poll_interval: 200ms, team_files: [own/*.yaml], clusters: [{brokers: [%q]}]}`, cluster.Brokers()))
	config, err := base64.StdEncoding.DecodeString(objects["Secret"].Data["lagwatch.yaml"])
	harness.Must(t, err)
	pod := objects["StatefulSet"].Spec.Template.Spec
	mount := pod.Containers[0].VolumeMounts[2]
	if !strings.Contains(string(config), "own/*.yaml") || !strings.Contains(fmt.Sprint(pod.Volumes), mount.Name) {
		t.Fatalf("the chart lost the user's team files, or a volume: %s\n%+v", config, pod)
	}

	volume := filepath.Join(root, mount.MountPath)
	projectConfigMap(t, volume, map[string]string{"a.yaml": "{name: payments, groups: billing}"})
	daemon := harness.StartLagwatch(t, strings.ReplaceAll(string(config), "/etc/", root+"/etc/"))
	owns := func(team, group string, teams float64) {
		daemon.AwaitMetrics(team+" to own "+group, func(m harness.Metrics) error {
			if got := m.Select("kafka_consumergroup_team_info").Sum(); got != teams {
				return fmt.Errorf("%v groups have a team", got)
			}
			return m.Is(1, "kafka_consumergroup_team_info", "team="+team, "consumergroup="+group)
		})
	}
	owns("payments", "billing", 1)

	harness.WriteFile(t, daemon.Dir, "lagwatch.yaml", "an unfinished edit")
	projectConfigMap(t, volume, map[string]string{"a.yaml": "{name: payables, groups: billing}"})
	owns("payables", "billing", 1)
	projectConfigMap(t, volume, map[string]string{"a.yaml": "{name: [", "b.yml": "{name: risk, groups: audit}"})
	owns("risk", "audit", 2)
	owns("payables", "billing", 2)
	projectConfigMap(t, volume, map[string]string{"b.yml": "{name: risk, groups: audit}"})
	owns("risk", "audit", 1)
}
