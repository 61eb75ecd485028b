package route

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/internal/setting"
)

// desk runs the rules and the router on a scripted cluster, with no store, no network and no goroutine.
//
// A group has a topic of its own. One whose name starts with "critical" has a critical
// rule, and any other a warning. The built-in rules are off, but for DataLost.
type desk struct {
	*Router
	t       *testing.T
	cluster *lagtest.Cluster
	config  Config
	rules   *alert.Evaluator
	now     time.Time
	pollAt  time.Time

	answer   func(*notify.Message) notify.Outcome // Delivered if nil
	attempts []tried
	inFlight map[*Outbox]flight
}

// tried is one attempt.
type tried struct {
	*notify.Message
	to     *Outbox
	at     time.Time
	result notify.Result
}

type flight struct {
	batch   *Batch
	outcome notify.Outcome
	endsAt  time.Time
}

// answerTimeout is how long an attempt takes that gets no answer.
const answerTimeout = 15 * time.Second

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func kinds() []string {
	return []string{"slack", "webhook", "alertmanager", "pagerduty", "teams", "discord", "email"}
}

// receiverOf returns one that is named after its kind, and takes every severity.
func receiverOf(kind string) notify.Receiver {
	r := notify.Receiver{Name: kind, MinSeverity: notify.Info}
	switch kind {
	case "slack":
		r.Slack = &notify.Slack{}
	case "webhook":
		r.Webhook = &notify.Webhook{}
	case "alertmanager":
		r.Alertmanager = &notify.Alertmanager{}
	case "pagerduty":
		r.PagerDuty = &notify.PagerDuty{}
	case "teams":
		r.Teams = &notify.Teams{}
	case "discord":
		r.Discord = &notify.Discord{}
	case "email":
		r.Email = &notify.Email{To: []string{"ops@example.com"}}
	}
	return r
}

func newDesk(t *testing.T, kinds ...string) *desk {
	d := &desk{t: t, cluster: lagtest.New(), config: Config{Options: DefaultOptions(), ExternalURL: "http://lagwatch"}}
	d.now, d.pollAt = d.cluster.Now, d.cluster.Now
	for _, kind := range kinds {
		d.config.Receivers = append(d.config.Receivers, receiverOf(kind))
	}
	noHold := new(time.Duration)
	d.config.Rules = []alert.Rule{
		{Name: "Behind", Groups: setting.MustPatterns("critical.*"), When: []string{"lag > 50"}, Severity: notify.Critical, KeepFiringFor: noHold},
		{Name: "Behind", Groups: setting.MustPatterns("[^cl].*"), When: []string{"lag > 50"}, KeepFiringFor: noHold},
		{Name: "DataLost", KeepFiringFor: noHold},
	}
	for _, name := range alert.Builtins()[1:] {
		d.config.Rules = append(d.config.Rules, alert.Rule{Name: name, Enabled: new(false)})
	}
	d.start(nil, nil, nil)
	return d
}

func forEachKind(t *testing.T, test func(d *desk, kind string)) {
	for _, kind := range kinds() {
		t.Run(kind, func(t *testing.T) { test(newDesk(t, kind), kind) })
	}
}

func (d *desk) start(stored []*alert.Incident, outboxes []*Outbox, checkpoints []alert.Checkpoint) {
	incidents := alert.NewIncidents(stored...)
	d.rules = alert.NewEvaluator(incidents, checkpoints, nil, func(*health.Report, string, string) []alert.Point { return nil })
	d.Router = New(incidents, outboxes, nil, d.rules.Describe, d.now)
	d.inFlight = map[*Outbox]flight{}
	d.reload()
}

func (d *desk) reload() {
	rules, err := d.config.Compile(d.config.Receivers, d.config.Teams)
	must(d.t, err)
	d.Configure(d.config, d.now)
	d.Note(d.rules.Configure(rules, []string{d.cluster.Name}, d.now), d.now)
}

// kill starts again, after a time, from the JSON of the state as it is now.
func (d *desk) kill(down time.Duration, meanwhile ...func()) {
	var state struct {
		Incidents  []*alert.Incident
		Outboxes   []*Outbox
		Checkpoint alert.Checkpoint
	}
	state.Incidents, state.Outboxes = slices.Collect(d.incidents.All()), slices.Collect(d.Outboxes())
	state.Checkpoint, _ = d.rules.Checkpoint(d.cluster.Name)
	stored, err := json.Marshal(state)
	must(d.t, err)
	state.Incidents, state.Outboxes = nil, nil
	must(d.t, json.Unmarshal(stored, &state))
	for _, change := range meanwhile {
		change()
	}
	d.now = d.now.Add(down)
	d.pollAt, d.cluster.Now = d.now.Add(time.Second), d.now
	d.cluster.Restart()
	d.start(state.Incidents, state.Outboxes, []alert.Checkpoint{state.Checkpoint})
}

// pass polls and delivers for a time.
func (d *desk) pass(span time.Duration) {
	for end := d.now.Add(span); ; {
		if !d.pollAt.After(d.now) {
			d.cluster.Now, d.pollAt = d.now, d.now.Add(d.cluster.Options.PollInterval)
			d.Note(d.rules.Step(d.cluster.PollNow()), d.now)
		}
		next := earliest(d.pollAt, d.Tick(d.now))
		for _, to := range d.config.Teams.Receivers(d.config.Receivers) {
			for _, outbox := range d.byReceiver[to.Name] {
				next = earliest(next, d.deliver(outbox))
			}
		}
		if next.After(end) {
			d.now, d.cluster.Now = end, end
			return
		}
		d.now = next
	}
}

// deliver does what a worker would do now, and returns when it would next do something.
func (d *desk) deliver(to *Outbox) time.Time {
	for {
		if f, isSending := d.inFlight[to]; isSending && f.endsAt.After(d.now) {
			return f.endsAt
		} else if isSending {
			d.Finish(to, f.batch, f.outcome, d.now)
			delete(d.inFlight, to)
		}
		batch, wakeAt := d.Owed(to, d.now)
		if batch == nil {
			return wakeAt
		}
		d.Begin(to, batch, d.now)
		m, f := d.Compose(to, batch), flight{batch: batch, endsAt: d.now}
		if d.answer != nil {
			f.outcome = d.answer(m)
		}
		if f.outcome.Result == notify.Unconfirmed {
			f.endsAt = d.now.Add(answerTimeout)
		}
		d.inFlight[to], d.attempts = f, append(d.attempts, tried{m, to, d.now, f.outcome.Result})
	}
}

// answerAll gives every message the same result.
func (d *desk) answerAll(result notify.Result) {
	d.answerIf(result, func(*notify.Message) bool { return true })
}

// answerIf gives some messages a result, and takes the others.
func (d *desk) answerIf(result notify.Result, applies func(*notify.Message) bool) {
	d.answer = func(m *notify.Message) notify.Outcome {
		if !applies(m) {
			return notify.Outcome{}
		}
		return notify.Outcome{Result: result, Reason: "no"}
	}
}

func about(group string) func(*notify.Message) bool {
	return func(m *notify.Message) bool {
		return m.Missed == 0 && slices.ContainsFunc(m.Alerts, func(a notify.Alert) bool { return a.Group == group })
	}
}

// watch has groups seen to run and keep up.
func (d *desk) watch(groups ...string) {
	for _, name := range groups {
		topic := d.cluster.Topic(name, 1)
		d.cluster.Group(name).Join(topic).CatchUp(topic)
	}
	d.pass(time.Minute)
}

// fallBehind makes the groups' rule hold from the next poll, and passes that poll.
func (d *desk) fallBehind(groups ...string) {
	for _, name := range groups {
		d.cluster.Topics[name].Produce(0, 100)
	}
	d.pass(d.pollAt.Sub(d.now))
}

// catchUp undoes fallBehind.
func (d *desk) catchUp(groups ...string) {
	for _, name := range groups {
		d.cluster.Group(name).CatchUp(d.cluster.Topics[name])
	}
	d.pass(d.pollAt.Sub(d.now))
}

// loseData takes a group whose name starts with "loser", which has no rule but DataLost.
func (d *desk) loseData(group string) {
	d.fallBehind(group)
	d.pass(3 * time.Minute)
	topic := d.cluster.Topics[group]
	topic.DeleteBefore(0, topic.Partitions[0].End-50)
	d.pass(time.Minute)
}

// accepted returns the messages that were taken, without Alertmanager's refreshes.
func (d *desk) accepted() []tried {
	return slices.DeleteFunc(slices.Clone(d.attempts), func(a tried) bool {
		return a.result != notify.Delivered || a.Repeat && a.to.traits.Leases
	})
}

// String is such as "+audit -billing", "reminder +audit" or "summary of 3".
func (a tried) String() string {
	if a.Missed > 0 {
		return fmt.Sprint("summary of ", a.Missed)
	}
	var words []string
	if a.Repeat {
		words = append(words, "reminder")
	}
	for _, each := range a.Alerts {
		words = append(words, map[bool]string{true: "+", false: "-"}[each.EndsAt.IsZero()]+each.Group)
	}
	return strings.Join(words, " ")
}

// expect checks all that has been accepted, and returns it.
func (d *desk) expect(want ...string) []tried {
	d.t.Helper()
	var got []string
	for _, a := range d.accepted() {
		got = append(got, a.String())
	}
	if !slices.Equal(got, want) {
		d.t.Fatalf("the receivers accepted %q, want %q", got, want)
	}
	return d.accepted()
}

func (d *desk) status() alert.ReceiverStatus { return d.Statuses()[0] }

// incident returns the latest of a group.
func (d *desk) incident(group string) *alert.Incident {
	all := d.incidents.Of(alert.Subject{Cluster: d.cluster.Name, Group: group, Topic: group})
	return all[len(all)-1]
}

// expectSettled checks that nothing is owed about any incident that has ended.
func (d *desk) expectSettled() {
	d.t.Helper()
	for i := range d.incidents.All() {
		if i.Ended != nil && !IsSettled(i) {
			d.t.Errorf("%s is still owed something about %s", d.status().Name, i.Group)
		}
	}
}
