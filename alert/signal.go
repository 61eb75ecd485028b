package alert

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// signal is a figure that a comparison can test. Durations are in seconds.
type signal struct {
	name string
	unit unit
	read func(target) logs.Total[float64]
	// falls says that partitions which were not read could only lower it, and not raise it.
	falls bool
}

func groupSignals() []signal {
	type total = logs.Total[float64]
	return []signal{
		{"lag", count, func(t target) total { return scaled(t.c.Lag, 1) }, false},
		{"backlog", count, func(t target) total { return scaled(t.c.Backlog, 1) }, false},
		{"lost", count, func(t target) total { return scaled(t.c.Lost, 1) }, false},
		{"lag_seconds", duration, func(t target) total { return scaled(t.c.Age, time.Second) }, false},
		{"retention_used", share, func(t target) total { return t.c.Used }, false},
		{"retention_headroom", duration, func(t target) total { return scaled(t.c.Headroom, time.Second) }, true},
		{"offset_expiry", duration, func(t target) total { return scaled(t.c.Group.OffsetExpiry, time.Second) }, true},
		{"members", count, func(t target) total { return measured(t.c.Group.Members) }, false},
		{"produce_rate", rate, func(t target) total { return measured(t.c.ProduceRate) }, false},
		{"consume_rate", rate, func(t target) total { return measured(t.c.ConsumeRate) }, false},
	}
}

// topicSignals are those of a rule per topic.
func topicSignals() []signal {
	type total = logs.Total[float64]
	return []signal{
		{"produce_rate", rate, func(t target) total { return t.traffic.Rate }, false},
		{"idle", duration, func(t target) total { return scaled(t.traffic.Idle, time.Second) }, false},
		{"groups", count, func(t target) total { return scaled(t.traffic.Groups, 1) }, false},
	}
}

func scaled[T logs.Number](t logs.Total[T], unit T) logs.Total[float64] {
	return logs.Total[float64]{Value: float64(t.Value) / float64(unit), Any: t.Any, Partial: t.Partial}
}

// measured is for a figure that always applies, so that one which is missing settles nothing.
func measured[T int | float64](m logs.Maybe[T]) logs.Total[float64] {
	return logs.Total[float64]{Value: float64(m.Value), Any: m.Known, Partial: !m.Known}
}

// unit is how a signal's values are written.
type unit uint8

const (
	count unit = iota
	duration
	share
	rate
)

func (u unit) parse(text string) (float64, error) {
	switch u {
	case duration:
		span, err := model.ParseDuration(text)
		if err != nil {
			return 0, errors.New("write a duration in whole units, such as 90s, 5m or 2d")
		}
		return time.Duration(span).Seconds(), nil
	case share:
		digits, percent := strings.CutSuffix(text, "%")
		n, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		if percent {
			n /= 100
		}
		if err != nil || !(n >= 0 && n <= 1) {
			return 0, errors.New("write a share up to 1, such as 0.8 or 80%")
		}
		return n, nil
	case rate:
		digits := strings.TrimSpace(strings.TrimSuffix(text, "/s"))
		if n, err := strconv.ParseFloat(digits, 64); err == nil && n >= 0 && n < math.MaxInt64 {
			return n, nil
		}
		if n, err := count.parse(digits); err == nil { // with commas
			return n, nil
		}
		return 0, errors.New("write records a second, such as 500 or 0.5/s")
	}
	n, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
	whole := err == nil && n >= 0 && n < math.MaxInt64 && n == math.Trunc(n)
	if !whole || strings.Contains(text, ",") && text != u.format(n) { // "1,5" is not fifteen
		return 0, errors.New("write a whole number, such as 10000")
	}
	return n, nil
}

func (u unit) format(value float64) string {
	switch u {
	case duration:
		return text.Span(time.Duration(value * float64(time.Second)))
	case share:
		return strconv.FormatFloat(math.Round(value*1000)/10, 'f', -1, 64) + "%"
	case rate:
		return text.Rate(value) + "/s"
	}
	return text.Count(int64(value))
}
