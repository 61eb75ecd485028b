//go:build e2e || long

package e2e

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/knadh/koanf/parsers/yaml"

	"lagwatch/test/harness"
)

func installNeed(t *testing.T, program, condaPackage string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Fatalf("this test needs %s: micromamba install -c conda-forge %s", program, condaPackage)
	}
	return path
}

const installChart = "../../configs/helm/lagwatch"

// installCluster is the one value, beside the image, that the chart cannot do without.
const installCluster = "config: {clusters: [{brokers: kafka}]}\n"

// An installObject has the fields of any Kubernetes object that the tests read.
type installObject struct {
	Kind     string
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Data map[string]string
	JSON []byte `json:"-"` // JSON is the whole object.
	Spec struct {
		JobLabel             string
		Selector             struct{ MatchLabels map[string]string }
		Groups               []map[string]any
		Endpoints            []installEndpoint
		Replicas             int
		VolumeClaimTemplates []any
		Template             struct {
			Metadata struct{ Labels map[string]string }
			Spec     struct {
				Volumes    []struct{ Name string }
				Containers []struct {
					Name                          string
					Args                          []string
					Env                           []struct{ Name, Value string }
					VolumeMounts                  []struct{ Name, MountPath string }
					LivenessProbe, ReadinessProbe struct{ HTTPGet struct{ Path string } }
				}
			}
		}
	}
}

// An installEndpoint is what a ServiceMonitor scrapes.
type installEndpoint struct {
	Port        string
	Relabelings []map[string]any
}

// installRender lints the chart with the given values, and returns its objects by kind.
func installRender(t *testing.T, values string) map[string]installObject {
	t.Helper()
	return installRenderRelease(t, "lagwatch", values)
}

func installRenderRelease(t *testing.T, release, values string) map[string]installObject {
	t.Helper()
	helm := installNeed(t, "helm", "kubernetes-helm")
	file := harness.WriteFile(t, t.TempDir(), "values.yaml", "image: {repository: lagwatch, tag: test}\n"+values)
	harness.Must(t, harness.Run(t, helm, "lint", "--strict", "--kube-version", "1.28.0", "--values", file, installChart).Err())
	result := harness.Run(t, helm, "template", "--kube-version", "1.28.0", "--values", file, release, installChart)
	harness.Must(t, result.Err())
	objects := map[string]installObject{}
	for document := range strings.SplitSeq(result.Stdout, "\n---\n") {
		tree, err := yaml.Parser().Unmarshal([]byte(document))
		harness.Must(t, err)
		encoded, err := json.Marshal(tree)
		harness.Must(t, err)
		object := installObject{JSON: encoded}
		harness.Must(t, json.Unmarshal(encoded, &object))
		objects[object.Kind] = object
	}
	return objects
}
