package logs

import "time"

// Options are the periods by which topics and groups are measured.
type Options struct {
	PollInterval time.Duration `koanf:"poll_interval"`
	StallWindow  time.Duration `koanf:"stall_window"`
	TrendWindow  time.Duration `koanf:"trend_window"`
	Shard        Shard         `koanf:"shard"`
}

// GoneAfter is how many polls in a row must lack something before it is gone.
// Brokers skip a group, without an error, while its coordinator moves.
const GoneAfter = 3

// Moment is the time of a poll. It starts from the wall clock and then follows the monotonic one.
type Moment struct {
	Now, Previous Instant // Previous is Never in the first poll of a run.
	// Skew is how far the wall clock, and so a record's timestamp, has been set ahead since the run began.
	Skew Instant
}

// Wall returns the time on the wall clock.
func (m Moment) Wall() Instant { return m.Now + m.Skew }

// Tracker follows one cluster's topics from poll to poll. A poll is Observe, any
// rounds of Probes and Answer, EndSearches, Report and EndPoll. It is not safe for concurrent use.
type Tracker struct {
	Moment
	options Options
	topics  map[string]*TopicHistory

	restored    map[string]Record // of topics that this run has yet to see
	storeBudget int               // bytes of topic records

	follows  func(topic string) bool // nil for none
	followed int                     // how many topics were followed at the last poll

	polls, readPolls   int
	started, firstPoll Instant
	arrivalsPerLog     int
	queueLengths       map[queueKey]int // at the last poll, so that a queue of a million need not grow step by step

	// The poll under way.
	sample   *Sample
	searches []*openSearches
	queues   map[queueKey]*queue
	checks   []Probe         // of a topic's newest timestamp
	dating   []*TopicHistory // those with an open search for their newest record
	records  []Record
}

// NewTracker starts from the records of an earlier run, if any.
func NewTracker(options Options, records []Record) *Tracker {
	t := &Tracker{options: options, topics: map[string]*TopicHistory{}, restored: map[string]Record{}, arrivalsPerLog: maxArrivalsPerLog}
	for _, record := range records {
		t.restored[record.Topic] = record
	}
	return t
}

// Configure changes the options between polls.
func (t *Tracker) Configure(options Options) { t.options = options }

// Topic returns the history of the named topic, or nil if the cluster has none.
func (t *Tracker) Topic(name string) *TopicHistory { return t.topics[name] }

// Epoch returns the leader epoch in which a log was last known. If the log has another
// now, the next Sample should say where that one ended.
func (t *Tracker) Epoch(topic string, id TopicID, partition int32) Maybe[int32] {
	if h := t.topics[topic]; h != nil {
		log := h.Log(partition)
		return Maybe[int32]{log.epoch.Value, h.ID == id && log.epoch.Known}
	}
	if record := t.restored[topic]; record.TopicID == id && int(partition) < len(record.Epochs) {
		return Maybe[int32]{record.Epochs[partition], record.Epochs[partition] != noEpoch}
	}
	return Maybe[int32]{}
}

// Observe takes in a poll.
func (t *Tracker) Observe(sample *Sample) {
	t.sample = sample
	t.tick()
	t.forgetMissingTopics()
	for i := range sample.Topics {
		t.observeTopic(&sample.Topics[i])
	}
}

// clockNoise is the most, in milliseconds, that the two clocks differ by without one having been set.
const clockNoise = 1000

func (t *Tracker) tick() {
	wall := InstantOf(t.sample.Time)
	if t.polls == 0 {
		t.started, t.firstPoll = wall.Add(-t.sample.Uptime), wall
	}
	t.Previous, t.Now = t.Now, t.started.Add(t.sample.Uptime)
	if step := wall - t.Wall(); max(step, -step) > clockNoise {
		t.Skew += step
		for _, topic := range t.topics { // Their records hold times on the wall clock.
			topic.changed = topic.changed || topic.storedAt != 0
		}
	}
	t.polls++
	if t.sample.Err == nil {
		t.readPolls++
	}
}

func (t *Tracker) forgetMissingTopics() {
	for name, history := range t.topics {
		history.Current = nil
		if t.sample.Err == nil {
			history.missed++
		}
		if history.missed <= GoneAfter {
			continue
		}
		delete(t.topics, name)
		if history.storedAt != 0 {
			t.records = append(t.records, Record{Topic: name, Gone: true})
		}
	}
}

func (t *Tracker) observeTopic(topic *Topic) {
	history := t.topics[topic.Name]
	if history == nil {
		history = &TopicHistory{tracker: t, firstSeen: t.Now, lastRead: t.Now}
		t.topics[topic.Name] = history
		t.follow(topic.Name, history)
	}
	history.observe(topic, t)
	if record, ok := t.restored[topic.Name]; ok {
		delete(t.restored, topic.Name)
		history.restore(record, t)
	}
	if history.followed {
		history.observeNewest(t)
	}
	history.noteTruncations(t)
	history.readAt = t.Now
	topic.FirstSeen, topic.Changes, topic.UnreadFor = history.firstSeen, history.changes, t.Now.Since(history.lastRead)
}

// Report returns what the poll has shown of the topics. Call it after EndSearches.
func (t *Tracker) Report() *Report {
	sample := t.sample
	report := &Report{
		ClusterID: sample.ClusterID, Time: sample.Time, Shard: t.options.Shard,
		Err: sample.Err, Problems: sample.Problems,
		Brokers: sample.Brokers, Topics: sample.Topics, Traffic: t.reportTraffic(),
	}
	for i := range report.Topics {
		topic := &report.Topics[i]
		topic.OldTimestamps = t.topics[topic.Name].timestamps.old(t)
		for j := range topic.Partitions {
			if !topic.Partitions[j].IsRead() {
				report.UnknownPartitions++
			}
		}
	}
	return report
}

// EndPoll drops what no reader needs, and returns the records that have changed.
func (t *Tracker) EndPoll() []Record {
	withArrivals := 0
	for _, topic := range t.topics {
		for i := range topic.logs {
			log := &topic.logs[i]
			log.endPoll()
			if len(log.arrivals.list) >= minArrivalsPerLog/2 {
				withArrivals++
			}
		}
	}
	t.arrivalsPerLog = min(max(arrivalBudget/max(1, withArrivals), minArrivalsPerLog), maxArrivalsPerLog)
	t.storeTopics()
	for _, topic := range t.topics {
		if len(topic.readers) > 0 {
			topic.lastRead = t.Now
		}
		clear(topic.readers)
		topic.restored, topic.readers = nil, topic.readers[:0]
	}
	records := t.records
	t.sample, t.checks, t.dating, t.records = nil, nil, nil, nil
	return records
}

// Held returns how many arrivals and answers to probes the tracker holds.
func (t *Tracker) Held() (arrivals, points int) {
	for _, topic := range t.topics {
		for i := range topic.logs {
			arrivals += len(topic.logs[i].arrivals.list)
			points += len(topic.logs[i].points)
		}
	}
	return arrivals, points
}
