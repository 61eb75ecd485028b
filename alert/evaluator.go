package alert

import (
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// Evaluator applies rules to reports. It is not safe for concurrent use.
type Evaluator struct {
	incidents *Incidents
	recentLag RecentLag
	rules     *RuleSet
	clusters  map[string]*cluster
	polled    []string // the names of the clusters that are polled
	changes   []Change // of the step under way
}

// RecentLag returns the points of a group on a topic up to a report, oldest first. An incident's curve starts from them.
type RecentLag func(report *health.Report, group, topic string) []Point

// Change is something that happened to a stage, and may change what a receiver is owed.
type Change struct {
	Stage *Stage
	Kind  ChangeKind
}

// ChangeKind says what happened.
type ChangeKind int

// The kinds of change.
const (
	Raised  ChangeKind = iota // It is pending.
	Dropped                   // It stopped holding while it was pending.
	Fired
	Updated // It lapsed, held again or was renewed, or its incident's cause, dormancy or need of reminders changed.
	Ended
)

// cluster is what the rules remember of one cluster.
type cluster struct {
	Checkpoint
	report    *health.Report // the last; nil before the first
	urgency   Urgency        // of saving the checkpoint after that report
	selection selection
	history   *ClusterHistory
	ownership *ownership // nil before the first report
}

// Checkpoint is how far the rules have got on a cluster. Save it no earlier than
// the incidents. Its JSON is part of the state file's format.
type Checkpoint struct {
	Cluster    string    `json:"cluster"`
	LossesSeen time.Time `json:"at"` // the newest loss that they have been applied to
	// Clock is for how long the cluster has been watched. Stopwatches run on it.
	Clock time.Duration `json:"clock,omitzero"`
	// PolledAt is the time of the last report. After a restart it is where the time that was not watched begins.
	PolledAt time.Time `json:"polled_at,omitzero"`
	// ReadAt is the time of the last report that read the cluster, and Gaps are the latest times in which none did.
	ReadAt time.Time         `json:"read_at,omitzero"`
	Gaps   logs.ChangeEvents `json:"gaps,omitempty"`
}

// Urgency says how soon a checkpoint must be saved.
type Urgency int

// The urgencies, from the least.
const (
	WithNextWrite Urgency = iota // A kill would only make a gap look a few minutes longer.
	AtOnce
)

// NewEvaluator carries on from what was stored. Configure must follow.
func NewEvaluator(incidents *Incidents, checkpoints []Checkpoint, histories []*ClusterHistory, recentLag RecentLag) *Evaluator {
	e := &Evaluator{incidents: incidents, recentLag: recentLag, clusters: map[string]*cluster{}}
	for _, checkpoint := range checkpoints {
		e.cluster(checkpoint.Cluster).Checkpoint = checkpoint
	}
	for _, history := range histories {
		e.cluster(history.Cluster).history = history
	}
	return e
}

func (e *Evaluator) cluster(name string) *cluster {
	if e.clusters[name] == nil {
		e.clusters[name] = &cluster{Checkpoint: Checkpoint{Cluster: name}}
	}
	return e.clusters[name]
}

// Report returns a cluster's last report, or nil.
func (e *Evaluator) Report(cluster string) *health.Report { return e.cluster(cluster).report }

// Checkpoint returns a cluster's checkpoint, and how soon it must be saved.
func (e *Evaluator) Checkpoint(cluster string) (Checkpoint, Urgency) {
	c := e.cluster(cluster)
	return c.Checkpoint, c.urgency
}

// Alerted returns the subjects of a cluster on which a built-in stage above info fires.
func (e *Evaluator) Alerted(cluster string) health.Incidents {
	alerted := health.Incidents{}
	for s := range e.incidents.Alerting() {
		if s.incident.Cluster == cluster && s.State() == Firing && s.IsBuiltInStage() && s.Severity > notify.Info {
			alerted[s.incident.inCluster()] = true
		}
	}
	return alerted
}

// target finds a subject in the last report.
func (c *cluster) target(s Subject) (t target, found bool) {
	t = target{report: c.report, lossesSeen: c.LossesSeen}
	if c.report == nil || s.Topic == "" {
		return t, c.report != nil
	}
	if s.PerTopic {
		t.traffic = c.report.TrafficOf(s.Topic)
		return t, t.traffic != nil
	}
	if group := c.report.Group(s.Group); group != nil {
		t.c = group.Topic(s.Topic)
	}
	return t, t.c != nil
}

// note records a change, and that the stage's incident needs saving.
func (e *Evaluator) note(s *Stage, kind ChangeKind) {
	e.changes = append(e.changes, Change{s, kind})
	e.incidents.Touch(s.incident)
}

func (e *Evaluator) takeChanges() []Change {
	changes := e.changes
	e.changes = nil
	return changes
}
