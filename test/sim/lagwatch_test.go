package sim

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/alert/engine"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/lag"
	"lagwatch/internal/setting"
	"lagwatch/internal/store"
)

const (
	cluster       = "sim"
	brokers       = 3
	probesPerPoll = 375 // for each broker: 100 a second for a quarter of the interval
)

// daemon is one run of lagwatch with the default settings. It stands in for the collector's Kafka requests.
type daemon struct {
	t     *testing.T
	w     *world
	dir   string
	epoch time.Time

	store      *store.Store
	tracker    *lag.Tracker
	judge      *health.Judge
	engine     *engine.Engine
	stopEngine func()
	report     *health.Report

	started, sizedAt time.Time
	sizes            map[*partition]lag.Log
}

func startDaemon(t *testing.T, w *world, dir string, hook *receiver) *daemon {
	d := &daemon{t: t, w: w, dir: dir, epoch: hook.epoch, started: time.Now(), sizes: map[*partition]lag.Log{}}
	var err error
	d.store, err = store.Open(dir, zerolog.Nop())
	d.must(err)
	records, err := d.store.Records(cluster)
	d.must(err)
	options := lag.Options{PollInterval: pollInterval, StallWindow: stallWindow, TrendWindow: trendWindow}
	d.tracker = lag.NewTracker(cluster, options, records)
	memory, err := d.store.Memory(cluster)
	d.must(err)
	d.judge = health.NewJudge(options, memory)

	webhook := notify.Receiver{Name: "ops", Webhook: &notify.Webhook{URL: setting.InlineSecret("http://ops/")}}
	d.engine, err = engine.New(engine.Config{
		Options: route.DefaultOptions(), Receivers: notify.Receivers{webhook}, Clusters: []string{cluster},
		ExternalURL: "http://lagwatch/", Transport: hook,
	}, d.store, zerolog.Nop())
	d.must(err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { d.engine.Run(ctx) })
	d.stopEngine = func() {
		cancel()
		running.Wait()
	}
	return d
}

// stop ends the run. If it is killed, the state file gets nothing that a clean stop would add.
func (d *daemon) stop(killed bool) {
	synctest.Wait()
	path := filepath.Join(d.dir, store.FileName)
	before, err := os.ReadFile(path)
	d.must(err)
	d.stopEngine()
	d.must(d.store.Close())
	if killed {
		d.must(os.WriteFile(path, before, 0o600))
	}
}

func (d *daemon) poll() {
	d.tracker.Observe(d.sample())
	d.answerProbes()
	d.report = d.judge.Judge(d.tracker.Report(), d.engine.Incidents(cluster))
	d.store.Save(d.report)
	d.engine.Observe(d.report)
	synctest.Wait()
}

func (d *daemon) status(group, topic string) string {
	if g := d.report.Group(group); g != nil && g.Topic(topic) != nil {
		return g.Topic(topic).Status.String()
	}
	return "absent"
}

// membersNeeded is the figure that an autoscaler reads.
func (d *daemon) membersNeeded(group string) (needed int, known bool) {
	if g := d.report.Group(group); g != nil {
		return g.MembersNeeded().Value, g.MembersNeeded().Known
	}
	return 0, false
}

// evidence is for the trace only.
func (d *daemon) evidence(group, topic string) string {
	if g := d.report.Group(group); g != nil && g.Topic(topic) != nil {
		return "allowance " + short(g.Topic(topic).Allowance) + " | " + wording.Evidence(g.Topic(topic))
	}
	return ""
}

// incidentOpen reports whether lagwatch itself lists an open incident.
func (d *daemon) incidentOpen(group, topic string) bool {
	return d.engine.Incidents(cluster)[health.Subject{Group: group, Topic: topic}]
}

func (d *daemon) sample() *lag.Sample {
	s := &lag.Sample{Time: time.Now(), Uptime: time.Since(d.started), GroupsListed: true, Probing: true, OffsetsRetention: lag.Some(week)}
	for id := range max(brokers, d.w.brokers) {
		s.Brokers = append(s.Brokers, lag.Broker{ID: id, Address: "broker:9092"})
	}
	if s.Time.Sub(d.sizedAt) >= refreshInterval {
		d.sizedAt = s.Time
	}
	s.Topics = make([]lag.Topic, len(d.w.topics))
	for i, t := range d.w.topics {
		s.Topics[i] = d.sampleTopic(i, t)
	}
	listed := d.w.listGroups()
	s.Groups = make([]lag.GroupSample, len(listed))
	for i, g := range listed {
		s.Groups[i] = sampleGroup(g)
	}
	return s
}

var replicas = [brokers][]int32{{0, 1, 2}, {1, 2, 0}, {2, 0, 1}}

func (d *daemon) sampleTopic(index int, t *topic) lag.Topic {
	sampled := lag.Topic{Name: t.name, ID: lag.TopicID{1, byte(index)}, Partitions: make([]lag.Log, len(t.partitions)), Retention: lag.Retention{
		Known: true,
		Time:  lag.Maybe[time.Duration]{Value: t.retention, Known: t.retention > 0},
		Bytes: lag.Maybe[int64]{Value: t.retentionBytes, Known: t.retentionBytes > 0},
	}}
	refresh := d.sizedAt.Equal(time.Now())
	for i, p := range t.partitions {
		if refresh {
			d.sizes[p] = lag.Log{Size: lag.Some(p.size()), SizedOffsets: p.end - p.start, SizedEnd: p.end}
		}
		log := d.sizes[p]
		log.Replicas = replicas[(index+i)%brokers]
		if p.replicas != nil {
			log.Replicas = p.replicas
		}
		log.Leader, log.ISR = log.Replicas[0], log.Replicas
		log.Start, log.End = lag.Some(p.start), lag.Some(p.end)
		if p.hasCommit() {
			log.Stable = lag.Some(p.stable())
		}
		sampled.Partitions[i] = log
	}
	return sampled
}

func sampleGroup(g listedGroup) lag.GroupSample {
	s := lag.GroupSample{
		Name: g.id, Protocol: lag.Classic, State: g.state, Standalone: g.standalone,
		Fetched: true, Described: true, Subscribed: g.subscribed,
	}
	if g.kip848 {
		s.Protocol, s.Epoch = lag.Consumer, g.epoch
	}
	for _, m := range g.members {
		s.Members = append(s.Members, lag.Member{ID: m.id, ClientID: m.clientID, Host: m.host})
	}
	for _, t := range g.topics {
		commits := make([]lag.Commit, len(t.commits))
		for i, c := range t.commits {
			commits[i] = lag.Commit{Partition: int32(c.partition), Owner: int32(c.owner), Offset: c.offset}
		}
		s.Topics = append(s.Topics, lag.TopicCommits{Topic: t.name, Commits: commits})
	}
	return s
}

func (d *daemon) answerProbes() {
	room := map[int32]int{}
	for id := range max(brokers, d.w.brokers) {
		room[id] = probesPerPoll
	}
	for round := d.tracker.Probes(room); len(round) > 0; round = d.tracker.Probes(room) {
		for _, probe := range round {
			p := d.w.topic(probe.Topic).partitions[probe.Partition]
			offset, at := p.offsetForTime(time.UnixMilli(probe.Timestamp).Sub(d.epoch))
			if probe.Timestamp == lag.LatestStamp {
				offset, at = p.offsetOfMaxTimestamp()
			}
			if offset == none {
				d.tracker.Answer(probe, lag.NoMatch, -1)
			} else {
				d.tracker.Answer(probe, offset, d.epoch.Add(at).UnixMilli())
			}
		}
	}
}

func (d *daemon) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}
