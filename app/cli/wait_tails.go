package cli

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/collector/logs"
)

const (
	// shortTail is the most offsets that are worth a fetch at once. Markers seldom come to more.
	shortTail = 20
	// commitPause is how long a commit must rest before a longer remainder is fetched, so that a consumer
	// that is working through a backlog causes no fetch. It is twice the default of auto.commit.interval.ms.
	commitPause = 10 * time.Second
	// longestWork is the default of max.poll.interval.ms. A consumer that spends longer
	// on the records of one poll is put out of its group, so it is not simply still working.
	longestWork = 5 * time.Minute
)

// waitedTail is what is known of the offsets from a group's place to the end that it must pass.
type waitedTail struct {
	from      int64
	toLogEnd  int64 // This counts the offsets from there to the log's present end.
	fetchable bool  // The offsets all exist, and none is in an open transaction.
	answer    logs.Maybe[logs.TailAnswer]
}

// moveTo keeps an answer for as long as the place lies in the offsets that it showed to hold no record.
func (t *waitedTail) moveTo(place, end int64, log *logs.Log) {
	stillAnswered := t.wasRead() && t.from <= place && place <= t.answer.Value.FirstRecord
	if place != t.from && !stillAnswered {
		t.answer = logs.Maybe[logs.TailAnswer]{}
	}
	exists := log.Start.Value <= place && place < end && end <= log.End.Value
	inOpenTxn := log.Stable.Known && log.Stable.Value < end
	t.from = place
	t.toLogEnd = log.End.Value - place
	t.fetchable = exists && !inOpenTxn
}

func (t *waitedTail) is(outcome logs.TailOutcome) bool {
	return t.answer.Known && t.answer.Value.Outcome == outcome
}

func (t *waitedTail) wasRead() bool     { return t.is(logs.TailRead) }
func (t *waitedTail) fetchFailed() bool { return t.is(logs.TailNotRead) }
func (t *waitedTail) mayNotFetch() bool { return t.is(logs.TailForbidden) || t.is(logs.TailsOff) }

func (t *waitedTail) holdsNoRecord(end int64) bool {
	return t.wasRead() && t.answer.Value.FirstRecord >= end
}

func (p waitedPartition) question() logs.TailQuestion {
	return logs.TailQuestion{Topic: p.topic, Partition: p.partition, From: p.tail.from, To: p.end.Value}
}

// needsTail is also true after a refusal, which costs no request, so that a new grant is noticed.
func (t *partitionTarget) needsTail() bool {
	isShort := t.state == shortOfEnd || t.state == noCommit
	worthFetching := t.left <= shortTail || t.rested >= commitPause
	return isShort && worthFetching && t.tail.fetchable && !t.tail.wasRead()
}

// tailQuestions puts the shortest first, since they cost least and are the likeliest to hold no record.
func (w *waitTargets) tailQuestions() (questions []logs.TailQuestion) {
	for p := range w.partitions() {
		if p.needsTail() {
			questions = append(questions, p.question())
		}
	}
	slices.SortStableFunc(questions, func(a, b logs.TailQuestion) int { return cmp.Compare(a.To-a.From, b.To-b.From) })
	return questions
}

// takeTails passes the partitions on which only markers and aborted records are left.
func (w *waitTargets) takeTails(answers map[logs.TailQuestion]logs.TailAnswer) {
	for p := range w.partitions() {
		answer, asked := answers[p.question()]
		if !asked {
			continue
		}
		p.tail.answer = logs.Some(answer)
		if p.tail.holdsNoRecord(p.end.Value) {
			p.pass()
		}
	}
}

// inDoubt reports whether all that is still waited for could be markers and aborted records, which may not be fetched.
func (t waitSummary) inDoubt() bool {
	for _, p := range t.waiting {
		atRest := p.state == shortOfEnd && p.rested > 0
		if !atRest || !p.tail.fetchable || !p.tail.mayNotFetch() {
			return false
		}
	}
	return len(t.waiting) > 0 && len(t.missing) == 0
}

// shortestRest needs a partition that is waited for.
func (t waitSummary) shortestRest() time.Duration {
	return slices.MinFunc(t.waiting, func(a, b waitedPartition) int { return cmp.Compare(a.rested, b.rested) }).rested
}

// shouldGiveUp reports whether more time is unlikely to remove a doubt. A group that has yet to
// start gets the whole timeout. So does a long remainder, which a sink may commit only once an hour.
func (w *waitTargets) shouldGiveUp(t waitSummary) bool {
	if !w.running || !t.inDoubt() {
		return false
	}
	anyLong := slices.ContainsFunc(t.waiting, func(p waitedPartition) bool { return p.tail.toLogEnd > shortTail })
	return !anyLong && t.shortestRest() >= longestWork
}

// tailsAreOff is for a wait that is in doubt.
func (t waitSummary) tailsAreOff() bool { return t.waiting[0].tail.is(logs.TailsOff) }
