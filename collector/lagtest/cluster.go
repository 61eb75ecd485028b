// Package lagtest is a scripted cluster. It gives real health.Reports with no Kafka
// and no waiting, and knows the truth that they should show.
//
//	cluster := lagtest.New()
//	orders := cluster.Topic("orders", 3)
//	billing := cluster.Group("billing").Join(orders).CatchUp(orders)
//	orders.Produce(0, 500)
//	report := cluster.Poll()
package lagtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

const brokers = 3

// Cluster is the script's state. Change it between polls.
type Cluster struct {
	Name    string       // set before the first poll
	Options logs.Options // set before the first poll, or a Restart
	Now     time.Time

	Topics map[string]*Topic // delete an entry to delete the topic
	Groups map[string]*Group

	Down             error // makes polls fail
	GroupsHidden     bool  // the right to describe them is withdrawn
	OffsetsRetention logs.Maybe[time.Duration]
	ProbeBudget      int           // per broker and poll
	BeforeKafka3     bool          // a probe for LatestStamp acts as one for 0
	MayRead          bool          // Read is granted on every topic, so tails are fetched.
	PollTakes        time.Duration // how long each poll is busy
	Probes           int           // how many have been answered

	// Incidents gives the judge those that are open. It may be nil.
	Incidents func() health.Incidents

	judge                      *health.Judge
	teams                      *health.Teams
	connect                    *logs.Connect
	started                    time.Time
	clockError                 time.Duration
	topicRecords, groupRecords map[string][]byte
	staged                     health.Memory
	deferred                   health.LostTotals
	questions                  []logs.TailQuestion
	clock                      time.Duration
	created                    byte
}

// New returns an empty cluster with the default options.
func New() *Cluster {
	return &Cluster{
		Name:    "default",
		Options: logs.Options{PollInterval: 15 * time.Second, StallWindow: 10 * time.Minute, TrendWindow: 10 * time.Minute},
		Now:     time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC),
		Topics:  map[string]*Topic{}, Groups: map[string]*Group{},

		OffsetsRetention: logs.Some(7 * 24 * time.Hour),
		ProbeBudget:      1 << 30,
		topicRecords:     map[string][]byte{}, groupRecords: map[string][]byte{},
	}
}

// SetTeams replaces the teams, as a reload does.
func (c *Cluster) SetTeams(teams ...health.Team) {
	if c.teams = health.NewTeams(teams); c.judge != nil {
		c.judge.SetTeams(c.teams)
	}
}

// SetDelays gives the main file those delays. Call it after SetTeams.
func (c *Cluster) SetDelays(delays ...health.Delay) {
	c.teams = c.teams.WithDelays(delays)
	c.Judge().SetTeams(c.teams)
}

// Advance moves the clock without polling.
func (c *Cluster) Advance(d time.Duration) { c.Now = c.Now.Add(d) }

// StepClock sets lagwatch's wall clock ahead, or back. Time itself, and Kafka's clock, carry on.
func (c *Cluster) StepClock(d time.Duration) { c.clockError += d }

// Poll moves the clock by one interval and polls.
func (c *Cluster) Poll() *health.Report {
	c.Advance(c.Options.PollInterval)
	return c.PollNow()
}

// Run polls for d and returns the last report. Before each poll it calls the given functions.
func (c *Cluster) Run(d time.Duration, each ...func()) *health.Report {
	var report *health.Report
	for end := c.Now.Add(d); c.Now.Before(end); {
		for _, f := range each {
			f()
		}
		report = c.Poll()
	}
	return report
}

// PollNow polls without moving the clock.
func (c *Cluster) PollNow() *health.Report {
	c.Judge().Observe(c.Sample())
	c.answerProbes()
	return c.EndPoll()
}

// EndPoll ends a poll that the judge has observed, and keeps what a restart needs.
func (c *Cluster) EndPoll() *health.Report {
	var open health.Incidents
	if c.Incidents != nil {
		open = c.Incidents()
	}
	c.flush()
	report := c.judge.Report(open)
	c.staged, c.questions = report.Memory, report.TailQuestions
	return report
}

// flush stores what the last poll gave.
func (c *Cluster) flush() {
	for _, record := range c.staged.Topics {
		keep(c.topicRecords, record.Topic, record, record.Gone)
	}
	for _, record := range c.staged.Groups {
		keep(c.groupRecords, record.Group, record, record.Gone)
	}
	if c.staged.Deferred != nil {
		c.deferred = c.staged.Deferred
	}
	c.clock, c.staged = cmp.Or(c.staged.Clock, c.clock), health.Memory{}
}

func keep(stored map[string][]byte, key string, record any, gone bool) {
	if stored[key] = must(json.Marshal(record)); gone {
		delete(stored, key)
	}
}

func load[T any](stored map[string][]byte) (records []T) {
	for _, encoded := range stored {
		var record T
		records = append(records, *must(&record, json.Unmarshal(encoded, &record)))
	}
	return records
}

// Judge returns the judge that polls go to.
func (c *Cluster) Judge() *health.Judge {
	if c.judge == nil {
		c.Restart()
	}
	return c.judge
}

// Restart replaces the judge with one that has only the stored records.
func (c *Cluster) Restart() {
	c.flush()
	c.Resume(health.Memory{Clock: c.clock, Deferred: c.deferred, Groups: load[health.Record](c.groupRecords), Topics: load[logs.Record](c.topicRecords)})
}

// Kill is a Restart that loses what the last poll gave, as if it had not reached the disk.
func (c *Cluster) Kill() {
	c.staged = health.Memory{}
	c.Restart()
}

// Resume starts again from what a state file holds.
func (c *Cluster) Resume(memory health.Memory) {
	c.judge, c.started, c.questions = health.NewJudge(c.Name, c.Options, memory), c.Now, nil
	c.judge.SetTeams(c.teams)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Sample returns what a poll would read now.
func (c *Cluster) Sample() *logs.Sample {
	c.Judge()
	wall, uptime := c.Now.Add(c.clockError), c.Now.Sub(c.started)
	if c.Down != nil {
		return &logs.Sample{Time: wall, Uptime: uptime, Busy: c.PollTakes, Err: c.Down}
	}
	sample := &logs.Sample{Time: wall, Uptime: uptime, Busy: c.PollTakes, Tails: c.readTails(), GroupsListed: true, GroupsHidden: c.GroupsHidden, Probing: c.ProbeBudget > 0, OffsetsRetention: c.OffsetsRetention}
	sample.Connect = c.connect
	for id := range int32(brokers) {
		sample.Brokers = append(sample.Brokers, logs.Broker{ID: id, Address: fmt.Sprintf("kafka-%d:9092", id)})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Topics)) {
		sample.Topics = append(sample.Topics, c.Topics[name].sample())
	}
	for _, name := range slices.Sorted(maps.Keys(c.Groups)) {
		switch group := c.Groups[name]; {
		case c.GroupsHidden:
		case group.Unlisted:
			sample.GroupsListed = false
			sample.Problems = []string{"A broker did not list its groups."}
		case !c.Options.Shard.Owns(name):
			sample.LeftOut = append(sample.LeftOut, name)
		default:
			sample.Groups = append(sample.Groups, group.sample())
		}
	}
	return sample
}

func (c *Cluster) answerProbes() {
	room := map[int32]int{}
	for id := range int32(brokers) {
		room[id] = c.ProbeBudget
	}
	for round := c.judge.Logs().Probes(room); len(round) > 0; round = c.judge.Logs().Probes(room) {
		for _, probe := range round {
			asked := probe.Timestamp
			if c.BeforeKafka3 {
				asked = max(0, asked)
			}
			offset, stamp := c.Topics[probe.Topic].Partitions[probe.Partition].find(asked)
			c.judge.Logs().Answer(probe, offset, stamp)
			c.Probes++
		}
	}
}

func (c *Cluster) readTails() map[logs.TailQuestion]logs.TailAnswer {
	answers := map[logs.TailQuestion]logs.TailAnswer{}
	for _, q := range c.questions {
		switch topic := c.Topics[q.Topic]; {
		case !c.MayRead:
			answers[q] = logs.TailAnswer{Outcome: logs.TailForbidden}
		case topic != nil && int(q.Partition) < len(topic.Partitions) && q.From >= topic.Partitions[q.Partition].Start:
			answers[q] = logs.TailAnswer{Outcome: logs.TailRead, FirstRecord: topic.Partitions[q.Partition].firstRecord(q.From, q.To)}
		}
	}
	return answers
}
