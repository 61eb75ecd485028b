package recent

import (
	"maps"
	"slices"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

const (
	maxMoments = 64
	// widestStep between moments makes them span about an hour.
	widestStep = time.Minute
	// longEnough is a span that is not worth doubling.
	longEnough = 45 * time.Minute
	// maxPairsWithRates is the size of the largest cluster whose rates are kept, since they double the memory.
	maxPairsWithRates = 500
)

// hour is the recent figures of each pair of a cluster, in 256 bytes a pair, or 512 with the rates.
//
// At first it keeps every poll, so that a line shows at once. Each time it
// fills it drops every other moment and doubles its step. Once it spans about
// an hour, it drops the oldest moment instead.
type hour struct {
	moments []moment // Readers share this slice, so it is replaced and never changed.
	step    time.Duration
	lines   map[pair][]line // Each pair has a line for each figure that is kept.
}

// moment is a poll that was kept.
type moment struct {
	time     time.Time
	hasRates bool
	gapAfter time.Time // This is a time before the next moment that was not watched, or zero.
}

// line is one figure at each moment.
type line [maxMoments]level

// add keeps the report's figures if a moment is due.
func (h *hour) add(report *health.Report) {
	now := wallTime(report)
	if !h.isDue(now) {
		return
	}
	if len(h.moments) == maxMoments {
		h.makeRoom()
	}
	pairs := countPairs(report)
	hasRates := pairs <= maxPairsWithRates
	figures := allFigures
	if !hasRates {
		figures = figuresWithoutRates
		h.forgetRates()
	}

	position := len(h.moments)
	h.moments = append(slices.Clone(h.moments), moment{time: now, hasRates: hasRates})
	eachPair(report, func(key pair, c *health.Consumption) {
		lines, levels := h.linesOf(key, figures), levelsOf(c)
		for figure := range lines {
			lines[figure][position] = levels[figure]
		}
	})
	if len(h.lines) > pairs {
		h.forgetMissing(report)
	}
}

func (h *hour) isDue(now time.Time) bool {
	if len(h.moments) == 0 {
		return true
	}
	last := h.moments[len(h.moments)-1].time
	if h.step == widestStep { // These are the polls that the state file keeps too, so a chart gets no more points from having both.
		return last.Before(now.Truncate(widestStep))
	}
	jitter := h.step / 10 // Without it, a poll that comes a little early would put the moment off until the next.
	return now.Sub(last) >= h.step-jitter
}

// linesOf returns a pair's lines, after making them that many.
func (h *hour) linesOf(key pair, figures int) []line {
	lines := h.lines[key]
	if len(lines) == figures {
		return lines
	}
	if h.lines == nil {
		h.lines = map[pair][]line{}
	}
	h.lines[key] = make([]line, figures)
	copy(h.lines[key], lines)
	return h.lines[key]
}

func (h *hour) forgetRates() {
	h.moments = slices.Clone(h.moments)
	for i := range h.moments {
		h.moments[i].hasRates = false
	}
}

func (h *hour) forgetMissing(report *health.Report) {
	maps.DeleteFunc(h.lines, func(key pair, _ []line) bool {
		g := report.Group(key.group)
		return g == nil || g.Topic(key.topic) == nil
	})
}

// addGap notes a time that was not watched. Before the first moment there is no line to break.
func (h *hour) addGap(at time.Time) {
	h.moments = slices.Clone(h.moments)
	for i, m := range slices.Backward(h.moments) { // Failed polls may have been kept since that time.
		if m.time.Before(at) {
			h.moments[i].gapAfter = at
			return
		}
	}
}

func (h *hour) makeRoom() {
	stride := 1
	if span := h.moments[maxMoments-1].time.Sub(h.moments[0].time); span < longEnough {
		stride = 2
		h.step = min(widestStep, 2*span/(maxMoments-1))
	}
	h.moments = thinMoments(h.moments, stride)
	for _, lines := range h.lines {
		for figure := range lines {
			lines[figure].thin(stride)
		}
	}
}

// thin drops the first level, and keeps one in stride of the rest.
func (l *line) thin(stride int) {
	kept := 0
	for i := 1; i < maxMoments; i += stride {
		l[kept] = l[i]
		kept++
	}
	clear(l[kept:])
}

// thinMoments keeps the moments whose levels line.thin keeps. The gap after a moment that it drops passes to the one before.
func thinMoments(moments []moment, stride int) (kept []moment) {
	for i, m := range moments[1:] {
		switch {
		case i%stride == 0:
			kept = append(kept, m)
		case !m.gapAfter.IsZero():
			kept[len(kept)-1].gapAfter = m.gapAfter
		}
	}
	return kept
}

// series is a copy of what an hour has of one pair, which needs no lock.
type series struct {
	moments []moment
	lines   [allFigures]line
}

func (h *hour) copyOf(key pair) series {
	s := series{moments: h.moments}
	copy(s.lines[:], h.lines[key])
	return s
}

// samples yields one for each moment and for each gap.
func (s *series) samples(yield func(Sample) bool) {
	for i, m := range s.moments {
		var kept levels
		for figure := range kept {
			kept[figure] = s.lines[figure][i]
		}
		if !yield(kept.sample(m.time, m.hasRates)) {
			return
		}
		if !m.gapAfter.IsZero() && !yield(Sample{Time: m.gapAfter}) {
			return
		}
	}
}

// totals returns one for each moment and for each gap.
func (h *hour) totals(group string, topics []string) []Total {
	var sums [maxMoments]logs.Total[float64]
	for _, topic := range topics {
		var lags line
		if lines := h.lines[pair{group, topic}]; lines != nil {
			lags = lines[lagFigure]
		}
		for i, lag := range lags[:len(h.moments)] {
			if lag == unknown {
				sums[i].Partial = true
			} else {
				sums[i].Add(lag.figure().Value)
			}
		}
	}
	totals := make([]Total, 0, len(h.moments))
	for i, m := range h.moments {
		totals = append(totals, Total{m.time, sums[i].Whole()})
		if !m.gapAfter.IsZero() {
			totals = append(totals, Total{Time: m.gapAfter})
		}
	}
	return totals
}
