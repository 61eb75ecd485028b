package health

import (
	"time"

	"lagwatch/collector/health/tail"
	"lagwatch/collector/logs"
)

// maxTailQuestions bounds those of one poll. The rest are asked once these are settled.
const maxTailQuestions = 1000

// tailAccess is the last that Kafka said when asked for one of a topic's tails.
type tailAccess struct {
	outcome logs.TailOutcome
	at      time.Duration // a watched time
}

// fetchedTail is the answer to a window's question.
type fetchedTail struct{ firstRecord, to int64 }

// noteTailAccess remembers the topics whose tails cannot be read, so that they are asked for only now and then.
func (j *Judge) noteTailAccess() {
	for question, answer := range j.sample.Tails {
		put(&j.tailAccess, question.Topic, tailAccess{answer.Outcome, j.now.Watched})
	}
	for topic := range j.tailAccess {
		if j.logs.Topic(topic) == nil {
			delete(j.tailAccess, topic)
		}
	}
}

func (j *Judge) mayAskForTail(topic string) bool {
	last := j.tailAccess[topic]
	refused := last.outcome == logs.TailForbidden || last.outcome == logs.TailsOff
	return !refused || j.now.ago(last.at) >= j.options.StallWindow/2
}

// question returns what a Fetch should look at, if one could still change what the tail is taken for.
func (w *Window) question(topic string, log *logs.LogHistory, habit tail.Habit) (logs.TailQuestion, bool) {
	from, to, open := w.Tail.Question(&tail.Facts{Commit: w.Commit, Uncommitted: w.Uncommitted, Log: log, Habit: habit})
	return logs.TailQuestion{Topic: topic, Partition: w.Partition, From: from, To: to}, open
}

// askAboutTails asks about the idle partitions whose verdict will soon depend on what their last offsets are.
func (c *consumptionState) askAboutTails(out *Consumption, all partitions, g *groupState, j *Judge) {
	out.TailAccess, c.askedForTails = j.tailAccess[c.Topic].outcome, false
	if g.Activity != Active || g.protocol == logs.Share || !j.mayAskForTail(c.Topic) {
		return
	}
	for _, e := range all {
		if !e.tailDecidesSoon() || len(j.questions) >= maxTailQuestions {
			continue
		}
		log := c.topic.Log(e.Partition)
		if question, open := e.window.question(c.Topic, log, c.Habit); open && !log.Grew() {
			j.questions, c.askedForTails = append(j.questions, question), true
		}
	}
}

// tailDecidesSoon reports whether the commit has stood for a while, or retention may take the offsets before we can ask again.
func (e *Evidence) tailDecidesSoon() bool {
	guessed := e.window.Tail.Markers > 0 || e.window.Tail.Unsure > 0
	stands := e.Stood >= e.limits.Deploy() || guessed && e.Unmoved() >= e.limits.Deploy()
	return stands || e.Used.Value > NearLoss && !e.window.Moved()
}

// fetchedTail returns the answer to the question that a window has, if this poll brought one.
func (j *Judge) fetchedTail(topic string, w *Window, r *Reading) *fetchedTail {
	question, open := w.question(topic, r.Log, r.Habit)
	if answer := j.sample.Tails[question]; open && answer.Outcome == logs.TailRead {
		return &fetchedTail{answer.FirstRecord, question.To}
	}
	return nil
}
