package daemon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"go.uber.org/goleak"

	"lagwatch/app/config"
	"lagwatch/exporter/exportertest"
	"lagwatch/internal/fake"
	"lagwatch/internal/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func startKafka(t testing.TB, options ...kfake.Opt) *fake.Cluster {
	t.Helper()
	kafka := fake.Start(func(err error) { t.Error(err) }, options...)
	if kafka == nil {
		t.FailNow()
	}
	t.Cleanup(kafka.Close)
	return kafka
}

// watching is the configuration that names one cluster.
func watching(kafka *fake.Cluster) string {
	return fmt.Sprintf("clusters: [{brokers: '%s'}]\n", kafka.Brokers())
}

// process is a whole daemon, seen from outside: its file, its port and its log.
type process struct {
	t       testing.TB
	dir     string
	address string
	log     lockedBuffer
	reloads chan Loader
	stop    func()

	vanishedGrace time.Duration // It applies from the next reload. Zero is the default.
}

func start(t testing.TB, configuration string) *process {
	t.Helper()
	return startIn(t, t.TempDir(), configuration)
}

func startIn(t testing.TB, dir, configuration string) *process {
	t.Helper()
	p := &process{t: t, dir: dir, reloads: make(chan Loader)}
	p.write(configuration)
	cfg, err := p.load()
	if err != nil {
		t.Fatal(err)
	}
	d, err := New(cfg, "test", cfg.Log.Logger(&p.log))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- d.Run(ctx, p.reloads) }()
	p.address, p.stop = d.Address("localhost"), sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(p.stop)
	return p
}

func (p *process) write(configuration string) {
	if err := os.WriteFile(filepath.Join(p.dir, "lagwatch.yaml"), []byte(configuration), 0o600); err != nil {
		p.t.Fatal(err)
	}
}

// load reads the file over defaults that make every wait short.
func (p *process) load() (*config.Config, error) {
	defaults := config.Default()
	defaults.Web.ListenAddress = "127.0.0.1:0"
	defaults.Collector.PollInterval = 100 * time.Millisecond
	defaults.Alerting.GroupWait, defaults.Alerting.GroupInterval = time.Millisecond, 10*time.Millisecond
	defaults.VanishedGrace = cmp.Or(p.vanishedGrace, defaults.VanishedGrace)
	return config.Load(defaults, config.Sources{
		File: filepath.Join(p.dir, "lagwatch.yaml"),
		Keys: map[string]config.Value{"data_dir": {Text: "state"}},
	}, config.All)
}

// reload returns once the daemon has logged the outcome.
func (p *process) reload(configuration string) {
	p.t.Helper()
	outcomes := func() int {
		return strings.Count(p.log.String(), "configuration reloaded") + strings.Count(p.log.String(), "the reload failed")
	}
	before := outcomes()
	p.write(configuration)
	p.reloads <- p.load
	p.await("the reload", func() bool { return outcomes() > before })
}

func (p *process) await(what string, done func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			log := p.log.String()
			p.t.Fatalf("gave up waiting for %s; the log ends:\n%s", what, log[max(0, len(log)-3000):])
		}
	}
}

func (p *process) get(path string) (status int, body string) {
	p.t.Helper()
	response, err := http.Get("http://" + p.address + path)
	if err != nil {
		p.t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		p.t.Fatal(err)
	}
	return response.StatusCode, string(content)
}

func (p *process) ready() bool {
	status, _ := p.get("/-/ready")
	return status == http.StatusOK
}

func (p *process) scrape() exportertest.Scrape {
	p.t.Helper()
	_, body := p.get("/metrics")
	scrape, err := exportertest.Parse(strings.NewReader(body))
	if err != nil {
		p.t.Fatal(err)
	}
	return scrape
}

// afterPolls returns a scrape once n more polls have been published. The second
// is the first that surely began after the call.
func (p *process) afterPolls(n float64) (scrape exportertest.Scrape) {
	p.t.Helper()
	polls := series("lagwatch_polls_total")
	want := p.scrape()[polls] + n
	p.await("more polls", func() bool {
		scrape = p.scrape()
		return scrape[polls] >= want
	})
	return scrape
}

// awaitValue returns the first scrape in which a series has the value.
func (p *process) awaitValue(key string, want float64) (scrape exportertest.Scrape) {
	p.t.Helper()
	p.await(fmt.Sprint(key, " to be ", want), func() bool {
		scrape = p.scrape()
		got, present := scrape[key]
		return present && got == want
	})
	return scrape
}

// dated returns the first scrape in which every lag has its age, which probes may take some polls to find.
func (p *process) dated() (scrape exportertest.Scrape) {
	p.t.Helper()
	p.await("every age", func() bool {
		scrape = p.scrape()
		lags := len(scrape.With("_lag_sum{"))
		return lags > 0 && len(scrape.With("_lag_seconds{")) == lags && len(scrape.With("_headroom_seconds{")) == lags
	})
	return scrape
}

// series names one of the default cluster.
func series(family string, labels ...string) string {
	return exportertest.Key(family, append([]string{"kafka_cluster", "default"}, labels...)...)
}

// ofBilling names a series of the group billing on the topic orders.
func ofBilling(family string, labels ...string) string {
	return series("kafka_consumergroup_"+family, append([]string{"consumergroup", "billing", "topic", "orders"}, labels...)...)
}

func expect(t *testing.T, scrape, want exportertest.Scrape) {
	t.Helper()
	for key, value := range want {
		if got, present := scrape[key]; !present || got != value {
			t.Errorf("%s is %v (present: %v), want %v", key, got, present, value)
		}
	}
}

func expectNone(t *testing.T, scrape exportertest.Scrape, parts ...string) {
	t.Helper()
	if found := scrape.With(parts...); len(found) > 0 {
		t.Errorf("want no series with %q, got %v", parts, found)
	}
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// inbox is a webhook that notes each alert as "status name severity group topic".
type inbox struct {
	receiver string // the configuration that sends to it
	lines    lockedBuffer
}

func newInbox(t testing.TB) *inbox {
	in := &inbox{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct {
			Alerts []struct {
				Status string
				Labels map[string]string
			}
		}
		if json.NewDecoder(r.Body).Decode(&message) != nil {
			return // cut off by a stop
		}
		for _, a := range message.Alerts {
			fmt.Fprintln(&in.lines, a.Status, a.Labels["alertname"], a.Labels["severity"], a.Labels["consumergroup"], a.Labels["topic"])
		}
	}))
	t.Cleanup(server.Close)
	in.receiver = fmt.Sprintf("receivers: [{name: inbox, webhook: {url: '%s'}}]\n", server.URL)
	return in
}

func (in *inbox) sorted() []string { return slices.Sorted(strings.Lines(in.lines.String())) }

func (p *process) awaitAlert(in *inbox, line string) {
	p.t.Helper()
	p.await(line, func() bool { return strings.Contains(in.lines.String(), line) })
}

// behindRule fires and resolves with the first poll that shows the change.
const behindRule = "alerting: {rules: [{name: Behind, when: lag > 0, keep_firing_for: 0s}]}\n"

// behind returns a cluster on which billing has a lag of 60 on orders.
func behind(t testing.TB, options ...kfake.Opt) *fake.Cluster {
	kafka := startKafka(t, options...)
	kafka.CreateTopic("orders", 1)
	kafka.Produce("orders", 0, 100)
	kafka.Commit("billing", "orders", 40)
	return kafka
}

func (p *process) stateFile() string { return filepath.Join(p.dir, "state", store.FileName) }
