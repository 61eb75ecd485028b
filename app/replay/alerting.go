package replay

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/app/config"
	"lagwatch/collector/health"
	"lagwatch/internal/setting"
)

// StandIn names the receiver that a configuration with no top-level one is given. It takes every severity.
const StandIn = "(any)"

// alerting stands in for the engine: it has no store and no network, and its clock jumps to whatever is due next.
type alerting struct {
	rules     *alert.RuleSet
	routes    route.Config
	incidents *alert.Incidents
	evaluator *alert.Evaluator
	router    *route.Router
	self      alert.Self

	clusters []string
	now      time.Time
	outboxes []*outbox
	sent     []Message
}

type outbox struct {
	*route.Outbox
	// restates says that its receiver is told of each alert again every minute, only to keep it alive.
	restates bool
	wakeAt   time.Time // zero unless it will be owed something by then
}

func newAlerting(cfg *config.Config) (a *alerting, err error) {
	a = &alerting{routes: route.Config{Options: cfg.Alerting, Receivers: cfg.Receivers, Teams: cfg.Teams}, self: alert.Self{Shard: cfg.Collector.Shard}}
	if len(cfg.Receivers) == 0 {
		a.routes.Receivers = notify.Receivers{{Name: StandIn, Webhook: &notify.Webhook{URL: setting.InlineSecret("https://replay.invalid/")}}}
	}
	if a.rules, err = a.routes.Compile(a.routes.Receivers, a.routes.Teams); err != nil {
		return nil, fmt.Errorf("alerting.%w", err)
	}
	a.incidents = alert.NewIncidents()
	a.evaluator = alert.NewEvaluator(a.incidents, nil, nil, func(*health.Report, string, string) []alert.Point { return nil })
	return a, nil
}

func (a *alerting) receivers() notify.Receivers { return a.routes.Teams.Receivers(a.routes.Receivers) }

// addCluster applies the rules to one more cluster. The first cluster also starts the router.
func (a *alerting) addCluster(name string, now time.Time) {
	if a.router == nil {
		a.start(now)
	}
	a.clusters = append(a.clusters, name)
	a.router.Note(a.evaluator.Configure(a.rules, a.clusters, now), now)
}

func (a *alerting) removeCluster(name string, now time.Time) {
	a.clusters = slices.DeleteFunc(slices.Clone(a.clusters), func(other string) bool { return other == name })
	a.router.Note(a.evaluator.Configure(a.rules, a.clusters, now), now)
}

func (a *alerting) start(now time.Time) {
	a.now, a.router = now, route.New(a.incidents, nil, nil, a.evaluator.Describe, now)
	a.router.Configure(a.routes, now)
	restates := map[string]bool{}
	for _, r := range a.receivers() {
		restates[r.Name] = r.Traits().Leases
	}
	for o := range a.router.Outboxes() {
		a.outboxes = append(a.outboxes, &outbox{Outbox: o, restates: restates[o.Receiver]})
	}
	slices.SortFunc(a.outboxes, func(x, y *outbox) int { return cmp.Compare(x.Receiver, y.Receiver) })
}

// observe applies the rules to a report.
func (a *alerting) observe(report *health.Report) {
	a.now = report.Time
	a.router.Tick(a.now)
	if report.Err != nil || report.Vanished {
		a.router.NoteUnreadable(report.Cluster)
	}
	a.router.Note(a.evaluator.Step(report), a.now)
	a.router.Note(a.evaluator.StepTroubles(&a.self, a.now), a.now)
	a.sendUntil(a.now)
}

// sendUntil sends each message at the time at which it falls due, up to a limit.
func (a *alerting) sendUntil(limit time.Time) {
	for a.router != nil {
		next := a.router.Tick(a.now)
		for _, o := range a.outboxes {
			a.sendOwed(o)
			if next.IsZero() || !o.wakeAt.IsZero() && o.wakeAt.Before(next) {
				next = o.wakeAt
			}
		}
		a.forgetSettled()
		if !next.After(a.now) || next.After(limit) {
			return
		}
		a.now = next
	}
}

func (a *alerting) sendOwed(o *outbox) {
	isDue := !o.wakeAt.IsZero() && !o.wakeAt.After(a.now)
	if !o.TakeOutdated() && !isDue {
		return
	}
	for {
		var batch *route.Batch
		if batch, o.wakeAt = a.router.Owed(o.Outbox, a.now); batch == nil {
			return
		}
		a.router.Begin(o.Outbox, batch, a.now)
		message := a.router.Compose(o.Outbox, batch)
		a.router.Finish(o.Outbox, batch, notify.Outcome{Result: notify.Delivered}, a.now)
		if isNews := !message.Repeat || !o.restates; isNews && o.Position == 0 { // Each address of a receiver gets the same.
			a.sent = appendRows(a.sent, message, a.now)
		}
	}
}

// forgetSettled does what saving does in the engine.
func (a *alerting) forgetSettled() {
	for _, i := range a.incidents.TakeUnsaved() {
		if i.IsEmpty() || route.IsSettled(i) {
			a.incidents.Remove(i)
		}
	}
	a.router.TakeChanges()
}

func (a *alerting) takeSent() []Message {
	sent := a.sent
	a.sent = nil
	return sent
}
