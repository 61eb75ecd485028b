package harness

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/common/model"
)

// Prometheus is a running server.
type Prometheus struct {
	*Process
	URL string
}

// StartPrometheus scrapes a host:port every second, as the job "lagwatch", and
// evaluates the rule files as often. It returns after the first good scrape.
func StartPrometheus(t testing.TB, target string, ruleFiles ...string) *Prometheus {
	t.Helper()
	jobs := []map[string]any{
		{"job_name": "lagwatch", "static_configs": []map[string]any{{"targets": []string{target}}}},
	}
	p := startPrometheus(t, Need(t, "prometheus", "prometheus"), jobs, ruleFiles)
	p.Await("Prometheus to scrape "+target, func() error {
		up, err := p.TryQuery("up")
		if err != nil {
			return err
		}
		return up.Is(1, "up")
	})
	return p
}

// StartPrometheusEvery scrapes a host:port at an interval, and has no rules. It does not wait.
func StartPrometheusEvery(t testing.TB, interval time.Duration, target string) *Prometheus {
	t.Helper()
	every := model.Duration(interval).String()
	jobs := []map[string]any{
		{"job_name": "lagwatch", "scrape_interval": every, "scrape_timeout": every, "static_configs": []map[string]any{{"targets": []string{target}}}},
	}
	return startPrometheus(t, Need(t, "prometheus", "prometheus"), jobs, nil)
}

// StartOTLPPrometheus starts a Prometheus that scrapes nothing, receives OTLP at
// OTLPEndpoint, and evaluates the rule files every second. It returns when it is ready.
func StartOTLPPrometheus(t testing.TB, ruleFiles ...string) *Prometheus {
	t.Helper()
	program := os.Getenv("PROMETHEUS3")
	if program == "" {
		t.Fatal("this test needs a release of Prometheus 3: make otlp PROMETHEUS3=/path/to/prometheus")
	}
	p := startPrometheus(t, program, nil, ruleFiles, "--web.enable-otlp-receiver")
	p.Await("Prometheus to be ready", func() error {
		_, err := get(p.URL + "/-/ready")
		return err
	})
	return p
}

func startPrometheus(t testing.TB, program string, jobs []map[string]any, ruleFiles []string, flags ...string) *Prometheus {
	t.Helper()
	rules := make([]string, len(ruleFiles))
	for i, file := range ruleFiles {
		path, err := filepath.Abs(file)
		Must(t, err)
		rules[i] = path
	}
	config, err := json.Marshal(map[string]any{ // JSON is YAML
		"global":         map[string]string{"scrape_interval": "1s", "evaluation_interval": "1s"},
		"rule_files":     rules,
		"scrape_configs": jobs,
	})
	Must(t, err)

	dir, address := t.TempDir(), FreeAddress(t)
	flags = append(flags, "--config.file", WriteFile(t, dir, "prometheus.yml", string(config)),
		"--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", address)
	return &Prometheus{URL: "http://" + address, Process: Start(t, program, flags...)}
}

// OTLPEndpoint returns the URL at which a server from StartOTLPPrometheus takes pushes.
func (p *Prometheus) OTLPEndpoint() string { return p.URL + "/api/v1/otlp/v1/metrics" }

// Query evaluates an expression that gives an instant vector.
func (p *Prometheus) Query(expression string) Metrics {
	p.t.Helper()
	metrics, err := p.TryQuery(expression)
	Must(p.t, err)
	return metrics
}

// TryQuery is Query for an expression that may be refused.
func (p *Prometheus) TryQuery(expression string) (Metrics, error) {
	body, err := get(p.URL + "/api/v1/query?query=" + url.QueryEscape(expression))
	if err != nil {
		return nil, err
	}
	var reply struct{ Data struct{ Result model.Vector } }
	if err := json.Unmarshal([]byte(body), &reply); err != nil {
		return nil, fmt.Errorf("%s gave no instant vector: %w", expression, err)
	}
	return fromVector(reply.Data.Result), nil
}
