package exporter

import (
	"maps"
	"net/url"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	service "go.opentelemetry.io/proto/slim/otlp/collector/metrics/v1"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"
)

// pushedResource returns the resource of a first push in that environment, and the log.
func pushedResource(t *testing.T, serviceName, attributes string) (resource map[string]string, log string) {
	t.Setenv("OTEL_SERVICE_NAME", serviceName)
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", attributes)
	var requests []received
	synctest.Test(t, func(t *testing.T) {
		backend := &receiver{}
		pushing(t, backend, to(secretEndpoint), withGroups())
		requests, log = backend.after(0)
	})
	var request service.ExportMetricsServiceRequest
	if err := proto.Unmarshal(gunzipOneMember(t, requests[0].body), &request); err != nil {
		t.Fatal(err)
	}
	resource = map[string]string{}
	for _, attribute := range request.ResourceMetrics[0].Resource.Attributes {
		if _, seen := resource[attribute.Key]; seen {
			t.Errorf("%s comes twice", attribute.Key)
		}
		resource[attribute.Key] = attribute.Value.GetStringValue()
	}
	return resource, log
}

func defaultResourceWith(changes map[string]string) map[string]string {
	host, _ := os.Hostname()
	resource := map[string]string{"service.name": "lagwatch", "service.version": "1.2.3", "service.instance.id": host}
	maps.Copy(resource, changes)
	return resource
}

func TestEnvironmentNamesTheResource(t *testing.T) {
	for _, c := range []struct {
		serviceName, attributes string
		want                    map[string]string
	}{
		{"", "", nil},
		{"lag%20watch", "", map[string]string{"service.name": "lag%20watch"}},
		{"", "service.name=b,service.instance.id=one", map[string]string{"service.name": "b", "service.instance.id": "one"}},
		{"a", "service.name=b,zone=1", map[string]string{"service.name": "a", "zone": "1"}},
		{"", " zone = 1 , zone=2,empty=,", map[string]string{"zone": "2", "empty": ""}},
		{"", "a%3Db=c%2C+%20%C3%A9%2520,d=e=f", map[string]string{"a=b": "c,+ é%20", "d": "e=f"}},
	} {
		got, log := pushedResource(t, c.serviceName, c.attributes)
		if diff := cmp.Diff(defaultResourceWith(c.want), got); diff != "" || log != "" {
			t.Errorf("%q and %q: %s; the log is %s", c.serviceName, c.attributes, diff, log)
		}
	}
}

func TestMalformedVariableIsIgnoredWholeAndLoggedWithoutItsText(t *testing.T) {
	for _, c := range []struct{ serviceName, attributes, wantError string }{
		{"kept", "zone=1,hunter22", "OTEL_RESOURCE_ATTRIBUTES: entry 2 is not key=value"},
		{"kept", "zone=1, =hunter22", "OTEL_RESOURCE_ATTRIBUTES: entry 2 is not key=value"},
		{"kept", "key=hunter22%zz,zone=1", "OTEL_RESOURCE_ATTRIBUTES: entry 1 is not percent-encoded UTF-8"},
		{"kept", "hunter22%=1", "OTEL_RESOURCE_ATTRIBUTES: entry 1 is not percent-encoded UTF-8"},
		{"kept", "key=hunter22%ff", "OTEL_RESOURCE_ATTRIBUTES: entry 1 is not percent-encoded UTF-8"},
		{"hunter22\xff", "service.name=kept", "OTEL_SERVICE_NAME: not UTF-8"},
	} {
		got, log := pushedResource(t, c.serviceName, c.attributes)
		if diff := cmp.Diff(defaultResourceWith(map[string]string{"service.name": "kept"}), got); diff != "" {
			t.Errorf("%q: %s", c.attributes, diff)
		}
		if strings.Count(log, c.wantError) != 1 || strings.Contains(log, "hunter22") || strings.Contains(log, "zz") {
			t.Errorf("for %q the log is %s", c.attributes, log)
		}
	}
}

func TestAnyAttributesSurvivePercentEncoding(t *testing.T) {
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.MapOf(names(), names()).Draw(t, "attributes")
		var entries []string
		for key, value := range want {
			entries = append(entries, escape(key)+"="+escape(value))
		}
		if got, err := parseAttributes(strings.Join(entries, ",")); err != nil || !maps.Equal(want, got) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}
