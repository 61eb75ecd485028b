package view

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"lagwatch/alert/history"
)

const monthLayout = "2006-01"

// ParseMoment reads how long ago, a time of day, a month, or a date with or without a time. It takes UTC, as
// messages give it, unless an offset is written. A time of day is the last such time up to now.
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
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly, monthLayout} {
		if at, err := time.Parse(layout, strings.Replace(trimmed, " ", "T", 1)); err == nil {
			return at.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write one such as 2026-11-12, 03:10 or \"2026-11-12 03:10\" in UTC, or how long ago, such as 24h", written)
}

// parseEnd takes a day or a month to its end, so that "from the 12th until the 12th" is that day.
func parseEnd(written string, now time.Time) (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, written); err == nil {
		return day.AddDate(0, 0, 1), nil
	}
	if month, err := time.Parse(monthLayout, written); err == nil {
		return month.AddDate(0, 1, 0), nil
	}
	return ParseMoment(written, now)
}

// Period returns the time that the scope covers. An error starts with the name of the parameter at fault.
func (s Scope) Period(now time.Time) (p history.Period, err error) {
	if s.Since != "" {
		if p.Since, err = ParseMoment(s.Since, now); err != nil {
			return p, fmt.Errorf("since: %w", err)
		}
	}
	if s.Until == "" {
		return p, nil
	}
	if p.Until, err = parseEnd(s.Until, now); err != nil {
		return p, fmt.Errorf("until: %w", err)
	}
	if !p.Since.Before(p.Until) {
		return p, errors.New("since must be before until")
	}
	return p, nil
}
