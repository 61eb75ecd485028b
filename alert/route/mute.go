package route

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
	_ "time/tzdata" // a scratch image has no time zones

	"lagwatch/alert"

	"github.com/prometheus/alertmanager/timeinterval"
)

// Mute is a recurring time, as in Alertmanager's time_intervals. Every key that is given must hold.
type Mute struct {
	Times       []Times  `koanf:"times"`
	Weekdays    []string `koanf:"weekdays"`
	DaysOfMonth []string `koanf:"days_of_month"`
	Months      []string `koanf:"months"`
	Years       []string `koanf:"years"`
	Location    string   `koanf:"location"` // default UTC
}

// Times is a part of the day, up to but not including its end.
type Times struct {
	Start string `koanf:"start_time" json:"start_time"`
	End   string `koanf:"end_time"   json:"end_time"`
}

func (m *Mute) compile() (interval timeinterval.TimeInterval, _ error) {
	if len(m.Times)+len(m.Weekdays)+len(m.DaysOfMonth)+len(m.Months)+len(m.Years) == 0 {
		return interval, errors.New("times: missing, so this would mute for ever; give times, weekdays, days_of_month, months or years")
	}
	location, err := time.LoadLocation(m.Location)
	if err != nil {
		return interval, fmt.Errorf("location: %q is not a time zone; write one such as Europe/Berlin", m.Location)
	}
	interval.Location = &timeinterval.Location{Location: location}
	return interval, cmp.Or(
		parseRanges("times", m.Times, &interval.Times, `{start_time: "02:00", end_time: "04:00"}, and for a night two ranges that meet at 24:00 and 00:00`),
		parseRanges("weekdays", m.Weekdays, &interval.Weekdays, "a day or a range, such as saturday or monday:friday"),
		parseRanges("days_of_month", m.DaysOfMonth, &interval.DaysOfMonth, "a day or a range, such as 1:5, or -1 for the last"),
		parseRanges("months", m.Months, &interval.Months, "a month or a range, such as december or 1:3"),
		parseRanges("years", m.Years, &interval.Years, "a year or a range, such as 2030:2031"),
	)
}

// parseRanges goes through JSON, since the library exports no other parser.
func parseRanges[Written, Range any](key string, written []Written, ranges *[]Range, example string) error {
	for i, item := range written {
		var parsed Range
		encoded, _ := json.Marshal(item) // it holds only strings
		if err := json.Unmarshal(encoded, &parsed); err != nil {
			return fmt.Errorf("%s[%d]: %w; write %s", key, i, err, example)
		}
		*ranges = append(*ranges, parsed)
	}
	return nil
}

// schedule is a team's mute times.
type schedule []timeinterval.TimeInterval

func newSchedule(mutes []Mute) (s schedule, _ error) {
	for i := range mutes {
		interval, err := mutes[i].compile()
		if err != nil {
			return nil, fmt.Errorf("mute[%d].%w", i, err)
		}
		s = append(s, interval)
	}
	return s, nil
}

func (s schedule) contains(now time.Time) bool {
	return slices.ContainsFunc(s, func(interval timeinterval.TimeInterval) bool { return interval.ContainsTime(now) })
}

// sweepMutes finds the teams that are muted. It reads their wall clocks each
// minute, so a change of daylight saving time needs no arithmetic.
func (r *Router) sweepMutes(now time.Time) (changed bool) {
	r.mutesAt = time.Time{}
	for _, t := range r.teams {
		if len(t.mutes) == 0 {
			continue
		}
		r.mutesAt = now.Add(time.Minute - now.Sub(now.Truncate(time.Minute))) // keeps the monotonic reading
		if muted := t.mutes.contains(now); muted != t.muted {
			t.muted, changed = muted, true
		}
	}
	return changed
}

// muted reports whether an alert's team is in a mute time. Alerts about lagwatch's own settings never are.
func (r *Router) muted(s *alert.Stage) bool {
	t := r.teams[s.Team()]
	return t != nil && t.muted && s.Incident().Cluster != ""
}
