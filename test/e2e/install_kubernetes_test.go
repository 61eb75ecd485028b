//go:build long

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"lagwatch/test/harness"
)

const chartWithEveryOption = installCluster + `
shards: 3
imagePullSecrets: [{name: registry}]
secrets: [kafka-client, slack]
teamConfigMaps: [teams]
env: [{name: REGION, value: east}]
envFrom: [{secretRef: {name: variables}}]
persistence: {size: 2Gi, storageClass: fast}
resources: {limits: {memory: 1Gi}}
serviceAccountName: lagwatch
podLabels: {team: platform}
podAnnotations: {example.com/owner: platform}
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: dedicated, operator: Exists}]
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {team: platform}}}
readinessProbe: {httpGet: null, exec: {command: [lagwatch, health]}}
serviceMonitor:
  enabled: true
  labels: {release: prometheus}
  endpoint:
    scheme: https
    basicAuth: {username: {name: login, key: user}, password: {name: login, key: password}}
    relabelings: [{targetLabel: namespace, replacement: kafka}]
prometheusRule: {enabled: true, consumerAlerts: true, onTime: true, labels: {release: prometheus}}
networkPolicy:
  enabled: true
  from:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
      podSelector: {matchExpressions: [{key: app, operator: In, values: [prometheus]}]}
  egress:
    enabled: true
    rules:
      - {to: [{ipBlock: {cidr: 192.0.2.0/24, except: [192.0.2.1/32]}}], ports: [{port: 9092, endPort: 9094, protocol: TCP}]}
      - {ports: [{port: 443}]}
`

const chartWithNothingListed = installCluster + `
persistence: {enabled: false}
prometheusRule: {enabled: true}
networkPolicy: {enabled: true}
`

// collections has the path at which each kind is created. Helm renders for the namespace "default".
var collections = map[string]string{
	"Secret":         "/api/v1/namespaces/default/secrets",
	"Service":        "/api/v1/namespaces/default/services",
	"StatefulSet":    "/apis/apps/v1/namespaces/default/statefulsets",
	"NetworkPolicy":  "/apis/networking.k8s.io/v1/namespaces/default/networkpolicies",
	"PrometheusRule": "/apis/monitoring.coreos.com/v1/namespaces/default/prometheusrules",
	"ServiceMonitor": "/apis/monitoring.coreos.com/v1/namespaces/default/servicemonitors",
}

const restrictedPods = "/api/v1/namespaces/restricted/pods"

func TestLongKubernetesAcceptsTheChart(t *testing.T) {
	server := startAPIServer(t)
	// All three are set, so that helm cannot reach a cluster that the developer's environment names.
	t.Setenv("KUBECONFIG", server.kubeconfig)
	t.Setenv("HELM_KUBEAPISERVER", server.url)
	t.Setenv("HELM_NAMESPACE", "default")
	server.addOperatorCRDs()
	addRestrictedNamespace(t, server)

	for release, c := range map[string]struct {
		values  string
		objects int
		warns   bool
	}{
		"defaults":       {installCluster, 3, false},
		"every-option":   {chartWithEveryOption, 6, false},
		"nothing-listed": {chartWithNothingListed, 5, true},
	} {
		t.Run(release, func(t *testing.T) {
			objects := installRenderRelease(t, release, c.values)
			if len(objects) != c.objects {
				t.Fatalf("the chart has %d kinds of object, want %d", len(objects), c.objects)
			}
			for kind, object := range objects {
				harness.Must(t, server.try(collections[kind], object.JSON))
				// This shows that the server really checks each kind's fields.
				misspelt := bytes.Replace(object.JSON, []byte("{"), []byte(`{"misspelt":1,`), 1)
				expectRefusal(t, server.try(collections[kind], misspelt), "unknown field")
			}

			pod := podOf(t, objects["StatefulSet"])
			harness.Must(t, server.try(restrictedPods, pod))
			asAnyUser := bytes.Replace(pod, []byte(`"runAsNonRoot":true`), []byte(`"runAsNonRoot":false`), 1)
			expectRefusal(t, server.try(restrictedPods, asAnyUser), "violates PodSecurity")

			notes := installRun(t, "", installNeed(t, "helm", "kubernetes-helm"), "install", release, installChart, "--namespace", "restricted",
				"--set", "image.repository=lagwatch,image.tag=test", "--values", harness.WriteFile(t, t.TempDir(), "values.yaml", c.values))
			for _, warning := range []string{"admits nobody", "LagwatchDown will fire"} {
				if strings.Contains(notes, warning) != c.warns {
					t.Errorf("the notes should have %q only if it is true:\n%s", warning, notes)
				}
			}
		})
	}
}

// addRestrictedNamespace adds a namespace that enforces Pod Security's strictest level.
func addRestrictedNamespace(t *testing.T, server *apiServer) {
	harness.Must(t, server.create("/api/v1/namespaces", []byte("metadata: {name: restricted, labels: {pod-security.kubernetes.io/enforce: restricted}}")))
	// A pod needs its account to exist, and no controller runs to make the default one.
	for _, account := range []string{"default", "lagwatch"} {
		harness.Must(t, server.create("/api/v1/namespaces/restricted/serviceaccounts", fmt.Appendf(nil, "metadata: {name: %s}", account)))
	}
}

// podOf returns the pod that a StatefulSet's controller would make. The server checks a pod more fully than its template.
func podOf(t *testing.T, set installObject) []byte {
	var whole struct {
		Spec struct{ Template map[string]any }
	}
	harness.Must(t, json.Unmarshal(set.JSON, &whole))
	pod := whole.Spec.Template
	pod["metadata"].(map[string]any)["name"] = set.Metadata.Name + "-0"
	spec := pod["spec"].(map[string]any)
	for _, claim := range set.Spec.VolumeClaimTemplates {
		name := claim.(map[string]any)["metadata"].(map[string]any)["name"]
		spec["volumes"] = append(spec["volumes"].([]any), map[string]any{"name": name, "persistentVolumeClaim": map[string]any{"claimName": name}})
	}
	text, err := json.Marshal(pod)
	harness.Must(t, err)
	return text
}

func expectRefusal(t *testing.T, err error, reason string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("want a refusal that says %q, got: %v", reason, err)
	}
}
