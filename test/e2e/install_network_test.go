//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"lagwatch/test/harness"
)

func TestHelmChartHasNoRulesOrNetworkPolicyUnlessAsked(t *testing.T) {
	t.Parallel()
	// An upgrade with --reuse-values from an earlier chart has neither key, as if both were null.
	for _, values := range []string{"", "prometheusRule:\nnetworkPolicy:"} {
		objects := installRender(t, installCluster+values)
		for _, kind := range []string{"PrometheusRule", "NetworkPolicy"} {
			if _, made := objects[kind]; made {
				t.Errorf("the values %q give a %s", values, kind)
			}
		}
	}
}

func TestHelmChartsNetworkPolicyAllowsOnlyWhatIsListed(t *testing.T) {
	t.Parallel()
	const (
		peer    = "{podSelector: {matchLabels: {app: prometheus}}}"
		brokers = "{to: [{ipBlock: {cidr: 192.0.2.0/24}}], ports: [{port: 9092}]}"
		dns     = `{ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}], to: [{
			namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}, podSelector: {matchLabels: {k8s-app: kube-dns}}}]}`
	)
	for name, c := range map[string]struct{ options, want string }{
		"no peers admit nobody":       {"", "policyTypes: [Ingress]"},
		"null peers admit nobody":     {"from: null, egress: null", "policyTypes: [Ingress]"},
		"a peer reaches the one port": {"from: [" + peer + "]", "policyTypes: [Ingress], ingress: [{from: [" + peer + "], ports: [{protocol: TCP, port: 9308}]}]"},
		"egress keeps DNS":            {"egress: {enabled: true, rules: [" + brokers + "]}", "policyTypes: [Ingress, Egress], egress: [" + dns + ", " + brokers + "]"},
		"no DNS peers allow no DNS":   {"egress: {enabled: true, dns: [], rules: [" + brokers + "]}", "policyTypes: [Ingress, Egress], egress: [" + brokers + "]"},
	} {
		t.Run(name, func(t *testing.T) {
			objects := installRender(t, installCluster+"networkPolicy: {enabled: true, "+c.options+"}")
			var got struct{ Spec map[string]any }
			harness.Must(t, yaml.Unmarshal(objects["NetworkPolicy"].JSON, &got))
			var want map[string]any
			harness.Must(t, yaml.Unmarshal([]byte("{"+c.want+"}"), &want))

			podLabels := map[string]any{}
			for label, value := range objects["StatefulSet"].Spec.Template.Metadata.Labels {
				podLabels[label] = value
			}
			want["podSelector"] = map[string]any{"matchLabels": podLabels}
			if diff := cmp.Diff(want, got.Spec); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestHelmChartRefusesANetworkPolicyThatWouldNotDoWhatWasMeant(t *testing.T) {
	t.Parallel()
	for options, want := range map[string]string{
		"form: []":   "form",
		"from: [{}]": "from",
		"from: [{namespaceSelector: {matchLabel: {a: b}}}]":  "matchLabel",
		"from: [{namespaceSelector: {matchLabels: null}}]":   "matchLabels",
		"egress: {enabled: true}":                            "list at least the brokers",
		"egress: {rules: [{}]}":                              "ports",
		"egress: {rules: [{to: [], ports: [{port: 9092}]}]}": "rules",
	} {
		values := harness.WriteFile(t, t.TempDir(), "values.yaml", installCluster+"image: {repository: lagwatch, tag: test}\nnetworkPolicy: {enabled: true, "+options+"}")
		result := harness.Run(t, installNeed(t, "helm", "kubernetes-helm"), "template", "--kube-version", "1.28.0", "--values", values, installChart)
		if result.Code == 0 || !strings.Contains(result.Stderr, want) {
			t.Errorf("with %s, want an error about %s: %+v", options, want, result)
		}
	}
}
