package logs

import (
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

// EarlierRate is the offsets a second that arrived over a longer past.
func (h *LogHistory) EarlierRate() float64 { return h.earlierRate }

// RateRestored reports whether EarlierRate goes back into an earlier run.
func (h *LogHistory) RateRestored() bool { return h.rateRestored }

// averageEarlierRate takes in the offsets that were written in a span of time.
func (h *LogHistory) averageEarlierRate(written int64, span time.Duration, t *Tracker) {
	watched := t.Now.Since(h.FirstSeen)
	if h.rateRestored {
		watched = Forever
	}
	h.earlierRate = Average(h.earlierRate, written, span, watched, earlierTrends*t.options.TrendWindow)
}

func (h *TopicHistory) earlierRate() (sum float64) {
	for i := range h.logs {
		sum += h.logs[i].earlierRate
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
		stored.Ends, stored.Rates = append(stored.Ends, log.End), append(stored.Rates, float32(log.earlierRate))
	}
	h.storedRate = h.earlierRate()
	return stored
}

// restoreRates takes the time since they were stored for one long poll.
func (h *TopicHistory) restoreRates(stored *storedRates, t *Tracker) {
	for i := range min(len(stored.Ends), len(stored.Rates), len(h.logs)) {
		if log := &h.logs[i]; log.Read && log.End >= stored.Ends[i] {
			log.earlierRate, log.rateRestored = float64(stored.Rates[i]), true
			h.storedRate += log.earlierRate
			log.averageEarlierRate(log.End-stored.Ends[i], t.Wall().Since(stored.At), t)
		}
	}
}
