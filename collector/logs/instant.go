package logs

import "time"

// Instant is a time in Unix milliseconds, as Kafka stamps records. It is a third
// the size of a time.Time and holds no pointer, which counts when a million are kept.
type Instant int64

// Never is the zero Instant: a time that we do not know.
const Never Instant = 0

// InstantOf converts a time. The zero time is Never.
func InstantOf(t time.Time) Instant {
	if t.IsZero() {
		return Never
	}
	return Instant(t.UnixMilli())
}

// Time converts it back, in UTC.
func (i Instant) Time() time.Time { return time.UnixMilli(int64(i)).UTC() }

// Add returns the instant that is d later.
func (i Instant) Add(d time.Duration) Instant { return i + Instant(d.Milliseconds()) }

// Since is never negative, whatever the clocks do.
func (i Instant) Since(earlier Instant) time.Duration {
	return time.Duration(max(0, i-earlier)) * time.Millisecond
}

// Forever is the longest duration that is reported. A limit or an estimate beyond it counts as none.
const Forever = 100 * 365 * 24 * time.Hour

// TimeToCover returns how long an amount lasts at a rate per second.
func TimeToCover(amount, rate float64) Maybe[time.Duration] {
	if rate <= 0 || amount/rate >= Forever.Seconds() {
		return Maybe[time.Duration]{}
	}
	return Some(time.Duration(amount / rate * float64(time.Second)))
}

// Shorter returns the shorter of two durations, or the one that is known.
func Shorter(a, b Maybe[time.Duration]) Maybe[time.Duration] {
	if !a.Known || b.Known && b.Value < a.Value {
		return b
	}
	return a
}
