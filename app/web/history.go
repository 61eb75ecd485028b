package web

import (
	"maps"
	"math"
	"sync"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

const (
	historyPoints = 64
	historyStep   = time.Minute      // the widest gap that it chooses between points
	detailedPairs = 500              // the most for which it keeps every figure
	historyEnough = 45 * time.Minute // a span that is not worth doubling
)

// history remembers the recent lag of each group on each topic of a cluster,
// for trend lines and the chart, in 128 bytes a pair.
//
// At first it keeps every poll, so that a line shows at once. Each time it
// fills it drops every other point and doubles its step. Once it spans about
// an hour, it drops the oldest point instead.
type history struct {
	mu    sync.Mutex
	times []time.Time
	step  time.Duration
	lags  map[pair]*[historyPoints]level // indexed as times is
	// details has every figure for the chart, in 512 more bytes a pair. Only a small cluster has any.
	details map[pair]*[historyPoints][figureCount]level
}

type pair struct{ group, topic string }

// level is a figure in 16 bits: the exponent and first eight binary digits of the
// float32 figure+1, which is right to within a pixel. Zero is unknown.
type level uint16

func levelOf(figure logs.Maybe[float64]) level {
	if !figure.Known {
		return 0
	}
	return level((math.Float32bits(float32(max(0, figure.Value))+1) + 1<<14) >> 15)
}

func (l level) value() float64 { return float64(math.Float32frombits(uint32(l)<<15)) - 1 }

func newHistory() *history {
	return &history{lags: map[pair]*[historyPoints]level{}, details: map[pair]*[historyPoints][figureCount]level{}}
}

// record adds a point if one is due.
func (h *history) record(report *health.Report) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if n := len(h.times); n > 0 && report.Time.Sub(h.times[n-1]) < h.step-h.step/10 { // polls jitter
		return
	}
	if len(h.times) == historyPoints {
		h.makeRoom()
	}
	pairs := countPairs(report)
	for i := range report.Groups {
		g := &report.Groups[i]
		for j := range g.Topics {
			key := pair{g.Name, g.Topics[j].Topic}
			levels := h.lags[key]
			if levels == nil {
				levels = new([historyPoints]level)
				h.lags[key] = levels
			}
			levels[len(h.times)] = levelOf(asFloat(g.Topics[j].Lag.Whole(), 1))
			if pairs <= detailedPairs {
				h.recordDetails(key, &g.Topics[j])
			}
		}
	}
	h.times = append(h.times, report.Time)
	if len(h.lags) > pairs {
		maps.DeleteFunc(h.lags, func(key pair, _ *[historyPoints]level) bool {
			g := report.Group(key.group)
			return g == nil || g.Topic(key.topic) == nil
		})
	}
	maps.DeleteFunc(h.details, func(key pair, _ *[historyPoints][figureCount]level) bool {
		return pairs > detailedPairs || h.lags[key] == nil
	})
}

func (h *history) recordDetails(key pair, c *health.Consumption) {
	if h.details[key] == nil {
		h.details[key] = new([historyPoints][figureCount]level)
	}
	h.details[key][len(h.times)] = figuresOf(c).levels()
}

func (h *history) makeRoom() {
	stride := 1
	if span := h.times[historyPoints-1].Sub(h.times[0]); span < historyEnough {
		stride, h.step = 2, min(historyStep, 2*span/(historyPoints-1))
	}
	h.times = thin(h.times, stride)
	for _, levels := range h.lags {
		thin(levels[:], stride)
	}
	for _, levels := range h.details {
		thin(levels[:], stride)
	}
}

// thin drops the first element, keeps one in stride of the rest and clears
// what is left over.
func thin[T any](points []T, stride int) []T {
	kept := points[:0]
	for i := 1; i < len(points); i += stride {
		kept = append(kept, points[i])
	}
	clear(points[len(kept):])
	return kept
}

// point is a figure at one time.
type point struct {
	time  time.Time
	value logs.Maybe[float64]
}

// trend returns the summed lag of the given topics before now, and then the
// current value. A sum that lacks a part is unknown.
func (h *history) trend(topics []*health.Consumption, now time.Time, current logs.Maybe[int64]) []point {
	h.mu.Lock()
	defer h.mu.Unlock()
	points := make([]point, 0, len(h.times)+1)
	for _, t := range h.times {
		if !t.Before(now) {
			break
		}
		points = append(points, point{t, logs.Maybe[float64]{Known: len(topics) > 0}})
	}
	for _, c := range topics {
		var levels [historyPoints]level
		if kept := h.lags[pair{c.Group.Name, c.Topic}]; kept != nil {
			levels = *kept
		}
		for i := range points {
			sum := &points[i].value
			sum.Value, sum.Known = sum.Value+levels[i].value(), sum.Known && levels[i] != 0
		}
	}
	return append(points, point{now, asFloat(current, 1)})
}

// samples returns all that it has of a pair.
func (h *history) samples(c *health.Consumption) (samples []sample) {
	h.mu.Lock()
	defer h.mu.Unlock()
	key := pair{c.Group.Name, c.Topic}
	lags, details := h.lags[key], h.details[key]
	for i, t := range h.times {
		switch {
		case details != nil && details[i][lagFigure] != 0:
			samples = append(samples, sample{time: t, figures: figuresFrom(details[i])})
		case lags != nil && lags[i] != 0:
			samples = append(samples, sample{t, figuresFrom([figureCount]level{lags[i]}), figureCount - 1})
		case len(samples) > 0: // a gap
			samples = append(samples, sample{time: t})
		}
	}
	return samples
}
