package wording

import (
	"fmt"

	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// These say how an incident of a group ended.
const (
	OnTimeAgain        = "The group is on time again."
	BackAtItsDelay     = "The group is back at the delay that its rules accept."
	NoRecovery         = "This is not a recovery: auto.offset.reset decides where it starts next."
	CommitsGone        = "The group's commits on this topic are gone. " + NoRecovery
	LogPassedCommit    = "The log has grown past the commit, which has not moved. Unless it is reset, the records before it will be skipped."
	TopicRecreated     = "The topic was recreated, and what was unread went with the old one."
	StaysLost          = "What was deleted stays lost."
	NoMoreLost         = "No more is being lost."
	GroupReplaced      = "Another group has taken this one's place."
	GroupLeftTopic     = "The group no longer subscribes to this topic."
	GroupOnAnother     = "The group is now watched by another shard."
	GroupGone          = "The group was deleted, or is no longer watched."
	TopicOrCommitsGone = "The topic or the group's commits on it were deleted, or it is no longer watched."
)

// MayHaveSkipped is for a group that is on time because it has made its first commit on partitions where records waited.
func MayHaveSkipped(records int64) string {
	return fmt.Sprintf("The group now has a commit on the partitions that had none, where %s waited. "+
		"If its auto.offset.reset is latest it has skipped them, and they are in the log until retention takes them.", text.Records(records))
}

// PassedOver says how to get at the records that a group skipped after a truncation. It is "" for any other loss.
func PassedOver(e *health.Event) string {
	if e == nil || !e.PassedOver {
		return ""
	}
	return "The offsets that it passed over were written after the truncation, and may still be in the log. " +
		"Resetting the group to the first listed offset of each partition would read them, and read again what follows."
}
