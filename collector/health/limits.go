package health

import (
	"time"

	"lagwatch/collector/health/cadence"
	"lagwatch/collector/health/tail"
	"lagwatch/collector/logs"
)

// Limits holds every threshold of time for a group on a topic. The examples are for the default settings.
type Limits struct {
	Poll        time.Duration // poll_interval
	StallWindow time.Duration // stall_window

	// Prompt is how long data waits on even the promptest consumer, as polls see it: 30s.
	Prompt time.Duration
	// Commits is how long data normally waits for one of this group's commits.
	Commits time.Duration
	// Overdue is the wait for a commit that no jitter explains: Prompt, and one and a half times Commits.
	// A speed is believed for this long after a commit. To be called stuck, Grace is enough if that is less.
	Overdue time.Duration
	// Late is the allowance, which is how long unread data may wait: 10m.
	Late time.Duration
	// LateSource says where Late comes from.
	LateSource Source
	// Cadence has the periods by which Commits and a schedule are learned.
	Cadence cadence.Periods

	// Grace, Trend and the tail's Flush are shorter where retention is, so that waiting does not use up the time that is left to act.

	// Grace is how long a commit may stand before its partition gets no benefit of the doubt: Late.
	Grace time.Duration
	// Trend is the time over which speeds are measured: trend_window.
	Trend time.Duration
	// Tail has the periods by which the last offsets of an idle partition are judged.
	Tail tail.Periods
}

// ScheduleMargin is how many times its usual wait a group with a schedule is allowed.
const ScheduleMargin = cadence.Margin

// Source says where an allowance comes from.
type Source string

// The sources, as the API names them.
const (
	FromStallWindow Source = "stall_window"
	FromSchedule    Source = "schedule"        // It is twice the usual wait that was learned.
	FromMaxDelay    Source = "max_delay"       // It is the team's, or that of an entry under delays.
	FromCommits     Source = "commit_interval" // The group commits, or is polled, less often than its max_delay.
)

const (
	// These are the most that Grace, Trend and Flush may take, as one part in so many of the retention.
	graceParts, trendParts, flushParts = 10, 4, 2

	flushWindows = 6 // Flush, in stall windows
	keepUpWaits  = 4 // A group is continuous after this many LongWaits with none: two stall windows.
)

// newLimits takes a maxDelay of 0 for none.
func newLimits(options logs.Options, maxDelay time.Duration, learned *cadence.Cadence, retention logs.Maybe[time.Duration]) Limits {
	l := Limits{Poll: options.PollInterval, StallWindow: options.StallWindow, Prompt: prompt(options), Cadence: cadencePeriods(options)}
	l.Commits = learned.Interval(l.Cadence)
	l.Overdue = l.Prompt + l.Commits + l.Commits/2

	// A group that has once kept up for 20 minutes has no schedule, so its outages never lengthen its allowance.
	bySchedule := ScheduleMargin * learned.Usual()
	switch {
	case maxDelay > 0:
		l.Late, l.LateSource = maxDelay, FromMaxDelay
		if least := max(l.Prompt, learned.LeastDelay(maxDelay, l.Cadence)); least > maxDelay {
			l.Late, l.LateSource = least, FromCommits
		}
	case bySchedule > options.StallWindow:
		l.Late, l.LateSource = bySchedule, FromSchedule
	default:
		l.Late, l.LateSource = options.StallWindow, FromStallWindow
	}

	l.Grace, l.Trend = l.Late, options.TrendWindow
	l.Tail = tail.Periods{AtOnce: l.Poll + l.Poll/2, Pause: l.StallWindow / 2, Flush: flushWindows * options.StallWindow}
	if retention.Known {
		l.Grace = min(l.Grace, retention.Value/graceParts)
		l.Trend = min(l.Trend, retention.Value/trendParts)
		l.Tail.Flush = min(l.Tail.Flush, retention.Value/flushParts)
	}
	return l
}

// LongWait is the shortest wait that is an outage or part of a schedule: 5m.
func (l *Limits) LongWait() time.Duration { return l.Cadence.LongWait }

// Missed is the wait by which one commit has been missed: Prompt and Commits. It is a little under Overdue, and the table of
// causes counts by it. Say that all members hang at once, between commits that each makes once a minute. When the first
// is Overdue the others have only Missed theirs, and the first must not be blamed alone.
func (l *Limits) Missed() time.Duration { return min(l.Prompt+l.Commits, l.Grace) }

// Brief is the longest wait for a commit that a restart may forget: between 30s and 2m30s.
func (l *Limits) Brief() time.Duration {
	return min(max(l.Overdue, l.StallWindow/20), l.StallWindow/4)
}

// Speed is the least time over which commits show a speed: 2m30s.
func (l *Limits) Speed() time.Duration { return l.Trend / 4 }

// Deploy is how long a state must have lasted before it is taken for more than a deploy: 2m30s.
func (l *Limits) Deploy() time.Duration { return l.Grace / 4 }

// Lasting is how long a backlog, or a group with no members and no commits, must have been so to count as such: 5m.
func (l *Limits) Lasting() time.Duration { return l.Late / 2 }

// Fault is how long a commit must have been stuck before it can be the reason that a group is late: 5m.
func (l *Limits) Fault() time.Duration { return l.Grace / 2 }

// Loop is how long we wait for a rebalance loop to come round: 5m, as is max.poll.interval.ms. Under a shorter allowance
// the first message cannot wait for that, so a loop is told as the hang that it begins with.
func (l *Limits) Loop() time.Duration { return min(l.Grace, l.StallWindow) / 2 }

// prompt is Limits.Prompt.
func prompt(options logs.Options) time.Duration { return 2 * options.PollInterval }

func cadencePeriods(options logs.Options) cadence.Periods {
	longWait := max(options.StallWindow/2, 2*prompt(options))
	return cadence.Periods{LongWait: longWait, KeepUp: keepUpWaits * longWait, Slack: prompt(options)}
}
