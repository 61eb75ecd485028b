package sim

import (
	"fmt"
	"math"
	"time"
)

type traffic string

const (
	steady traffic = "steady"
	daily  traffic = "daily"
	bursty traffic = "bursty"
	quiet  traffic = "quiet"
)

const (
	week       = 7 * 24 * time.Hour
	dailySwing = 0.6 // of the mean rate, each way
)

// topic is a topic's configuration, its logs and its producer.
type topic struct {
	name       string
	partitions []*partition

	retention      time.Duration // 0 for no limit
	retentionBytes int64         // 0 for no limit
	window         time.Duration // the least time that a record is kept, at the usual rate
	segmentTime    time.Duration
	segmentBytes   int64
	recordBytes    int64

	traffic    traffic
	rate       float64       // records a second: the mean, or the rate within a burst
	surge      float64       // multiplies the rate
	phase      time.Duration // of the daily cycle
	gap        time.Duration // the mean time between bursts, or between a quiet topic's writes
	burstStart time.Duration
	burstEnd   time.Duration

	transactional bool
	transaction   time.Duration // how long each stays open
	abortShare    float64
}

// newTopic adds a topic with skewed partitions. A retention of 0 limits it by size.
func (w *world) newTopic(traffic traffic, partitions int, retention time.Duration) *topic {
	t := &topic{
		name: fmt.Sprintf("topic%02d", len(w.topics)), traffic: traffic, surge: 1,
		rate: 3 * math.Pow(100, w.Float64()), phase: w.between(0, 24*time.Hour), gap: w.between(15*time.Minute, 90*time.Minute),
		retention: retention, window: retention, recordBytes: 200 + w.Int64N(2000),
	}
	t.burstStart = w.between(0, t.gap)
	t.burstEnd = t.burstStart + time.Minute
	skew, total := pick(w, 0, 0.5, 1, 2), 0.0
	for i, rank := range w.Perm(partitions) {
		p := &partition{topic: t, index: i, share: math.Pow(float64(rank+1), -skew), open: none, hung: none}
		t.partitions = append(t.partitions, p)
		total += p.share
	}
	for _, p := range t.partitions {
		p.share /= total
	}

	// The busiest partition's bytes a second.
	busiest := t.rate * (1 + dailySwing) / total * float64(t.recordBytes)
	if retention == 0 {
		t.retention, t.window = week, w.between(2*time.Hour, 5*time.Hour)
		t.retentionBytes = int64(busiest * t.window.Seconds())
	}
	t.segmentTime = pick(w, t.window/12, t.window/3, week)
	t.segmentBytes = int64(busiest * w.between(10*time.Minute, 90*time.Minute).Seconds())
	w.topics = append(w.topics, t)
	return t
}

// randomTopic adds a topic that keeps its records for at least the given time.
func (w *world) randomTopic(traffic traffic, window time.Duration) *topic {
	retention := pick(w, 30*time.Minute, time.Hour, 2*time.Hour, 4*time.Hour, week, week, 0)
	sizeFits := traffic.continuous() && window <= 2*time.Hour
	if retention == 0 && sizeFits {
		window = 0
	}
	t := w.newTopic(traffic, pick(w, 1, 2, 3, 4, 6, 8), max(retention, window, traffic.leastRetention()))
	if w.chance(0.35) {
		t.transactional, t.transaction, t.abortShare = true, pick(w, 0, tick), pick(w, 0, 0.05, 0.3)
	}
	return t
}

func (t traffic) continuous() bool { return t == steady || t == daily }

// leastRetention keeps size limits to continuous traffic, where they imply a time.
func (t traffic) leastRetention() time.Duration {
	if t.continuous() {
		return 0
	}
	return 30 * time.Minute
}

// peakRate is the rate that consumers are sized for. They take a few minutes over a burst.
func (t *topic) peakRate() float64 {
	switch t.traffic {
	case daily:
		return t.rate * (1 + dailySwing)
	case bursty:
		return t.rate / 4
	case quiet:
		return 1
	}
	return t.rate
}

// lowRate is the least rate of continuous traffic.
func (t *topic) lowRate() float64 {
	if t.traffic == daily {
		return t.rate * (1 - dailySwing)
	}
	return t.rate
}

func (t *topic) rateNow(w *world) float64 {
	switch t.traffic {
	case daily:
		return t.rate * (1 + dailySwing*math.Sin(2*math.Pi*(w.now+t.phase).Hours()/24))
	case bursty:
		if w.now >= t.burstEnd {
			t.burstStart = w.now + w.between(t.gap/2, t.gap*3/2)
			t.burstEnd = t.burstStart + w.between(time.Minute, 2*time.Minute)
		}
		if w.now < t.burstStart {
			return 0
		}
	case quiet:
		return 0
	}
	return t.rate
}

// produce writes one tick's records.
func (t *topic) produce(w *world) {
	expected := t.rateNow(w) * t.surge * tick.Seconds()
	for _, p := range t.partitions {
		var count int64
		if expected > 0 {
			count = int64(expected*p.share*(0.7+0.6*w.Float64()) + w.Float64())
		} else if t.traffic == quiet && w.chance(2*p.share*tick.Seconds()/t.gap.Seconds()) {
			count = pick[int64](w, 1, 1, 2, 3, 5, 8)
		}
		p.endTransaction(w.now)
		if count > 0 {
			p.write(w, count)
			p.endTransaction(w.now)
		}
	}
}

func (p *partition) write(w *world, count int64) {
	if p.topic.transactional && p.open == none {
		p.open, p.openedAt, p.aborting = p.end, w.now, w.chance(p.topic.abortShare)
	}
	kind := records
	if p.aborting {
		kind = aborted
	}
	p.append(w.now, kind, count)
}

// endTransaction writes the marker if the open transaction is due.
func (p *partition) endTransaction(now time.Duration) {
	if p.open != none && now-p.openedAt >= p.topic.transaction {
		p.append(now, marker, 1)
		p.open = none
	}
}

func (t *topic) String() string {
	s := fmt.Sprintf("%s (%s, %d partitions, retention %s", t.name, t.traffic, len(t.partitions), short(t.retention))
	if t.retentionBytes > 0 {
		s += ", by size " + short(t.window)
	}
	if t.transactional {
		s += fmt.Sprintf(", transactions of %s, %.0f%% abort", short(t.transaction), 100*t.abortShare)
	}
	return s + ")"
}
