package sim

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// A time in the model is the duration since its world began.
const (
	tick  = 5 * time.Second
	never = time.Duration(math.MaxInt64 / 2)

	watchedFor     = 10 * time.Hour // from lagwatch's first start to the end of a world
	retentionCheck = 5 * time.Minute
)

// lagwatch's documented defaults.
const (
	pollInterval    = 15 * time.Second
	refreshInterval = 30 * time.Second
	stallWindow     = 10 * time.Minute
	trendWindow     = 10 * time.Minute
	laggingFor      = 5 * time.Minute
	groupWait       = 10 * time.Second
	groupInterval   = 5 * time.Minute
	longestHold     = time.Minute // This is how long a new warning may wait behind another message of its kind.
)

// span is the time from one moment up to, but not including, another.
type span struct{ from, to time.Duration }

func (s span) contains(t time.Duration) bool { return s.from <= t && t < s.to }
func (s span) overlaps(o span) bool          { return s.from <= o.to && o.from < s.to }
func (s span) String() string                { return clock(s.from) + "-" + clock(s.to) }

// uptime says when lagwatch runs.
type uptime struct {
	installed, end time.Duration
	outages        []span          // each from the last poll of one run to the first of the next
	total          []time.Duration // the time that it had run by each tick
}

func newUptime(installed, end time.Duration, outages []span) uptime {
	u := uptime{installed: installed, end: end, outages: outages}
	var total time.Duration
	for t := time.Duration(0); t <= end; t += tick {
		u.total = append(u.total, total)
		if t >= installed && !slices.ContainsFunc(outages, func(o span) bool { return o.contains(t) }) {
			total += tick
		}
	}
	return u
}

func (u *uptime) up(t time.Duration) bool { return t >= 0 && u.watched(t, t+tick) > 0 }

// watched returns how long lagwatch ran between two times.
func (u *uptime) watched(from, to time.Duration) time.Duration {
	return u.total[min(to, u.end)/tick] - u.total[min(from, u.end)/tick]
}

// after returns the time by which lagwatch has run for a further d, or never.
func (u *uptime) after(t, d time.Duration) time.Duration {
	i, _ := slices.BinarySearch(u.total, u.total[min(t, u.end)/tick]+d)
	if i == len(u.total) {
		return never
	}
	return time.Duration(i) * tick
}

func clock(t time.Duration) string {
	if t >= never {
		return "never"
	}
	s := int(t.Seconds())
	return fmt.Sprintf("%02d:%02d:%02d", s/3600, s/60%60, s%60)
}

// short writes a duration without its trailing zero units.
func short(d time.Duration) string {
	s := d.Round(time.Second).String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	return strings.Replace(s, "h0m", "h", 1)
}
