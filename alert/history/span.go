package history

import (
	"slices"
	"time"

	"lagwatch/collector/health"
)

// SpanKind says what held during a span.
type SpanKind int64

// The kinds of span. Their numbers are part of the state file's format.
const (
	onTime   SpanKind = iota // not stored: it is the rest of the watched time
	Watched                  // the cluster could be read
	Late                     // the group had a late partition
	Unknown                  // the group could not be judged
	Appeared                 // the group is new, at From
	Deleted                  // the group went, at From
)

// Span is a stretch of time in a cluster, or in one of its groups.
type Span struct {
	Kind           SpanKind
	Cluster, Group string
	From, To       time.Time
}

// Encode returns the stored form.
func (s *Span) Encode() []byte {
	return encode([]int64{int64(s.Kind), s.From.UnixMilli(), s.To.UnixMilli()}, s.Cluster, s.Group)
}

// Decode reads what Encode wrote.
func (s *Span) Decode(row []byte) {
	var from, to int64
	decode(row, []*int64{(*int64)(&s.Kind), &from, &to}, &s.Cluster, &s.Group)
	s.From, s.To = time.UnixMilli(from), time.UnixMilli(to)
}

// SpanRecorder turns one cluster's reports into spans. The time between two polls
// counts as what the second found. It is not safe for concurrent use.
type SpanRecorder struct {
	polledAt time.Time
	clock    time.Duration // the last report's Watched
	settled  bool          // a group that is new from now on has just appeared
	watched  Span
	groups   map[string]*Span // the present span of each
	ended    []Span           // the spans that have ended and are not yet saved
	marks    []Span           // of the groups that have just appeared or gone

	checkpointAt time.Time // the time of the last checkpoint
	due          bool      // The spans are due to be saved.
}

const (
	// checkpointInterval is how often the spans are saved.
	checkpointInterval = 5 * time.Minute
	// maxUnsavedSpans brings a checkpoint forward where many groups come and go.
	maxUnsavedSpans = 1000
)

// NewSpanRecorder returns an empty one.
func NewSpanRecorder() *SpanRecorder { return &SpanRecorder{groups: map[string]*Span{}} }

// Observe takes in the next report.
func (t *SpanRecorder) Observe(report *health.Report) {
	from, now := t.polledAt, report.Time.UTC().Truncate(time.Millisecond)
	seen := report.Err == nil && now.After(from) && report.Follows(from, t.clock)
	t.polledAt, t.clock = now, report.Watched
	t.noteCheckpoint(now)
	if report.Err != nil {
		t.polledAt = time.Time{}
	}
	if seen {
		t.extend(&t.watched, Span{Watched, report.Cluster, "", from, now})
	}
	for i := range report.Groups {
		g := &report.Groups[i]
		present := t.groups[g.Name]
		if present == nil {
			present = &Span{}
			t.groups[g.Name] = present
			if t.settled || g.NewToThisRun {
				t.marks = append(t.marks, Span{Appeared, report.Cluster, g.Name, now, now})
				continue
			}
		}
		if seen {
			t.extend(present, Span{kindOf(g), report.Cluster, g.Name, from, now})
		}
	}
	if t.settled = t.settled || report.Settled; len(t.groups) > len(report.Groups) {
		t.forgetDeleted(report, now)
	}
}

// noteCheckpoint makes a save due once in each interval, and when the clock is set back by one.
func (t *SpanRecorder) noteCheckpoint(now time.Time) {
	switch {
	case t.checkpointAt.IsZero():
		t.checkpointAt = now
	case now.Sub(t.checkpointAt).Abs() >= checkpointInterval:
		t.checkpointAt, t.due = now, true
	}
}

func (t *SpanRecorder) forgetDeleted(report *health.Report, now time.Time) {
	for name, present := range t.groups {
		if report.Group(name) == nil {
			t.extend(present, Span{})
			t.marks = append(t.marks, Span{Deleted, report.Cluster, name, now, now})
			delete(t.groups, name)
		}
	}
}

func kindOf(g *health.Group) SpanKind {
	judged := len(g.Topics) > 0
	for i := range g.Topics {
		c := &g.Topics[i]
		if c.Late > 0 {
			return Late
		}
		judged = judged && c.OnTime().Known
	}
	// The status alone is not enough, since an unsure tail can keep it unknown for ever while every poll is read.
	if g.Status == health.Unknown && !judged {
		return Unknown
	}
	return onTime
}

// extend lengthens the present span, or ends it and goes on with the next.
func (t *SpanRecorder) extend(present *Span, next Span) {
	if present.Kind == next.Kind && present.To.Equal(next.From) {
		present.To = next.To
		return
	}
	if present.Kind != onTime {
		t.ended = append(t.ended, *present)
	}
	*present = next
}

// Unsaved returns the spans that the state file lacks, or has in a shorter form.
func (t *SpanRecorder) Unsaved() []Span {
	spans := slices.Concat(t.ended, t.marks)
	if t.watched.Kind != onTime {
		spans = append(spans, t.watched)
	}
	for _, present := range t.groups {
		if present.Kind != onTime {
			spans = append(spans, *present)
		}
	}
	return spans
}

// Changes returns Unsaved at each checkpoint, or at once to flush. Save them
// together, so that a crash leaves time unwatched and never falsely on time. In between it returns
// only the marks, since a group whose appearance was forgotten would count as on time before it existed.
func (t *SpanRecorder) Changes(flush bool) []Span {
	if !flush && !t.due && len(t.ended) < maxUnsavedSpans {
		marks := t.marks
		t.marks = nil
		return marks
	}
	spans := t.Unsaved()
	t.ended, t.marks, t.due = nil, nil, false
	return spans
}
