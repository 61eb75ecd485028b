package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// ParseMoment reads how long ago, a time of day, or a date with or without a time. It takes UTC, as messages
// give it, unless an offset is written. A time of day is the last such time up to now.
func ParseMoment(written string, now time.Time) (time.Time, error) {
	trimmed := strings.TrimSpace(strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(written)), "UTC"))
	if ago, err := model.ParseDuration(strings.TrimSpace(written)); err == nil {
		return now.Add(-time.Duration(ago)), nil
	}
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if clock, err := time.Parse(layout, trimmed); err == nil {
			year, month, day := now.UTC().Date()
			at := time.Date(year, month, day, clock.Hour(), clock.Minute(), clock.Second(), 0, time.UTC)
			if at.After(now) {
				at = at.AddDate(0, 0, -1)
			}
			return at, nil
		}
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(layout, strings.Replace(trimmed, " ", "T", 1)); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write one such as 03:10 or \"2026-11-12 03:10\" in UTC, or how long ago, such as 24h", written)
}
