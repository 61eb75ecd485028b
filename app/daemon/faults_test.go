package daemon

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"lagwatch/exporter/exportertest"
	"lagwatch/internal/fake"
)

// gate stands before brokers. While it is shut they accept connections, and
// then either hang up or never answer.
type gate struct {
	shut   atomic.Bool
	hangUp bool
}

// before puts the gate before the first n brokers.
func (g *gate) before(n int) kfake.Opt {
	return kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := net.Listen(network, address)
		if n--; n < 0 || err != nil {
			return listener, err
		}
		return gatedListener{listener, g}, nil
	})
}

type gatedListener struct {
	net.Listener
	gate *gate
}

func (l gatedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return gatedConn{conn, l.gate}, err
}

type gatedConn struct {
	net.Conn
	gate *gate
}

func (c gatedConn) Read(p []byte) (int, error) {
	for {
		n, err := c.Conn.Read(p)
		if err != nil || !c.gate.shut.Load() {
			return n, err
		}
		if c.gate.hangUp {
			return 0, c.Close()
		}
	}
}

// groupOn returns a name that the given broker coordinates.
func groupOn(kafka *fake.Cluster, broker int32) string {
	for i := 0; ; i++ {
		if name := fmt.Sprint("group-", i); kafka.Fake.CoordinatorFor(name) == broker {
			return name
		}
	}
}

func TestSilentBrokerTakesOnlyItsOwnShare(t *testing.T) {
	t.Parallel()
	var silence gate
	kafka := startKafka(t, silence.before(1))
	kafka.CreateTopic("orders", 3)
	for broker := range int32(3) {
		if err := kafka.Fake.MoveTopicPartition("orders", broker, broker); err != nil {
			t.Fatal(err)
		}
	}
	hidden, seen := groupOn(kafka, 0), groupOn(kafka, 1)
	kafka.Commit(hidden, "orders", 0, 0, 0)
	kafka.Commit(seen, "orders", 0, 0, 0)
	kafka.Produce("orders", 1, 1)
	lagOf := func(group string, partition int) string {
		return series("kafka_consumergroup_lag", "consumergroup", group, "topic", "orders", "partition", strconv.Itoa(partition))
	}
	p := start(t, watching(kafka)+"request_timeout: 1s")
	p.awaitValue(lagOf(hidden, 1), 1)

	silence.shut.Store(true)
	p.awaitValue(series("lagwatch_unknown_partitions"), 1)
	kafka.Produce("orders", 1, 24)
	p.afterPolls(4) // enough for a group to count as gone
	scrape := p.awaitValue(lagOf(seen, 1), 25)
	expect(t, scrape, exportertest.Scrape{
		series("lagwatch_up"): 1,
		series("kafka_consumergroup_status", "consumergroup", hidden, "status", "unknown"): 1,
	})
	expectNone(t, scrape, "kafka_consumergroup_lag{", `partition="0"`)
	expectNone(t, scrape, "kafka_consumergroup_lag", hidden)
	expectNone(t, scrape, "kafka_consumergroup_lag_sum{")
	p.await("a poll that does not wait for the silent broker", func() bool {
		return p.scrape()[series("lagwatch_poll_duration_seconds")] < 1
	})

	silence.shut.Store(false)
	p.awaitValue(lagOf(hidden, 1), 25)
	p.awaitValue(lagOf(seen, 0), 0)
}

func TestKafkaDownAtStartIsExplainedAndOutlived(t *testing.T) {
	t.Parallel()
	outage := gate{hangUp: true}
	kafka := behind(t, outage.before(3))
	outage.shut.Store(true)
	p := start(t, watching(kafka))

	scrape := p.afterPolls(3)
	expect(t, scrape, exportertest.Scrape{series("lagwatch_up"): 0})
	expectNone(t, scrape.Kafka())
	if status, why := p.get("/-/ready"); status != http.StatusServiceUnavailable || !strings.Contains(why, "127.0.0.1:") {
		t.Errorf("/-/ready gave %d %s", status, why)
	}
	if status, _ := p.get("/-/healthy"); status != http.StatusOK {
		t.Errorf("/-/healthy gave %d", status)
	}
	if log := p.log.String(); !regexp.MustCompile(`"level":"(warn|error)".*127\.0\.0\.1:`).MatchString(log) {
		t.Errorf("the log does not say why: %s", log)
	}

	outage.shut.Store(false)
	p.await("readiness", p.ready)
	p.awaitValue(ofBilling("lag_sum"), 60)
}

func TestHungClusterDelaysNoOther(t *testing.T) {
	t.Parallel()
	var silence gate
	hung, healthy := behind(t, silence.before(3)), behind(t)
	silence.shut.Store(true)
	p := start(t, fmt.Sprintf("request_timeout: 10m\nclusters: [{name: hung, brokers: '%s'}, {name: default, brokers: '%s'}]", hung.Brokers(), healthy.Brokers()))
	healthy.Produce("orders", 0, 5)
	expect(t, p.afterPolls(3), exportertest.Scrape{ofBilling("lag_sum"): 65, `lagwatch_up{kafka_cluster="hung"}`: 0})
	p.stop() // in the middle of the hung poll
	if log := p.log.String(); strings.Contains(log, "canceled") {
		t.Errorf("the stop was logged as a fault: %s", log)
	}
}

func TestNoSecretIsShownAnywhere(t *testing.T) {
	t.Parallel()
	locked := startKafka(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "watcher", "SECRET-right"))
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprint("no such hook: ", r.URL, r.Header.Get("Authorization")), http.StatusInternalServerError)
	}))
	t.Cleanup(refusing.Close)
	hangingUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(hangingUp.Close)
	configuration := behindRule + fmt.Sprintf(`log: {level: trace}
web: {admin_token: SECRET-admin}
clusters:
  - {name: default, brokers: '%s'}
  - {name: right, brokers: '%[2]s', sasl: {mechanism: plain, username: watcher, password: SECRET-right}}
  - {name: wrong, brokers: '%[2]s', sasl: {mechanism: plain, username: watcher, password: SECRET-wrong}}
receivers:
  - {name: a, webhook: {url: '%s/SECRET-path?token=SECRET-query', secret: SECRET-signing-key-of-some-length, headers: {Authorization: Bearer SECRET-header}}}
  - {name: b, slack: {url: '%s/SECRET-path'}}
`, behind(t).Brokers(), locked.Brokers(), refusing.URL, hangingUp.URL)
	p := start(t, configuration)
	p.awaitValue(`lagwatch_up{kafka_cluster="right"}`, 1)
	p.await("the failures", func() bool {
		scrape := p.scrape()
		return scrape[`lagwatch_poll_failures_total{kafka_cluster="wrong"}`] > 0 &&
			scrape[`lagwatch_notifications_total{receiver="a",result="failed"}`] > 0 && scrape[`lagwatch_notifications_total{receiver="b",result="failed"}`] > 0
	})
	p.reload(strings.Replace(configuration, "password: SECRET-wrong", "pasword: SECRET-wrong", 1))

	shown := map[string]string{}
	for _, path := range []string{
		"/metrics", "/-/ready", "/", "/alerts", "/topics", "/group?cluster=default&name=billing",
		"/api/v1/groups", "/api/v1/topics", "/api/v1/alerts", "/api/v1/events", "/api/v1/silences", "/api/v1/receivers",
	} {
		var status int
		if status, shown[path] = p.get(path); status != http.StatusOK {
			t.Errorf("%s gave %d", path, status)
		}
	}
	p.stop()
	shown["the log"], shown["the state file"] = p.log.String(), readFile(t, p.stateFile())
	for where, text := range shown {
		if leak := regexp.MustCompile(`.{0,80}SECRET.{0,20}`).FindString(text); leak != "" {
			t.Errorf("%s shows %q", where, leak)
		}
	}
}

func readFile(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestFailedStartReleasesWhatItTook(t *testing.T) {
	t.Parallel()
	p := start(t, watching(behind(t)))
	second, err := p.load()
	if err != nil {
		t.Fatal(err)
	}
	// A port that stayed open would show as a fault of the wrong kind at the second try.
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	second.Web.ListenAddress = free.Addr().String()
	_ = free.Close()
	for range 2 {
		if _, err := New(second, "test", second.Log.Logger(&p.log)); err == nil || !strings.Contains(err.Error(), p.stateFile()) {
			t.Errorf("a second daemon on one state file gave %v", err)
		}
	}
}
