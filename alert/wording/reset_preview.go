package wording

import (
	"fmt"

	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// These are the words of explain's preview of a restart and of an offset reset.

// Why there is no preview, or only half of one.
const (
	NoPreviewOfAbandoned = "Nothing is predicted for a topic that the group has left. " + AdviceOnAbandonedTopic
	NoPreviewOfUnread    = "Some offsets could not be read, so what a restart or a reset would do is unknown."
	NoPreviewOfAssigner  = "Nothing is predicted for a restart or a reset. A client that commits without joining its group usually keeps " +
		"its own offsets, and ignores the group's. Look at its checkpoint or savepoint, and at its own setting for where to start."
	NoPreviewOfShareStart = "A share group ignores auto.offset.reset: the broker keeps its place. " +
		"It can finish records out of order, so the counts below are estimates."
)

// What stands around the preview's tables and its command.
const (
	OnTheNextStart    = "On the next start, counting records on the whole topic:"
	CompactedCaveat   = "The topic is compacted, so it may hold fewer records than these counts of offsets."
	DryRunIsHarmless  = "This command changes nothing until --dry-run is replaced with --execute:"
	SkippingInRunbook = "Steps that skip records are in the runbook, with their dangers."
)

// ResumesAtCommits is for a group whose every commit is valid.
func ResumesAtCommits(toRead int64) string {
	return "auto.offset.reset matters only on a partition with no valid commit, and there is none: " +
		fmt.Sprintf("with earliest, latest or none, the next start resumes at the commits and has %s to read.", text.Records(toRead))
}

// NoValidCommitOn names the partitions on which auto.offset.reset applies.
func NoValidCommitOn(partitions []int32) string {
	return fmt.Sprintf("auto.offset.reset matters only where there is no valid commit: here on %s.", PartitionList(partitions))
}

// FailsWithNone says what auto.offset.reset=none does. A consumer needs a position on each
// partition before it fetches from any, so a missing commit fails first.
func FailsWithNone(lacksACommit bool) string {
	failure := "OffsetOutOfRangeException"
	if lacksACommit {
		failure = "NoOffsetForPartitionException"
	}
	return fmt.Sprintf("none: the consumer fails (%s in Java) until its offsets are reset.", failure)
}

// ResetMoves introduces the table of what a reset does.
func ResetMoves(partitions int) string {
	return fmt.Sprintf("An offset reset moves the group on the topic's %s:", Counted(partitions, "partition"))
}

// BeyondEndCaveat is for the partitions whose commit is past the end of the log. It is "" if there are none.
func BeyondEndCaveat(partitions []int32) string {
	if len(partitions) == 0 {
		return ""
	}
	return text.Sentences(
		fmt.Sprintf("The commit on %s lies beyond the end and does not tell what was read, so READ-AGAIN and SKIPPED are upper bounds.", PartitionList(partitions)),
		"A client that committed a leader epoch, as Java's does, may take it for truncation and start at the end even with earliest.",
		"Once the log grows past the commit, a consumer skips all before it without an error. A reset avoids both.")
}

// BeforeAReset says what must be stopped for Kafka to accept a reset. It may be "".
func BeforeAReset(client Client, protocol logs.Protocol, members logs.Maybe[int]) string {
	const pausingIsNotEnough = "A paused connector stays in its group, and Kafka resets only a group with no members."
	isEmpty := members == logs.Some(0)
	switch {
	case client == Sink && isEmpty:
		return "The group has no members, but see that the connector is stopped, and not paused or about to restart. " + pausingIsNotEnough
	case client == Sink:
		return "The connector must first be stopped, and not paused. " + pausingIsNotEnough
	case !members.Known:
		return "Stop the group first if it is running: Kafka resets only a group with no members."
	case !isEmpty:
		return fmt.Sprintf("Stop the group first: it has %s, and Kafka resets only a group with none.", Counted(members.Value, "member"))
	case protocol == logs.Classic, protocol == logs.Consumer:
		return "The group has no members, so Kafka will reset it. A running client that uses assign is no member, and would commit over the reset."
	}
	return ""
}
