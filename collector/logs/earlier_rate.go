package logs

import (
	"cmp"
	"math"
	"time"
)

// A group's input is compared with the rate at which its log grew before the trouble began. That
// rate is stored, or a restart just before a surge would take the surge for the usual input.

const (
	// earlierTrends is over how many trend windows the earlier rate is averaged.
	earlierTrends = 3
	// A topic's rates are stored again once their sum has moved by this share of itself, and by this many offsets a second.
	rateDrift, leastRateDrift = 0.05, 0.5
)

// storedRates are a topic's earlier rates at one poll. Its JSON is part of the state file's format.
type storedRates struct {
	At    Instant   `json:"at"` // on the wall clock
	Ends  []int64   `json:"ends"`
	Rates []float32 `json:"rates"`
}

// earlierRate follows the offsets a second that a log usually gets. There may be a million, so it is small.
type earlierRate struct {
	mean float32 // up to this poll
	// The mean as it was at the last two marks, which are a trend window apart. A backlog takes
	// minutes to show, so by its onset the mean has taken in some of the flood that caused it.
	atLastMark, atMarkBefore float32
	// flowing is for how many seconds each poll has found new records. It stands while none come.
	flowing float32
}

// EarlierRate is the offsets a second that usually arrived, as of one or two trend windows ago if that was watched.
func (h *LogHistory) EarlierRate() float64 {
	return float64(cmp.Or(h.earlier.atMarkBefore, h.earlier.atLastMark, h.earlier.mean))
}

// RateRestored reports whether EarlierRate goes back into an earlier run.
func (h *LogHistory) RateRestored() bool { return h.rateRestored }

// averageEarlierRate takes in the offsets that were written in a span of time. It passes over the
// silence of a log that was flowing, since that says that its producer has stalled, and not what is usual.
func (h *LogHistory) averageEarlierRate(written int64, span time.Duration, t *Tracker) {
	r, trend := &h.earlier, t.options.TrendWindow
	if wasFlowing := float64(r.flowing) >= trend.Seconds(); written == 0 && wasFlowing {
		return
	}
	r.flowing += float32(span.Seconds())
	if written == 0 {
		r.flowing = 0
	}
	watched := t.Now.Since(h.FirstSeen)
	if h.rateRestored {
		watched = Forever
	}
	if crossesMark := t.Now.Since(t.firstPoll)/trend != t.Previous.Since(t.firstPoll)/trend; crossesMark {
		r.atMarkBefore, r.atLastMark = r.atLastMark, r.mean
	}
	r.mean = float32(Average(float64(r.mean), written, span, watched, earlierTrends*trend))
}

func (h *TopicHistory) earlierRate() (sum float64) {
	for i := range h.logs {
		sum += h.logs[i].EarlierRate()
	}
	return sum
}

// ratesDrifted reports whether the stored rates would mislead. It is true once in a trend window at most.
func (h *TopicHistory) ratesDrifted(t *Tracker) bool {
	if t.Now.Since(max(h.firstSeen, h.ratesStoredAt)) < t.options.TrendWindow {
		return false
	}
	return math.Abs(h.earlierRate()-h.storedRate) > max(leastRateDrift, rateDrift*h.storedRate)
}

// ratesToStore returns nil until every log has been watched for a trend window.
func (h *TopicHistory) ratesToStore(t *Tracker) *storedRates {
	h.ratesStoredAt, h.storedRate = t.Now, 0
	stored := &storedRates{At: t.Wall()}
	for i := range h.logs {
		log := &h.logs[i]
		if !log.rateRestored && log.At.Since(log.FirstSeen) < t.options.TrendWindow {
			return nil
		}
		stored.Ends, stored.Rates = append(stored.Ends, log.End), append(stored.Rates, float32(log.EarlierRate()))
	}
	h.storedRate = h.earlierRate()
	return stored
}

// restoreRates takes the time since they were stored for one long poll.
func (h *TopicHistory) restoreRates(stored *storedRates, t *Tracker) {
	for i := range min(len(stored.Ends), len(stored.Rates), len(h.logs)) {
		if log := &h.logs[i]; log.Read && log.End >= stored.Ends[i] {
			rate := float64(stored.Rates[i])
			mean := Average(rate, log.End-stored.Ends[i], t.Wall().Since(stored.At), Forever, earlierTrends*t.options.TrendWindow)
			log.earlier, log.rateRestored = earlierRate{mean: float32(mean), atLastMark: stored.Rates[i]}, true
			h.storedRate += rate
		}
	}
}
