// Package verdicts tests what lagwatch says and sends in situations whose right
// answer is known. A scripted cluster feeds the real analysis, alerting and
// outbox, with default settings, on a fake clock. Only this file calls them.
package verdicts

import (
	"context"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/alert"
	"lagwatch/alert/engine"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/alert/wording"
	"lagwatch/app/statefile"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/state"
	"lagwatch/internal/setting"
	"lagwatch/internal/store"
)

// world is lagwatch, the cluster that it watches and its receivers.
type world struct {
	*lagtest.Cluster
	inbox
	t *testing.T

	actions []*action
	report  *health.Report
	shown   map[subject][]string // each status since the last call of forget

	dir    string
	store  *store.Store
	state  *state.Store
	engine *engine.Engine
	stop   func()
}

type subject struct{ group, topic string }

// inWorld runs a test on an empty cluster that has not been polled yet.
func inWorld(t *testing.T, test func(*world)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := &world{Cluster: lagtest.New(), t: t, dir: t.TempDir(), shown: map[subject][]string{}}
		w.Now = time.Now()
		w.Incidents = func() health.Incidents { return w.engine.Incidents(w.Name) }
		w.start()
		defer func() { w.stop() }()
		test(w)
	})
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// start runs lagwatch on what the state file holds.
func (w *world) start() {
	address := func(host string) setting.Secret { return setting.InlineSecret("http://" + host + "/") }
	config := engine.Config{
		Options: route.DefaultOptions(), Clusters: []string{w.Name}, ExternalURL: "http://lagwatch/", Transport: &w.inbox,
		Receivers: notify.Receivers{
			{Name: pager, Webhook: &notify.Webhook{URL: address(pager)}, MinSeverity: notify.Warning},
			{Name: archive, Webhook: &notify.Webhook{URL: address(archive)}},
			{Name: chat, Slack: &notify.Slack{URL: address(chat)}},
		},
	}
	var err error
	w.store, err = statefile.Open(w.dir, zerolog.Nop())
	w.must(err)
	w.state, err = state.New(w.store)
	w.must(err)
	memory, err := w.state.Memory(w.Name)
	w.must(err)
	w.Resume(memory)
	w.engine, err = engine.New(config, w.store, zerolog.Nop())
	w.must(err)

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { w.engine.Run(ctx) })
	w.stop = func() {
		cancel()
		running.Wait()
		w.must(w.store.Close())
	}
	synctest.Wait()
}

// unwatched stops lagwatch, lets the script go on for span, and starts it again.
func (w *world) unwatched(span time.Duration) {
	w.stop()
	for end := time.Now().Add(span); time.Now().Before(end); {
		w.tick()
	}
	w.start()
}

func (w *world) restart() { w.unwatched(0) }

// deleteState restarts lagwatch with no state file.
func (w *world) deleteState() {
	w.stop()
	w.dir = w.t.TempDir()
	w.start()
}

// poll lets one interval of the script pass, and polls.
func (w *world) poll() {
	w.tick()
	w.report = w.PollNow()
	w.state.Save(w.report)
	w.engine.Observe(w.report)
	synctest.Wait()
	for i := range w.report.Groups {
		group := &w.report.Groups[i]
		for j := range group.Topics {
			w.noteStatus(subject{group.Name, group.Topics[j].Topic}, group.Topics[j].Status.String())
		}
	}
}

// verdict is what the last poll shows of a group on a topic. Unknown figures are zero.
type verdict struct {
	status, evidence string
	needsAttention   bool
	age              time.Duration
	used, consumed   float64
	lostTotal        int64
	partitions       []int32
}

func (w *world) listed(group string) bool { return w.report.Group(group) != nil }

func (w *world) verdict(group, topic string) verdict {
	w.t.Helper()
	if !w.listed(group) || w.report.Group(group).Topic(topic) == nil {
		w.t.Fatalf("%s on %s is not in the report", group, topic)
	}
	c := w.report.Group(group).Topic(topic)
	v := verdict{
		status: c.Status.String(), evidence: wording.Evidence(c), needsAttention: c.NeedsAttention(),
		age: c.Age.Value, used: c.Used.Value, consumed: c.Consumed.Value, lostTotal: c.LostTotal,
	}
	for position := range c.Positions() {
		v.partitions = append(v.partitions, position.Partition)
	}
	return v
}

// firing returns the summaries of the alerts that the page lists as firing, by name.
func (w *world) firing() map[string]string {
	summaries := map[string]string{}
	alerts, _ := w.engine.Find(func(_ *notify.Identity, state alert.State) bool { return state == alert.Firing }, 0, math.MaxInt)
	for _, a := range alerts {
		summaries[a.Name] = a.Summary
	}
	return summaries
}
