package engine

import (
	"github.com/prometheus/client_golang/prometheus"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/collector/health"
)

// snapshot has what polls, scrapes and every page ask for. It is replaced, never changed.
type snapshot struct {
	alerts    map[alertKind]int
	alerted   map[string]health.Incidents // by cluster
	receivers []alert.ReceiverStatus
	silences  int
}

type alertKind struct {
	name     string
	severity notify.Severity
	state    alert.State
}

func (e *Engine) takeSnapshot() {
	next := *e.snapshot.Load()
	next.receivers, next.silences = e.router.Statuses(), e.router.ActiveSilences()
	if e.recount {
		next.alerts, next.alerted, e.recount = e.countAlerts(), map[string]health.Incidents{}, false
		for _, name := range e.clusters {
			next.alerted[name] = e.evaluator.Alerted(name)
		}
	}
	e.snapshot.Store(&next)
}

func (e *Engine) countAlerts() map[alertKind]int {
	counts := map[alertKind]int{}
	for name, severity := range e.rules.Severities() {
		counts[alertKind{name, severity, alert.Pending}] = 0
		counts[alertKind{name, severity, alert.Firing}] = 0
	}
	for s := range e.incidents.Alerting() {
		counts[alertKind{s.Name, s.Severity, s.State()}]++
	}
	return counts
}

// Collectors returns the engine's own metrics, to be registered once.
func (e *Engine) Collectors() []prometheus.Collector {
	return []prometheus.Collector{&metrics{
		engine: e,
		alerts: prometheus.NewDesc("lagwatch_alerts", "Alerts by rule, severity and state (pending or firing).",
			[]string{"alertname", "severity", "state"}, nil),
		silences: prometheus.NewDesc("lagwatch_silences", "Silences that are active.", nil, nil),
		notifications: prometheus.NewDesc("lagwatch_notifications_total",
			"Messages that were sent, refused by the receiver or dropped unsent, and attempts that failed and are tried again.",
			[]string{"receiver", "result"}, nil),
		outbox: prometheus.NewDesc("lagwatch_outbox_messages", "Messages waiting to be delivered.", []string{"receiver"}, nil),
	}}
}

type metrics struct {
	engine                                  *Engine
	alerts, silences, notifications, outbox *prometheus.Desc
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{m.alerts, m.silences, m.notifications, m.outbox} {
		out <- desc
	}
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	counted := m.engine.snapshot.Load()
	for key, n := range counted.alerts {
		out <- prometheus.MustNewConstMetric(m.alerts, prometheus.GaugeValue, float64(n), key.name, key.severity.String(), string(key.state))
	}
	out <- prometheus.MustNewConstMetric(m.silences, prometheus.GaugeValue, float64(counted.silences))
	for _, r := range counted.receivers {
		out <- prometheus.MustNewConstMetric(m.outbox, prometheus.GaugeValue, float64(r.Queued), r.Name)
		for result, n := range map[string]uint64{"sent": r.Sent, "failed": r.Failed, "refused": r.Refused, "dropped": r.Dropped} {
			out <- prometheus.MustNewConstMetric(m.notifications, prometheus.CounterValue, float64(n), r.Name, result)
		}
	}
}
