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
	"lagwatch/app/statefile"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/collector/recording"
	clusterstate "lagwatch/collector/state"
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
	state      *clusterstate.Store
	judge      *health.Judge
	engine     *engine.Engine
	stopEngine func()
	report     *health.Report
	recorder   *recording.Recorder // nil unless the world is recorded
	track      *recording.Track

	started, sizedAt time.Time
	sizes            map[*partition]logs.Log
}

func startDaemon(t *testing.T, w *world, dir string, hook *receiver) *daemon {
	d := &daemon{t: t, w: w, dir: dir, epoch: hook.epoch, started: time.Now(), sizes: map[*partition]logs.Log{}}
	var err error
	d.store, err = statefile.Open(dir, zerolog.Nop())
	d.must(err)
	if w.recordIn != "" {
		d.recorder = recording.Start(w.recordIn, recording.Options{MaxSize: 1 << 30}, zerolog.Nop())
	}
	d.track = d.recorder.NewTrack(cluster, d.started)
	options := logs.Options{PollInterval: pollInterval, StallWindow: stallWindow, TrendWindow: trendWindow}
	d.state, err = clusterstate.New(d.store)
	d.must(err)
	memory, err := d.state.Memory(cluster)
	d.must(err)
	d.judge = health.NewJudge(cluster, options, memory)
	teams := make(route.Teams, len(w.teams))
	for i, name := range w.teams {
		teams[i].Name, teams[i].Groups = name, setting.MustPatterns(name+"-.*")
	}
	d.judge.SetTeams(teams.Owners())

	webhook := notify.Receiver{Name: "ops", Webhook: &notify.Webhook{URL: setting.InlineSecret("http://ops/")}}
	d.engine, err = engine.New(engine.Config{
		Options: route.DefaultOptions(), Receivers: notify.Receivers{webhook}, Clusters: []string{cluster},
		ExternalURL: "http://lagwatch/", Transport: hook, Teams: teams,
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
	d.recorder.Close()
	d.must(d.store.Close())
	if killed {
		d.must(os.WriteFile(path, before, 0o600))
	}
}

func (d *daemon) poll() {
	sample := d.sample()
	d.track.Begin(sample, pollInterval)
	d.judge.Observe(sample)
	d.answerProbes()
	d.report = d.judge.Report(d.engine.Incidents(cluster))
	d.track.End(d.report.Dates)
	d.state.Save(d.report)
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

func (d *daemon) sample() *logs.Sample {
	s := &logs.Sample{Time: time.Now(), Uptime: time.Since(d.started), GroupsListed: true, Probing: true, OffsetsRetention: logs.Some(week)}
	s.Tails = d.readTails()
	for id := range max(brokers, d.w.brokers) {
		s.Brokers = append(s.Brokers, logs.Broker{ID: id, Address: "broker:9092"})
	}
	if s.Time.Sub(d.sizedAt) >= refreshInterval {
		d.sizedAt = s.Time
	}
	s.Topics = make([]logs.Topic, len(d.w.topics))
	for i, t := range d.w.topics {
		s.Topics[i] = d.sampleTopic(i, t)
	}
	listed := d.w.listGroups()
	s.Groups = make([]logs.GroupSample, len(listed))
	for i, g := range listed {
		s.Groups[i] = sampleGroup(g)
	}
	return s
}

var replicas = [brokers][]int32{{0, 1, 2}, {1, 2, 0}, {2, 0, 1}}

func (d *daemon) sampleTopic(index int, t *topic) logs.Topic {
	sampled := logs.Topic{Name: t.name, ID: logs.TopicID{1, byte(index)}, Partitions: make([]logs.Log, len(t.partitions)), Retention: logs.Retention{
		Known: true,
		Time:  logs.Maybe[time.Duration]{Value: t.retention, Known: t.retention > 0},
		Bytes: logs.Maybe[int64]{Value: t.retentionBytes, Known: t.retentionBytes > 0},
	}}
	refresh := d.sizedAt.Equal(time.Now())
	for i, p := range t.partitions {
		if refresh {
			d.sizes[p] = logs.Log{Size: logs.Some(p.size()), SizedOffsets: p.end - p.start, SizedEnd: p.end}
		}
		log := d.sizes[p]
		log.Replicas = replicas[(index+i)%brokers]
		if p.replicas != nil {
			log.Replicas = p.replicas
		}
		log.Leader, log.ISR = log.Replicas[0], log.Replicas
		log.Start, log.End = logs.Some(p.start), logs.Some(p.end)
		if p.hasCommit() {
			log.Stable = logs.Some(p.stable())
		}
		sampled.Partitions[i] = log
	}
	return sampled
}

func sampleGroup(g listedGroup) logs.GroupSample {
	s := logs.GroupSample{
		Name: g.id, Protocol: logs.Classic, State: g.state, Standalone: g.standalone,
		Fetched: true, Described: true, Subscribed: g.subscribed,
	}
	if g.kip848 {
		s.Protocol, s.Epoch = logs.Consumer, g.epoch
	}
	for _, m := range g.members {
		s.Members = append(s.Members, logs.Member{ID: m.id, ClientID: m.clientID, Host: m.host})
	}
	for _, t := range g.topics {
		commits := make([]logs.Commit, len(t.commits))
		for i, c := range t.commits {
			commits[i] = logs.Commit{Partition: int32(c.partition), Owner: int32(c.owner), Offset: c.offset}
		}
		s.Topics = append(s.Topics, logs.TopicCommits{Topic: t.name, Commits: commits, Unsubscribed: t.unsubscribed})
	}
	return s
}

func (d *daemon) answerProbes() {
	room := map[int32]int{}
	for id := range max(brokers, d.w.brokers) {
		room[id] = probesPerPoll
	}
	for round := d.judge.Logs().Probes(room); len(round) > 0; round = d.judge.Logs().Probes(room) {
		for _, probe := range round {
			p := d.w.topic(probe.Topic).partitions[probe.Partition]
			offset, at := p.offsetForTime(time.UnixMilli(probe.Timestamp).Sub(d.epoch))
			if probe.Timestamp == logs.LatestStamp {
				offset, at = p.offsetOfMaxTimestamp()
			}
			answer := logs.ProbeAnswer{Topic: probe.Topic, Partition: probe.Partition, Asked: probe.Timestamp, Offset: logs.NoMatch, Timestamp: -1}
			if offset != none {
				answer.Offset, answer.Timestamp = offset, d.epoch.Add(at).UnixMilli()
			}
			d.judge.Logs().Answer(probe, answer.Offset, answer.Timestamp)
			d.track.Answer(answer)
		}
	}
}

// readTails answers the last report's questions as a read_committed Fetch would.
func (d *daemon) readTails() map[logs.TailQuestion]logs.TailAnswer {
	if d.report == nil {
		return nil
	}
	answers := map[logs.TailQuestion]logs.TailAnswer{}
	for _, q := range d.report.TailQuestions {
		switch p := d.w.topic(q.Topic).partitions[q.Partition]; {
		case !*mayRead:
			answers[q] = logs.TailAnswer{Outcome: logs.TailForbidden}
		case q.From >= p.start:
			first, _ := p.firstRecord(q.From, q.To)
			if first == none {
				first = q.To
			}
			answers[q] = logs.TailAnswer{Outcome: logs.TailRead, FirstRecord: first}
		}
	}
	return answers
}

func (d *daemon) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}
