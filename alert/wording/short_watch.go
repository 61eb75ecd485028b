package wording

import (
	"fmt"
	"slices"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// These are for the commands that watch a group for a short time, with no daemon and so with no history.

// What explain says of its own evidence.
const (
	RestsOnOneReading = "This rests on one reading."
	WatchedTooBriefly = "The group was not watched for long enough to show a cause."
	AskTheDaemon      = "A daemon has the history: ask it with --url."
)

// RestsOnWatching says for how long a cause was watched.
func RestsOnWatching(watched time.Duration) string {
	return "This rests on " + text.Span(watched) + " of watching."
}

// SeenInPlaceOfCause says what a watch showed that found no cause: the partitions whose commit stood still, and their owners.
func SeenInPlaceOfCause(watched time.Duration, unmoved []int32, owners []logs.Member) string {
	if len(unmoved) == 0 {
		return fmt.Sprintf("In %s of watching, its commits showed no clear cause.", text.Span(watched))
	}
	where := PartitionList(unmoved)
	if len(owners) > 0 {
		where += ", owned by " + Members(owners)
	}
	return fmt.Sprintf("In %s of watching, no commit moved on %s. So short a time cannot tell a stuck consumer from a slow one.", text.Span(watched), where)
}

// ObservationsOfShortWatch takes a late group, and leaves out that it has not been seen to keep up. That is true of
// every group in so short a time, and would suggest a longer max_delay for one that has simply stopped.
func ObservationsOfShortWatch(c *health.Consumption) []string {
	all, saysNothing := Observations(c, c.ChangesSince(c.Onset())), notSeenToKeepUp(c)
	return slices.DeleteFunc(all, func(line string) bool { return line == saysNothing })
}

// HasCaughtUp is how wait succeeds.
func HasCaughtUp(group string, partitions, topics int, after time.Duration) string {
	return fmt.Sprintf("%s has caught up on %s of %s, after %s.", text.Shell(group), Counted(partitions, "partition"), Counted(topics, "topic"), text.Span(after))
}

// DeletedDuringWait is a warning beside HasCaughtUp.
func DeletedDuringWait(partitions int) string {
	return fmt.Sprintf("Warning: on %s, records were deleted before it committed them, and may have gone unread.", Counted(partitions, "partition"))
}

// HasNotCaughtUp is how wait fails. Remaining lists what it still waited for. As an error, it has no full stop.
func HasNotCaughtUp(group string, after time.Duration, remaining string) string {
	return fmt.Sprintf("%s has not caught up after %s: %s", text.Shell(group), text.Span(after), remaining)
}

// MayHaveCaughtUp is how wait fails when all that remains is in doubt. As an error, it has no full stop.
func MayHaveCaughtUp(group string, after time.Duration, remaining string, tailsOff bool) string {
	return fmt.Sprintf("cannot tell whether %s has caught up after %s: %s. %s", text.Shell(group), text.Span(after), remaining, doubtOfWait(tailsOff))
}

// StillWaitingInDoubt is the warning that comes well before MayHaveCaughtUp.
func StillWaitingInDoubt(remaining string, tailsOff bool) string {
	return fmt.Sprintf("Warning: %s. %s. Still waiting.", remaining, doubtOfWait(tailsOff))
}

func doubtOfWait(tailsOff bool) string {
	const doubt = "Those offsets may be unread records, or only transaction markers and aborted records. "
	if tailsOff {
		return doubt + "Removing read_tails: false and granting Read on the topic would settle it"
	}
	return doubt + "Granting Read on the topic would settle it"
}
