package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"syscall"
	"testing"
)

// Binary builds lagwatch as it is released, static, once for all tests, and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	return suite.binary.get(t, func(t testing.TB) string {
		path := filepath.Join(t.TempDir(), "lagwatch")
		Must(t, Run(t, "env", "CGO_ENABLED=0", "go", "build", "-o", path, "lagwatch/cmd/lagwatch").Err())
		return path
	})
}

// RunLagwatch runs a one-shot command, such as describe or check.
func RunLagwatch(t testing.TB, args ...string) Result {
	t.Helper()
	return Run(t, Binary(t), args...)
}

// Lagwatch is a running daemon. It keeps its address and its state across Stop or Kill and Start.
type Lagwatch struct {
	*Process
	Address string // host:port
	URL     string // with no trailing slash
	Dir     string // holds lagwatch.yaml, and the state under data/
}

// StartLagwatch starts `lagwatch run` with a configuration in YAML and further
// flags. It does not wait: see AwaitReady.
func StartLagwatch(t testing.TB, config string, flags ...string) *Lagwatch {
	t.Helper()
	dir := t.TempDir()
	return startDaemon(t, dir, append([]string{"run", "--config", WriteFile(t, dir, "lagwatch.yaml", config)}, flags...))
}

// StartDemo starts `lagwatch demo`. It does not wait: see AwaitReady.
func StartDemo(t testing.TB, flags ...string) *Lagwatch {
	t.Helper()
	return startDaemon(t, t.TempDir(), append([]string{"demo"}, flags...))
}

func startDaemon(t testing.TB, dir string, args []string) *Lagwatch {
	t.Helper()
	address := FreeAddress(t)
	args = append(args, "--web.listen-address", address, "--data-dir", filepath.Join(dir, "data"))
	return &Lagwatch{Process: Start(t, Binary(t), args...), Address: address, URL: "http://" + address, Dir: dir}
}

// AwaitReady waits until the first poll is published.
func (l *Lagwatch) AwaitReady() *Lagwatch {
	l.t.Helper()
	l.Await("lagwatch to be ready", func() error {
		_, err := get(l.URL + "/-/ready")
		return err
	})
	return l
}

// AwaitPolls waits until n more polls are published, and returns the scrape that
// shows it. The first of them may have begun before the call.
func (l *Lagwatch) AwaitPolls(n int) Metrics {
	l.t.Helper()
	const polls = "lagwatch_polls_total"
	want := l.Metrics().Select(polls).Sum() + float64(n)
	return l.AwaitMetrics("more polls", func(m Metrics) error {
		if got := m.Select(polls).Sum(); got < want {
			return fmt.Errorf("%v polls of %v", got, want)
		}
		return nil
	})
}

// AwaitMetrics scrapes until check returns nil, and returns that scrape.
func (l *Lagwatch) AwaitMetrics(what string, check func(Metrics) error) (metrics Metrics) {
	l.t.Helper()
	l.Await(what, func() error {
		text, err := get(l.URL + "/metrics")
		if err != nil {
			return err
		}
		metrics = ParseMetrics(l.t, text)
		return check(metrics)
	})
	return metrics
}

// Metrics scrapes once.
func (l *Lagwatch) Metrics() Metrics {
	l.t.Helper()
	return ParseMetrics(l.t, l.Get("/metrics"))
}

// Get returns the body at a path, which must answer 200.
func (l *Lagwatch) Get(path string) string {
	l.t.Helper()
	body, err := get(l.URL + path)
	Must(l.t, err)
	return body
}

// JSON decodes the body at a path.
func (l *Lagwatch) JSON(path string, into any) {
	l.t.Helper()
	Must(l.t, json.Unmarshal([]byte(l.Get(path)), into))
}

// Reload replaces the configuration file and sends SIGHUP.
func (l *Lagwatch) Reload(config string) {
	l.t.Helper()
	WriteFile(l.t, l.Dir, "lagwatch.yaml", config)
	l.Signal(syscall.SIGHUP)
}

func get(url string) (string, error) {
	response, err := (&http.Client{Timeout: Patience}).Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
