package sim

import (
	"slices"
	"time"
)

// commitStyle is which offset a client commits.
type commitStyle uint8

const (
	position   commitStyle = iota // past markers and aborted records, as Java's auto-commit does
	nextRecord                    // the last record plus one, as Sarama does
	lastRecord                    // the last record itself
)

// client is a kind of consumer.
type client struct {
	name    string
	commits commitStyle

	assigns      bool // uses assign, so the group has no members
	scheduled    bool // joins once a period, reads to the end and leaves
	rotatesFiles bool // commits each partition a period after its file's first record
	purges       bool // calls DeleteRecords up to its commits
	inTurn       bool // drains one partition before it starts the next
	groupPerPod  bool // each deploy leaves its group behind and makes another

	// setUp sets a group's timing, and may give it a topic of its own.
	setUp func(*world, *group)
}

var (
	autoCommit = &client{name: "auto-commit", setUp: redeployed(tick)}
	perRecord  = &client{name: "per-record", commits: nextRecord, setUp: redeployed(tick)}
	offByOne   = &client{name: "off-by-one", commits: lastRecord, setUp: redeployed(tick)}

	streams = &client{name: "streams", purges: true, setUp: func(w *world, g *group) {
		redeployed(30*time.Second)(w, g)
		t := w.newTopic(pick(w, steady, daily), pick(w, 2, 4), 0)
		t.retention, t.transactional, t.transaction = 0, w.chance(0.5), tick
		if w.chance(0.5) {
			t.segmentTime, t.segmentBytes = week, t.retentionBytes
		} else {
			t.retentionBytes, t.window = 0, never
		}
		g.subscribe(t)
	}}

	shortCheckpoints = &client{name: "checkpoints, up to 3m", assigns: true, setUp: func(w *world, g *group) {
		g.commitEvery = w.between(30*time.Second, 3*time.Minute)
		g.period = g.commitEvery
	}}
	longCheckpoints = &client{name: "checkpoints, 6m to 40m", assigns: true, setUp: func(w *world, g *group) {
		g.commitEvery = w.between(6*time.Minute, 40*time.Minute)
		g.period = g.commitEvery
	}}

	batchJob = &client{name: "batch job", scheduled: true, setUp: func(w *world, g *group) {
		g.period = pick(w, 15*time.Minute, 30*time.Minute, time.Hour, time.Hour, 2*time.Hour)
		g.capacity = 8 + 20*w.Float64()
	}}

	fileSink = &client{name: "file sink", commits: nextRecord, rotatesFiles: true, setUp: func(w *world, g *group) {
		g.period = pick(w, 10*time.Minute, 15*time.Minute, 30*time.Minute, time.Hour)
		g.fillsFiles = w.chance(0.5)
	}}

	// longTransactions reads a topic whose producer commits at its checkpoints.
	longTransactions = &client{name: "behind long transactions", setUp: func(w *world, g *group) {
		g.period = w.between(6*time.Minute, 20*time.Minute)
		t := w.randomTopic(pick(w, steady, daily), windowPerPeriod*g.period)
		t.transactional, t.transaction, t.abortShare = true, g.period, 0
		g.subscribe(t)
	}}

	deploys = &client{name: "deploys with a gap", setUp: func(w *world, g *group) {
		g.restartEvery, g.restartTakes, g.restartAs = w.between(40*time.Minute, 3*time.Hour), w.between(time.Minute, 4*time.Minute), down
	}}
	crashes = &client{name: "crashes, yet keeps up", commits: nextRecord, setUp: func(w *world, g *group) {
		g.restartEvery, g.restartTakes, g.restartAs = w.between(4*time.Minute, 20*time.Minute), w.between(10*time.Second, time.Minute), down
	}}
	perPod = &client{name: "group per pod", groupPerPod: true, setUp: func(w *world, g *group) {
		g.restartEvery, g.restartTakes, g.restartAs = w.between(2*time.Hour, 5*time.Hour), w.between(tick, time.Minute), down
		g.size = 1
	}}

	// drainsInTurn takes 4 to 12 minutes over each partition's part of a burst.
	drainsInTurn = &client{name: "drains bursts in turn", inTurn: true, setUp: func(w *world, g *group) {
		t := w.newTopic(bursty, 3, week)
		t.gap = 3 * time.Hour
		g.subscribe(t)
		g.size, g.capacity = 1, 0.17+0.33*w.Float64()
	}}

	// backfill is a new group that reads a topic from the earliest offset, just after a retention check.
	backfill = &client{name: "new, from earliest", setUp: func(w *world, g *group) {
		g.subscribe(w.randomTopic(steady, time.Hour))
		g.created = w.between(w.installed+time.Hour, w.installed+6*time.Hour).Truncate(retentionCheck) + tick
		g.size, g.capacity = 8, 60+60*w.Float64()
	}}
)

// redeployed is a client that commits often and has a rolling restart now and then.
func redeployed(commitEvery time.Duration) func(*world, *group) {
	return func(w *world, g *group) {
		g.commitEvery = commitEvery
		g.restartEvery, g.restartTakes, g.restartAs = w.between(time.Hour, 8*time.Hour), w.between(tick, 45*time.Second), rebalancing
	}
}

// The kinds of client, repeated by how common they are.
var (
	promptClients  = []*client{autoCommit, autoCommit, perRecord, perRecord, offByOne}
	memberClients  = slices.Concat(promptClients, []*client{streams, fileSink})
	failingClients = slices.Concat(memberClients, []*client{shortCheckpoints, longCheckpoints, batchJob})
	healthyClients = slices.Concat(failingClients, []*client{
		longCheckpoints, batchJob, fileSink, longTransactions, deploys, crashes, perPod, drainsInTurn, backfill,
	})
)
