package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

const (
	// WaitInterval is the least time between two polls of Wait.
	WaitInterval = time.Second

	logProgressEvery = 30 * time.Second // where a line cannot be redrawn
	namedPartitions  = 5
)

// waiter is one run of Wait.
type waiter struct {
	Console
	*waitTargets
	source *Source

	began, loggedAt time.Time
	readError       string // why the last poll read less than all
	warnedOfDoubt   bool
	// Progress is measured from the poll with the most left to read.
	most   int64
	mostAt time.Time
}

// Wait returns nil once the source's one group has passed the ends that its topics had at the start.
// It outlasts any fault of the cluster, but gives up if only a tail that it may not fetch could tell. A timeout of 0 is none.
func (c Console) Wait(ctx context.Context, source *Source, timeout time.Duration) error {
	w := &waiter{Console: c, waitTargets: newWaitTargets(source.query.Groups[0], source.query.Topics), source: source, began: time.Now()}
	limited := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	for limited.Err() == nil {
		began := time.Now()
		if err := w.poll(limited); err != nil {
			w.erase()
			return err
		}
		t := w.summary()
		if t.complete() {
			return w.succeed(t)
		}
		if w.shouldGiveUp(t) {
			w.erase()
			return w.failure(t, time.Since(w.began))
		}
		w.warnOfDoubt(t)
		w.show(t, time.Now())
		select { // a large cluster is read for at most half of the time
		case <-time.After(max(WaitInterval-time.Since(began), time.Since(began))):
		case <-limited.Done():
		}
	}
	w.erase()
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return w.failure(w.summary(), timeout)
}

// failure says why the wait ends without success.
func (w *waiter) failure(t waitSummary, after time.Duration) error {
	if t.inDoubt() {
		return errors.New(wording.MayHaveCaughtUp(w.group, after, w.remaining(t), t.tailsAreOff()))
	}
	return errors.New(wording.HasNotCaughtUp(w.group, after, w.remaining(t)))
}

// warnOfDoubt says once what would end the wait, well before it fails.
func (w *waiter) warnOfDoubt(t waitSummary) {
	if w.warnedOfDoubt || !t.inDoubt() || t.shortestRest() < commitPause {
		return
	}
	w.warnedOfDoubt = true
	w.erase()
	w.note("%s", wording.StillWaitingInDoubt(listPartitions(t.waiting), t.tailsAreOff()))
}

// poll fails only if the first reading shows that a named topic does not exist.
func (w *waiter) poll(ctx context.Context) error {
	report := w.source.snapshots(ctx, 0)[0]
	if ctx.Err() != nil {
		return nil //nolint:nilerr // the poll was cut short, and says nothing
	}
	w.noteReadError(report)
	if !w.read && w.readError == "" {
		if err := w.checkNames(ctx, report); err != nil {
			return err
		}
	}
	w.observe(report)
	if report.Err == nil {
		w.takeTails(w.source.collectors[0].ReadTails(ctx, w.tailQuestions()))
	}
	return nil
}

// checkNames only warns of a missing group, since the deploy that is waited for may create it.
func (w *waiter) checkNames(ctx context.Context, report *health.Report) error {
	reports, topics, group := []*health.Report{report}, w.source.query, w.source.query
	topics.Groups, group.Topics = nil, nil
	if _, messages := topics.findNames(ctx, reports); len(messages) > 0 {
		return asError(messages)
	}
	if _, messages := group.findNames(ctx, reports); len(messages) > 0 {
		w.note("Warning: %s. Waiting for it.", messages[0])
	}
	return nil
}

func (w *waiter) noteReadError(report *health.Report) {
	readError := ""
	switch {
	case report.Err != nil:
		readError = fmt.Sprintf("cannot read cluster %s: %s", report.Cluster, report.Err)
	case len(report.Problems) > 0:
		readError = report.Problems[0]
	}
	if readError != "" && w.readError == "" {
		w.erase()
		w.note("Warning: %s. Still waiting.", strings.TrimSuffix(readError, "."))
	}
	w.readError = readError
}

func (w *waiter) erase() {
	if w.LiveErr {
		fmt.Fprint(w.Err, eraseLine)
	}
}

func (w *waiter) show(t waitSummary, now time.Time) {
	if t.left > w.most {
		w.most, w.mostAt = t.left, now
	}
	switch {
	case w.LiveErr:
		fmt.Fprint(w.Err, eraseLine, w.progressLine(t, now))
	case now.Sub(w.loggedAt) >= logProgressEvery:
		w.loggedAt = now
		w.note("%s", w.progressLine(t, now))
	}
}

// progressLine holds no name, so that it fits in 80 columns.
func (w *waiter) progressLine(t waitSummary, now time.Time) string {
	const cells = 10
	if t.partitions == 0 {
		return "Waiting for the group's offsets... " + text.Span(now.Sub(w.began))
	}
	share := float64(w.most-t.left) / float64(max(1, w.most))
	filled := int(share * cells)
	line := fmt.Sprintf("[%s%s] %d%%  %s left on %s", strings.Repeat(fillRead, filled), strings.Repeat(fillUnread, cells-filled),
		int(share*100), text.Count(t.left), wording.Counted(len(t.waiting), "partition"))
	estimate := logs.TimeToCover(float64(t.left), float64(w.most-t.left)/max(now.Sub(w.mostAt), time.Millisecond).Seconds())
	switch {
	case w.readError != "":
		return line + ", not all readable"
	case slices.ContainsFunc(t.waiting, func(p waitedPartition) bool { return p.state == behindOpenTxn }):
		return line + ", transaction open"
	case estimate.Known:
		return line + ", about " + text.Span(max(estimate.Value, time.Second))
	}
	return line
}

func (w *waiter) succeed(t waitSummary) error {
	w.erase()
	if t.lostRecords > 0 {
		w.note("%s", wording.DeletedDuringWait(t.lostRecords))
	}
	_, err := fmt.Fprintln(w.Out, text.Line(wording.HasCaughtUp(w.group, t.partitions, len(w.waitTargets.topics), time.Since(w.began))))
	return err
}

// remaining says what is still waited for.
func (w *waiter) remaining(t waitSummary) string {
	var reasons []string
	if w.readError != "" {
		reasons = append(reasons, w.readError)
	}
	for _, topic := range t.missing {
		reasons = append(reasons, "topic "+text.Shell(topic)+" was not read")
	}
	switch {
	case len(t.waiting) > 0:
		reasons = append(reasons, listPartitions(t.waiting))
	case len(reasons) > 0:
	case w.read:
		reasons = append(reasons, "it has neither a commit nor a partition on any topic that it subscribes to")
	default:
		reasons = append(reasons, "Kafka did not answer")
	}
	return strings.Join(reasons, "; ")
}

// listPartitions names the partitions with the most left to read.
func listPartitions(all []waitedPartition) string {
	slices.SortStableFunc(all, func(a, b waitedPartition) int { return cmp.Compare(b.left, a.left) })
	var parts []string
	for _, p := range all[:min(len(all), namedPartitions)] {
		parts = append(parts, fmt.Sprintf("%s/%d %s", text.Shell(p.topic), p.partition, p.describe()))
	}
	if more := len(all) - len(parts); more > 0 {
		parts = append(parts, "and "+wording.Counted(more, "more partition"))
	}
	return strings.Join(parts, ", ")
}

func (t *partitionTarget) describe() string {
	left := "has " + text.Count(t.left) + " left"
	switch {
	case t.state == notRead:
		return "could not be read"
	case t.state == noCommit:
		return left + " and no commit"
	case t.state == outOfRange:
		return "has a commit past its end"
	case t.state == behindOpenTxn:
		return left + " behind an open transaction"
	case t.left == 0:
		return "had records deleted before they were committed"
	case t.tail.fetchFailed():
		return left + " that could not be fetched to look for records"
	}
	return left
}
