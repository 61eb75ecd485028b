package wording

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// These are the guesses that can keep a group quiet, each with its evidence.

// Allowance says how long the group's data may wait, and why.
func Allowance(c *health.Consumption) string {
	if c.Group.ConnectorCrashed() && c.Late > 0 && c.Wait < c.Allowance {
		return usualAllowance(c) + " It is late sooner because its connector failed."
	}
	return usualAllowance(c)
}

func usualAllowance(c *health.Consumption) string {
	allowance := "Data may wait " + text.Span(c.Allowance)
	switch c.AllowanceSource {
	case health.FromSchedule:
		return allowance + scheduleEvidence(c) + " A crash loop would look the same as such a schedule."
	case health.FromMaxDelay:
		return allowance + ", which is the max_delay set for it."
	case health.FromCommits:
		return fmt.Sprintf("%s, since its max_delay of %s is less than the gap between its commits plus two polls.", allowance, text.Span(c.MaxDelay))
	default:
		return allowance + ", which is stall_window."
	}
}

func scheduleEvidence(c *health.Consumption) string {
	if c.Allowance > health.ScheduleMargin*c.LongestWait {
		return fmt.Sprintf(". It has waited up to %s, and this also covers the time between such waits.", text.Span(c.LongestWait))
	}
	return fmt.Sprintf(", which is twice the %s that it has usually waited.", text.Span(c.Allowance/health.ScheduleMargin))
}

// Dormant says what follows from being dormant, for a group that another has succeeded or for one that
// is only long dead. Dormancy gives the reason.
func Dormant(hasSuccessor bool) string {
	if hasSuccessor {
		return "It is dormant, and the built-in rules send nothing about it."
	}
	return "It is dormant, so the built-in rules give it at most a warning."
}

// Dormancy says why nobody is paged for a group. It is "" for one that is not dormant.
func Dormancy(g *health.Group) string {
	switch d := g.Dormancy; {
	case !g.Dormant():
		return ""
	case g.Activity == health.Replaced && d.Sibling == "":
		return "It is taken as replaced by a group whose name differs only by a random token."
	case g.Activity == health.Replaced:
		return fmt.Sprintf("It is taken as replaced: %s appeared about when it stopped, and the names differ only by a random token.", text.Name(d.Sibling))
	case d.Sibling != "":
		return fmt.Sprintf("It has not been seen to run, and is taken as left behind by %s, whose name differs only by a random token.", text.Name(d.Sibling))
	case d.Lost:
		return "It has not been seen to run, and its unread records were already being deleted at first sight."
	default:
		return fmt.Sprintf("It has not been seen to run, and was %s behind at first sight.", text.Span(d.Behind))
	}
}

// UnsureTail says that the last unread offsets may not be records, and what would settle that. It is "" if none is unsure.
func UnsureTail(c *health.Consumption) string {
	if c.Unsure == 0 {
		return ""
	}
	doubt := fmt.Sprintf("The last offsets on %s are in doubt: they may be unread records, or markers and aborted records.", text.Partitions(int(c.Unsure)))
	switch c.TailAccess {
	case logs.TailForbidden:
		return doubt + " With Read on the topic, lagwatch could tell while they exist."
	case logs.TailsOff:
		return doubt + " Without read_tails: false, lagwatch could tell while they exist."
	default:
		return doubt
	}
}

// AcceptWait says how to allow a wait that has ended, for a group that keeps up and then stops on purpose.
func AcceptWait(c *health.Consumption, wait time.Duration) string {
	return "If that wait was meant, accept it " + delayEntry(c, wait) + "."
}

// delayEntry gives the line of configuration that accepts a wait.
func delayEntry(c *health.Consumption, wait time.Duration) string {
	return allowanceEntry(c, withRoom(wait))
}

// withRoom adds half as much again to a wait.
func withRoom(wait time.Duration) time.Duration {
	return (wait + wait/2 + time.Minute).Truncate(time.Minute)
}

func allowanceEntry(c *health.Consumption, allowance time.Duration) string {
	pattern := func(name string) string { return strconv.Quote(regexp.QuoteMeta(name)) }
	entry := text.Name(fmt.Sprintf("{groups: %s, topics: %s, max_delay: %s}", pattern(c.Group.Name), pattern(c.Topic), text.Span(allowance)))
	if c.Group.Team != "" {
		return "under the delays of the team " + text.Name(c.Group.Team) + " with " + entry
	}
	return "under delays with " + entry
}
