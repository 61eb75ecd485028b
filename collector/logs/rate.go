package logs

import "time"

// Average returns a mean rate, moved towards that of the latest span. It is a plain
// mean until the window has been watched, and a moving one from then on.
func Average(mean float64, offsets int64, span, watched, window time.Duration) float64 {
	if span <= 0 {
		return mean
	}
	weight := min(1, span.Seconds()/min(watched, window).Seconds())
	return mean + weight*(float64(offsets)/span.Seconds()-mean)
}
