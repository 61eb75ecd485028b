package lag

import "time"

// instant is a time in Unix milliseconds, as Kafka stamps records. It is a third
// the size of a time.Time and holds no pointer, which counts in a million rows.
type instant int64

// never is the zero instant: a time that we do not know.
const never instant = 0

func instantOf(t time.Time) instant {
	if t.IsZero() {
		return never
	}
	return instant(t.UnixMilli())
}

func (i instant) add(d time.Duration) instant { return i + instant(d.Milliseconds()) }

// since is never negative, whatever the clocks do.
func (i instant) since(earlier instant) time.Duration {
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
