package replay

import (
	"math"
	"time"

	"lagwatch/app/config"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/collector/recording"
)

// cluster stands in for a collector: it gives a judge the recorded answers in place of Kafka's.
type cluster struct {
	config  *config.Config
	follows func(topic string) bool
	judge   *health.Judge
	memory  *memory

	// These are of the last poll.
	id        string
	interval  time.Duration
	run       int64
	questions []logs.TailQuestion

	polledAt time.Duration // how much of the recording had been watched at its last poll
	wasRead  bool          // Some poll has read the cluster.
	tails    tails
}

func (c *cluster) judgePoll(poll *recording.Poll, open health.Incidents) *health.Report {
	sample := poll.Sample
	options := c.config.Collector.Options
	options.PollInterval = poll.Interval
	switch isAnother := c.id != "" && sample.ClusterID != "" && sample.ClusterID != c.id; {
	case c.judge == nil, isAnother:
		c.memory, c.tails, open = newMemory(), tails{}, nil
		c.startJudge(poll.Cluster, options)
	case poll.Run != c.run:
		c.startJudge(poll.Cluster, options)
	case poll.Interval != c.interval:
		c.judge.Configure(options, func(string) bool { return true })
	}
	c.interval, c.run = poll.Interval, poll.Run
	if sample.ClusterID != "" {
		c.id = sample.ClusterID
	}

	sample.Tails = c.tails.answer(c.questions, sample.Tails)
	c.judge.Observe(sample)
	c.answerProbes(poll)
	if !c.wasRead { // Later dates restate what this judge has been told itself.
		for _, date := range poll.Dates {
			c.judge.Logs().Learn(date)
		}
		c.wasRead = sample.Err == nil
	}
	report := c.judge.Report(open)
	c.memory.save(&report.Memory)
	c.questions, report.Memory = report.TailQuestions, health.Memory{}
	return report
}

func (c *cluster) startJudge(name string, options logs.Options) {
	c.judge, c.questions = health.NewJudge(name, options, c.memory.load()), nil
	c.judge.SetTeams(c.config.Owners())
	c.judge.Logs().FollowTopics(c.follows)
}

// answerProbes answers the probes that the daemon asked too. Its other answers are still facts about
// the logs, and often date what this judge would have asked in another way.
func (c *cluster) answerProbes(poll *recording.Poll) {
	if len(poll.Answers) == 0 {
		return
	}
	type question struct {
		topic     string
		partition int32
		timestamp int64
	}
	unused := make(map[question]logs.ProbeAnswer, len(poll.Answers))
	for _, a := range poll.Answers {
		unused[question{a.Topic, a.Partition, a.Asked}] = a
	}
	tracker, room := c.judge.Logs(), map[int32]int{}
	for _, broker := range poll.Sample.Brokers {
		room[broker.ID] = math.MaxInt32
	}
	for round := tracker.Probes(room); len(round) > 0; round = tracker.Probes(room) {
		for _, probe := range round {
			asked := question{probe.Topic, probe.Partition, probe.Timestamp}
			if a, found := unused[asked]; found {
				tracker.Answer(probe, a.Offset, a.Timestamp)
				delete(unused, asked)
			}
		}
	}
	for _, a := range poll.Answers {
		if _, isUnused := unused[question{a.Topic, a.Partition, a.Asked}]; isUnused {
			tracker.Learn(a)
		}
	}
}

// tails remembers what fetches have shown, since a judge with other settings asks the same questions at other times.
type tails struct {
	read    map[logs.TailQuestion]logs.TailAnswer
	refused map[string]logs.TailAnswer // by topic
}

// maxTails bounds the tails that are remembered. They are of use for minutes, so all are then forgotten.
const maxTails = 100_000

// answer takes in a poll's recorded answers, and then answers each of the questions that it can.
func (t *tails) answer(questions []logs.TailQuestion, recorded map[logs.TailQuestion]logs.TailAnswer) map[logs.TailQuestion]logs.TailAnswer {
	if t.read == nil || len(t.read) > maxTails {
		*t = tails{read: map[logs.TailQuestion]logs.TailAnswer{}, refused: map[string]logs.TailAnswer{}}
	}
	for question, answer := range recorded {
		switch answer.Outcome {
		case logs.TailRead:
			t.read[question] = answer
			delete(t.refused, question.Topic)
		case logs.TailForbidden, logs.TailsOff:
			t.refused[question.Topic] = answer
		default:
		}
	}
	answers := make(map[logs.TailQuestion]logs.TailAnswer, len(questions))
	for _, question := range questions {
		if answer, wasRead := t.read[question]; wasRead {
			answers[question] = answer
		} else if answer, wasRefused := t.refused[question.Topic]; wasRefused {
			answers[question] = answer
		}
	}
	return answers
}
