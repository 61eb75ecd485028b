package lag

import (
	"slices"
	"strings"
	"time"
)

// Options tune a Tracker.
type Options struct {
	PollInterval time.Duration `koanf:"poll_interval"`
	StallWindow  time.Duration `koanf:"stall_window"`
	TrendWindow  time.Duration `koanf:"trend_window"`
	Shard        Shard         `koanf:"shard"`
}

const (
	// goneAfter is how many polls in a row must lack something before it is gone.
	// Brokers skip a group, without an error, while its coordinator moves.
	goneAfter = 3
	// vanishedFor is how long groups that all went missing at once are waited for.
	vanishedFor = 24 * time.Hour
)

// Tracker follows one cluster from poll to poll. It is not safe for concurrent use.
type Tracker struct {
	cluster string
	options Options
	topics  map[string]*topicHistory
	groups  []*groupHistory // sorted by name

	polls          int
	listings       int // complete ones in a row
	settled        bool
	vanishedAt     instant
	arrivalsPerLog int

	// The poll under way.
	sample        *Sample
	now, previous instant
	step          time.Duration         // the time since the last poll that counts as watched
	seeking       []*consumptionHistory // those with a row that is sought
	events        []Event
	records       []Record
}

// NewTracker starts from the records of an earlier run, if any.
func NewTracker(cluster string, options Options, records []Record) *Tracker {
	t := &Tracker{cluster: cluster, options: options, topics: map[string]*topicHistory{}, arrivalsPerLog: maxArrivalsPerLog}
	for _, record := range records {
		t.groups = append(t.groups, restoreGroup(record))
		t.vanishedAt = max(t.vanishedAt, record.VanishedAt)
	}
	slices.SortFunc(t.groups, func(a, b *groupHistory) int { return strings.Compare(a.name, b.name) })
	return t
}

// Configure changes the options between polls, and forgets the groups that are no longer watched.
func (t *Tracker) Configure(options Options, watches func(group string) bool) {
	t.options, t.listings = options, 0
	t.groups = slices.DeleteFunc(t.groups, func(g *groupHistory) bool {
		if !watches(g.name) {
			t.records = append(t.records, Record{Group: g.name, Gone: true})
			return true
		}
		return false
	})
}

// AnyGroup returns the name of a group that is not gone, or "".
func (t *Tracker) AnyGroup() string {
	if len(t.groups) == 0 {
		return ""
	}
	return t.groups[0].name
}

// Observe takes in a poll.
func (t *Tracker) Observe(sample *Sample) {
	t.sample, t.previous, t.now = sample, t.now, instantOf(sample.Time)
	// Time during which we were paused is not held against a consumer.
	t.step = min(t.now.since(t.previous), 2*t.options.PollInterval)
	t.polls++
	t.observeTopics()
	t.observeListing()
	t.groups = pairUp(t.groups, sample.Groups,
		func(g *groupHistory) string { return g.name },
		func(s *GroupSample) string { return s.Name },
		t.observeGroup)
	t.orderSearches()
}

func (t *Tracker) observeTopics() {
	for name, history := range t.topics {
		history.current = nil
		if t.sample.Err == nil {
			if history.missed++; history.missed > goneAfter {
				delete(t.topics, name)
			}
		}
	}
	for i := range t.sample.Topics {
		topic := &t.sample.Topics[i]
		history := t.topics[topic.Name]
		if history == nil {
			history = &topicHistory{}
			t.topics[topic.Name] = history
		}
		history.observe(topic, t)
	}
}

// observeListing notices every group going missing at once. Kafka refuses to
// delete a group that has members, but it hides those we may no longer describe.
func (t *Tracker) observeListing() {
	switch {
	case len(t.sample.Groups)+t.sample.GroupsLeftOut > 0:
		t.vanishedAt = never
	case t.vanishedAt != never:
		if t.now.since(t.vanishedAt) > vanishedFor && !t.sample.GroupsHidden {
			t.vanishedAt = never
		}
	case t.sample.GroupsHidden && len(t.groups) > 0, t.sample.GroupsListed && slices.ContainsFunc(t.groups, (*groupHistory).wasConsuming):
		t.vanishedAt = t.now
	}
	if t.listings++; !t.sample.GroupsListed || t.vanishedAt != never {
		t.listings = 0
	}
	t.settled = t.settled || t.listings >= goneAfter
}

// observeGroup returns the group's history, or nil once it is gone. Either argument may be nil.
func (t *Tracker) observeGroup(g *groupHistory, sample *GroupSample) *groupHistory {
	if g == nil {
		g = newGroup(sample.Name, t)
	}
	if t.sample.OffsetsRetention.Known {
		g.expiry.limit = t.sample.OffsetsRetention
	}
	if g.missed++; sample != nil || t.listings == 0 {
		g.missed = 0
	}
	if g.missed < goneAfter {
		if g.observe(sample, t); sample != nil {
			sample.Topics = nil // the rows have it all, and this is when memory peaks
		}
		return g
	}
	for _, c := range g.topics {
		g.noteExpiry(c, t)
	}
	t.records = append(t.records, Record{Group: g.name, Gone: true})
	return nil
}

// pairUp walks two lists sorted by name, and calls visit with each name's history
// and sample, one of which may be nil. It returns the histories that visit returned.
func pairUp[H, S any](histories []*H, samples []S, historyName func(*H) string, sampleName func(*S) string, visit func(*H, *S) *H) []*H {
	kept := make([]*H, 0, max(len(histories), len(samples)))
	for len(histories) > 0 || len(samples) > 0 {
		order := len(samples) - len(histories) // right when either is empty
		if len(histories) > 0 && len(samples) > 0 {
			order = strings.Compare(historyName(histories[0]), sampleName(&samples[0]))
		}
		var history *H
		var sample *S
		if order <= 0 {
			history, histories = histories[0], histories[1:]
		}
		if order >= 0 {
			sample, samples = &samples[0], samples[1:]
		}
		if history = visit(history, sample); history != nil {
			kept = append(kept, history)
		}
	}
	return kept
}

// Report ends the poll that Observe began.
func (t *Tracker) Report() *Report {
	t.endSearches()
	sample := t.sample
	report := &Report{
		Cluster: t.cluster, Time: sample.Time, Shard: t.options.Shard,
		Err: sample.Err, Problems: sample.Problems, Vanished: t.vanishedAt != never, Settled: t.settled,
		Brokers: sample.Brokers, Topics: sample.Topics, Groups: make([]Group, len(t.groups)),
	}
	for i, g := range t.groups {
		g.report(&report.Groups[i], t)
	}
	for i := range report.Topics {
		for j := range report.Topics[i].Partitions {
			if !report.Topics[i].Partitions[j].read() {
				report.UnknownPartitions++
			}
		}
	}
	t.trimLogs()
	report.Events, report.Records = t.events, t.records
	t.sample, t.events, t.records = nil, nil, nil
	return report
}

func (t *Tracker) trimLogs() {
	withArrivals := 0
	for _, topic := range t.topics {
		for i := range topic.logs {
			log := &topic.logs[i]
			if log.endPoll(); len(log.arrivals.list) >= minArrivalsPerLog/2 {
				withArrivals++
			}
		}
	}
	t.arrivalsPerLog = min(max(arrivalBudget/max(1, withArrivals), minArrivalsPerLog), maxArrivalsPerLog)
}
