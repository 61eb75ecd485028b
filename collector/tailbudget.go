package collector

import (
	"time"

	"golang.org/x/time/rate"
)

// tailBytesPerMinute is what the tails of one cluster may fetch. It is enough for
// 100,000 markers, or for eight batches of the largest size that Kafka takes by default.
const tailBytesPerMinute = 8 << 20

// byteBudget limits the bytes fetched, and saves up at most a minute's worth. It is safe for concurrent use.
type byteBudget struct{ limiter *rate.Limiter }

func newByteBudget(perMinute int) *byteBudget {
	return &byteBudget{rate.NewLimiter(rate.Limit(float64(perMinute)/time.Minute.Seconds()), perMinute)}
}

// available is negative while the budget is in debt.
func (b *byteBudget) available(now time.Time) int { return int(b.limiter.TokensAt(now)) }

// spend charges bytes that have already come, since a broker sends its first batch whole whatever the limit.
func (b *byteBudget) spend(bytes int, now time.Time) {
	for bytes > 0 {
		part := min(bytes, b.limiter.Burst()) // The limiter ignores a larger reservation.
		b.limiter.ReserveN(now, part)
		bytes -= part
	}
}
