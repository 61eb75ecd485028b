//go:build e2e

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lagwatch/test/harness"
)

func TestSystemdUnitIsValidAndHardened(t *testing.T) {
	t.Parallel()
	analyze := harness.Need(t, "systemd-analyze", "systemd")
	text, err := os.ReadFile("../../configs/systemd/lagwatch.service")
	harness.Must(t, err)
	// verify wants the program to exist.
	unit := harness.WriteFile(t, t.TempDir(), "lagwatch.service", strings.ReplaceAll(string(text), "/usr/bin/lagwatch", harness.Binary(t)))
	if result := harness.Run(t, analyze, "verify", "--man=false", unit); result.Code != 0 || strings.Contains(result.Stderr, "lagwatch.service") {
		t.Errorf("systemd-analyze verify: %+v", result)
	}
	// An exposure of 2 out of 10. A unit with no hardening has over 9.
	harness.Must(t, harness.Run(t, analyze, "security", "--offline=true", "--threshold=20", unit).Err())
}

func TestComposeMountsWhatExistsAndPublishesOnLoopback(t *testing.T) {
	t.Parallel()
	result := harness.Run(t, installNeed(t, "docker-compose", "docker-compose"), "--file", "../../configs/compose/compose.yaml", "config", "--format", "json")
	harness.Must(t, result.Err())
	var project struct {
		Services map[string]struct {
			Volumes []struct{ Type, Source, Target string }
			Ports   []struct {
				HostIP string `json:"host_ip"`
			}
		}
	}
	harness.Must(t, json.Unmarshal([]byte(result.Stdout), &project))
	for _, name := range []string{"kafka", "lagwatch", "prometheus", "grafana"} {
		service := project.Services[name]
		if len(service.Ports) != 1 || service.Ports[0].HostIP != "127.0.0.1" {
			t.Errorf("%s publishes %+v", name, service.Ports)
		}
		for _, volume := range service.Volumes {
			if _, err := os.Stat(volume.Source); volume.Type == "bind" && err != nil {
				t.Errorf("%s mounts nothing at %s: %v", name, volume.Target, err)
			}
		}
	}
}

func TestHelmChartGivesAPodWhatItNeedsToRunAShard(t *testing.T) {
	t.Parallel()
	objects := installRender(t, fmt.Sprintf(`
shards: 3
serviceMonitor: {enabled: true, labels: {release: prometheus}}
config:
  clusters: [{name: prod, brokers: [%q], groups: {include: helm-.*}, topics: {include: helm-.*}}]
  web: {external_url: "https://${POD_NAME}.example.com"}
`, harness.SharedKafka(t).Bootstrap()))
	set := objects["StatefulSet"].Spec
	if set.Replicas != 3 || len(set.VolumeClaimTemplates) != 1 || objects["ServiceMonitor"].Kind == "" {
		t.Fatalf("want three pods, a volume each and a ServiceMonitor: %+v", objects)
	}

	// Play the kubelet for the second pod, with its mounts in a folder and its port on loopback.
	dir, address, container := t.TempDir(), harness.FreeAddress(t), set.Template.Spec.Containers[0]
	config, err := base64.StdEncoding.DecodeString(objects["Secret"].Data["lagwatch.yaml"])
	harness.Must(t, err)
	harness.WriteFile(t, dir, "lagwatch.yaml", string(config))
	kubelet := strings.NewReplacer("$(POD_INDEX)", "1", "/etc/lagwatch", dir, "/var/lib/lagwatch", filepath.Join(dir, "state"), ":9308", address)
	var command []string
	for _, variable := range container.Env {
		command = append(command, variable.Name+"="+kubelet.Replace(variable.Value))
	}
	command = append(append(command, "POD_NAME=lagwatch-1", harness.Binary(t)), container.Args...)
	pod := (&harness.Lagwatch{Process: harness.Start(t, "env", command...), URL: "http://" + address}).AwaitReady()
	pod.Get(container.LivenessProbe.HTTPGet.Path)
	pod.Get(container.ReadinessProbe.HTTPGet.Path)
	harness.Must(t, pod.Metrics().Is(1, "lagwatch_build_info", "shard=1/3"))
	harness.Must(t, pod.Metrics().Is(1, "lagwatch_up", "kafka_cluster=prod"))
}

func TestHelmChartHasAVolumeForEachMountWithoutPersistence(t *testing.T) {
	t.Parallel()
	objects := installRender(t, `
persistence: {enabled: false}
secrets: [kafka-client, slack]
tolerations: [{operator: Exists}]
config: {clusters: [{brokers: ["kafka:9092"]}]}`)
	set := objects["StatefulSet"].Spec
	if _, monitored := objects["ServiceMonitor"]; monitored || len(set.VolumeClaimTemplates) > 0 {
		t.Errorf("want no ServiceMonitor and no claim: %+v", objects)
	}
	volumes := fmt.Sprint(set.Template.Spec.Volumes)
	mounts := set.Template.Spec.Containers[0].VolumeMounts
	for _, mount := range mounts {
		if len(mounts) != 4 || !strings.Contains(volumes, "{"+mount.Name+"}") {
			t.Fatalf("mounts %v do not match volumes %s", mounts, volumes)
		}
	}
}

func TestHelmChartKeepsANumericTagOrRefusesIt(t *testing.T) {
	t.Parallel()
	for tag, want := range map[string]string{"20260131": `"lagwatch:20260131"`, `"1.10"`: `"lagwatch:1.10"`, "1.10": ""} {
		values := harness.WriteFile(t, t.TempDir(), "values.yaml", "config: {clusters: [{brokers: kafka}]}\nimage: {repository: lagwatch, tag: "+tag+"}")
		result := harness.Run(t, installNeed(t, "helm", "kubernetes-helm"), "template", "--kube-version", "1.28.0", "--values", values, installChart)
		if refused := want == ""; refused != (result.Code != 0) || !strings.Contains(result.Stdout, want) {
			t.Errorf("the tag %s gave %+v", tag, result)
		}
	}
}

func TestHelmChartNamesAMissingValue(t *testing.T) {
	t.Parallel()
	const image, cluster = "image.repository=lagwatch,image.tag=test,", "config.clusters[0].brokers=kafka:9092,"
	for want, values := range map[string]string{"config.clusters": image, "image.repository": cluster, "shards": image + cluster + "shards=0"} {
		result := harness.Run(t, installNeed(t, "helm", "kubernetes-helm"), "template", "--kube-version", "1.28.0", "--set", values, installChart)
		if result.Code == 0 || !strings.Contains(result.Stderr, want) {
			t.Errorf("with %s, want an error about %s: %+v", values, want, result)
		}
	}
}

func TestHelmChartTakesKeysWithNothingUnderThem(t *testing.T) {
	t.Parallel()
	objects := installRender(t, `
config: {clusters: [{brokers: ["kafka:9092"]}]}
podLabels:
podAnnotations:
secrets:
env:
serviceMonitor:
  enabled: true
  labels:
  endpoint:`)
	if objects["StatefulSet"].Spec.Replicas != 1 || objects["ServiceMonitor"].Kind == "" {
		t.Errorf("want a pod and a ServiceMonitor: %+v", objects)
	}
}
