//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"

	"lagwatch/test/harness"
)

// kedaTrigger returns the metadata of the ScaledObject's one trigger.
func kedaTrigger(t *testing.T) map[string]string {
	content, err := os.ReadFile("../../configs/keda/scaledobject.yaml")
	harness.Must(t, err)
	var object struct {
		Spec struct {
			Fallback any
			Triggers []struct{ Metadata map[string]string }
		}
	}
	harness.Must(t, yaml.Unmarshal(content, &object))
	if len(object.Spec.Triggers) != 1 || object.Spec.Fallback != nil {
		t.Fatalf("want one trigger and no fallback, got %+v", object.Spec)
	}
	return object.Spec.Triggers[0].Metadata
}

func TestKEDAQueryGivesOneFigureAndNoneWhileItIsUnknown(t *testing.T) {
	t.Parallel()
	trigger := kedaTrigger(t)
	if trigger["ignoreNullValues"] != "false" {
		t.Error("KEDA would read an unknown figure as 0, and scale down")
	}
	file := filepath.Join(t.TempDir(), "keda.yml")
	harness.Must(t, os.WriteFile(file, fmt.Appendf(nil, `
tests:
  - interval: 1m
    input_series:
      - {series: '%[2]s{kafka_cluster="default", consumergroup="billing", instance="a"}', values: 3 7 stale}
      - {series: '%[2]s{kafka_cluster="default", consumergroup="billing", instance="b"}', values: _ 6 stale}
      - {series: '%[2]s{kafka_cluster="default", consumergroup="other", instance="a"}', values: 40 40 40}
    promql_expr_test:
      - {expr: %[1]q, eval_time: 0m, exp_samples: [{value: 3}]}
      - {expr: %[1]q, eval_time: 1m, exp_samples: [{value: 7}]}
      - {expr: %[1]q, eval_time: 2m, exp_samples: []}
`, trigger["query"], "kafka_consumergroup_members_needed"), 0o600))
	harness.Must(t, harness.Run(t, harness.Need(t, "promtool", "prometheus"), "test", "rules", file).Err())
}
