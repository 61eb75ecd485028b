package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/app/statefile"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/recent"
	"lagwatch/collector/state"
	"lagwatch/internal/setting"
	"lagwatch/internal/store"
)

// world is an engine on a scripted cluster, a fake clock and receivers in memory.
type world struct {
	*lagtest.Cluster
	*Engine
	t      *testing.T
	config Config
	orders *lagtest.Topic
	dir    string
	state  *state.Store
	logs   bytes.Buffer
	stop   func()

	transport http.RoundTripper // the world itself, if nil

	recordsLag bool // as the daemon does, which writes the chart's rows

	postsMu sync.Mutex
	posts   []post
	respond func(*http.Request) int // 200 if nil
}

// post is a request to a receiver, whose name is the host.
type post struct {
	receiver, id string
	at           time.Time
	status       int
	body         []byte
}

type heardAlert struct {
	Status              string
	Labels, Annotations map[string]string
	StartsAt, EndsAt    time.Time
	GeneratorURL        string
}

func address(receiver string) setting.Secret { return setting.InlineSecret("http://" + receiver + "/") }

func webhook(name string) notify.Receiver {
	return notify.Receiver{Name: name, Webhook: &notify.Webhook{URL: address(name)}}
}

// behind is a rule with no delays of its own.
func behind(when ...string) alert.Rule {
	return alert.Rule{Name: "Behind", When: when, KeepFiringFor: new(time.Duration)}
}

// inWorld runs a test with the default options, the given rules and a webhook named ops.
func inWorld(t *testing.T, rules []alert.Rule, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{Cluster: lagtest.New(), t: t, dir: t.TempDir()}
		w.Now, w.orders = time.Now(), w.Topic("orders", 3)
		w.config = Config{Options: route.DefaultOptions(), Receivers: notify.Receivers{webhook("ops")}, Clusters: []string{w.Name}, ExternalURL: "http://lagwatch/"}
		w.config.Rules = rules
		w.start()
		defer func() { w.stop() }()
		test(w)
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *world) start() {
	log := zerolog.New(zerolog.SyncWriter(&w.logs))
	st, err := statefile.Open(w.dir, log)
	must(w.t, err)
	w.state, err = state.New(st)
	must(w.t, err)
	w.config.Transport = cmp.Or[http.RoundTripper](w.transport, w)
	w.config.Recent = recent.New(w.state)
	w.config.Recent.Configure(w.config.Clusters)
	engine, err := New(w.config, st, log)
	must(w.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { engine.Run(ctx) })
	w.Cluster.Incidents = func() health.Incidents { return engine.Incidents(w.Name) }
	w.Engine, w.stop = engine, func() {
		cancel()
		running.Wait()
		must(w.t, st.Close())
	}
	synctest.Wait()
}

func (w *world) stateFile() []byte {
	synctest.Wait()
	content, err := os.ReadFile(filepath.Join(w.dir, store.FileName))
	must(w.t, err)
	return content
}

// crash starts again from the file as it is now, whatever a clean stop would add.
func (w *world) crash() {
	content := w.stateFile()
	w.stop()
	must(w.t, os.WriteFile(filepath.Join(w.dir, store.FileName), content, 0o600))
	w.Restart()
	w.start()
}

func (w *world) reload() {
	w.t.Helper()
	must(w.t, w.Configure(w.config))
	synctest.Wait()
}

func (w *world) receivers(receivers ...notify.Receiver) {
	w.config.Receivers = receivers
	w.reload()
}

// wait lets time pass with no poll.
func (w *world) wait(span time.Duration) {
	time.Sleep(span)
	synctest.Wait()
	w.Now = time.Now()
}

// poll waits one interval, calls the given functions and polls.
func (w *world) poll(before ...func()) *health.Report {
	w.wait(w.Options.PollInterval)
	for _, f := range before {
		f()
	}
	w.Judge().Logs().FollowTopics(w.FollowedTopics(w.Name))
	report := w.PollNow()
	w.state.Save(report)
	if w.recordsLag {
		w.config.Recent.Record(report)
	}
	w.Observe(report)
	synctest.Wait()
	return report
}

func (w *world) run(span time.Duration, each ...func()) {
	for end := time.Now().Add(span); time.Now().Before(end); {
		w.poll(each...)
	}
}

// healthy returns a group that has been seen running and caught up on orders.
func (w *world) healthy(name string) *lagtest.Group {
	group := w.Group(name).Join(w.orders).CatchUp(w.orders)
	w.run(time.Minute)
	return group
}

func (w *world) produce() { w.orders.Produce(0, 100) }

func (w *world) answer(respond func(*http.Request) int) {
	w.postsMu.Lock()
	defer w.postsMu.Unlock()
	w.respond = respond
}

func (w *world) RoundTrip(request *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(request.Body)
	w.postsMu.Lock()
	respond := w.respond
	w.postsMu.Unlock()
	p := post{request.URL.Host, request.Header.Get("webhook-id"), time.Now(), http.StatusOK, body}
	if respond != nil {
		p.status = respond(request)
	}
	w.postsMu.Lock()
	defer w.postsMu.Unlock()
	w.posts = append(w.posts, p)
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: p.status, Body: http.NoBody}, nil
}

// accepted returns the posts that a receiver took.
func (w *world) accepted(receiver string) []post {
	w.postsMu.Lock()
	defer w.postsMu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.posts), func(p post) bool { return p.receiver != receiver || p.status != http.StatusOK })
}

func (w *world) alertsIn(p post) []heardAlert {
	var payload struct{ Alerts []heardAlert }
	must(w.t, json.Unmarshal(p.body, &payload))
	return payload.Alerts
}

// last returns the first alert of the last message to ops.
func (w *world) last() heardAlert {
	posts := w.accepted("ops")
	return w.alertsIn(posts[len(posts)-1])[0]
}

// ended returns the annotations of each rule's last resolve to ops.
func (w *world) ended() map[string]map[string]string {
	notes := map[string]map[string]string{}
	for _, p := range w.accepted("ops") {
		for _, a := range w.alertsIn(p) {
			if a.Status == "resolved" {
				notes[a.Labels["alertname"]] = a.Annotations
			}
		}
	}
	return notes
}

// heard has a line for each message to a webhook, such as "warning Behind +billing -audit".
func (w *world) heard(receiver string) []string {
	var lines []string
	for _, p := range w.accepted(receiver) {
		alerts := w.alertsIn(p)
		words := []string{alerts[0].Labels["severity"], alerts[0].Labels["alertname"]}
		for _, a := range alerts {
			words = append(words, map[string]string{"firing": "+", "resolved": "-"}[a.Status]+a.Labels["consumergroup"])
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

// expect checks all that ops has heard.
func (w *world) expect(want ...string) {
	w.t.Helper()
	w.expectAt("ops", want...)
}

func (w *world) expectAt(receiver string, want ...string) {
	w.t.Helper()
	if got := w.heard(receiver); !slices.Equal(got, want) {
		w.t.Fatalf("%s heard\n  %s\nwant\n  %s", receiver, strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

// Alerts returns the pending and firing alerts, most severe first.
func (e *Engine) Alerts() []route.View {
	alerts, _ := e.Find(func(*notify.Identity, alert.State) bool { return true }, 0, math.MaxInt)
	return alerts
}

// expectAlerts checks the engine's list, with lines such as "firing warning Behind billing".
func (w *world) expectAlerts(want ...string) {
	w.t.Helper()
	var got []string
	for _, a := range w.Alerts() {
		got = append(got, strings.TrimSpace(fmt.Sprint(a.State, " ", a.Severity, " ", a.Name, " ", a.Group)))
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("the alerts are %q, want %q", got, want)
	}
}

func (w *world) contains(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.t.Errorf("%q is not in %q", part, text)
		}
	}
}
