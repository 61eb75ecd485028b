package wording

import (
	"fmt"
	"strings"
	"time"

	"lagwatch/internal/text"
)

// These say how a group stands, on its page and in the commands. They take plain values, since a command may have only the API's rows.

// What is said in place of a cause's evidence.
const (
	CauseIsOver  = "That was seen earlier, and no longer holds."
	NoClearCause = "The offsets and members show no clear one."
)

// What is said of a topic that was asked for, and that the group does not have.
const (
	NothingOnTopics   = "It has no commit and no partition on the topics that were asked for."
	TopicMayBeDeleted = "The topic or the commits on it may have been deleted."
)

// NothingOnTopic names the topic between backticks.
func NothingOnTopic(topic string) string {
	return "This group has nothing on " + text.Name(topic) + "."
}

// OwnedByTeam names the group's team.
func OwnedByTeam(team string) string { return "It belongs to team " + team + "." }

// ListedAs gives the group as Kafka lists it.
func ListedAs(state string, members int, protocol string) string {
	return fmt.Sprintf("Kafka lists it as %s, with %s (%s protocol).", state, Counted(members, "member"), protocol)
}

// Counted writes "no members", "1 member" or "2 members".
func Counted(n int, noun string) string {
	if n == 0 {
		return "no " + noun + "s"
	}
	return text.Plural(n, noun)
}

// IfItStaysInactive says when Kafka can drop the group's commits.
func IfItStaysInactive(expiry time.Duration, atMost bool) string {
	within := "in"
	if atMost {
		within = "in at most"
	}
	return fmt.Sprintf("If it stays inactive, Kafka can drop its commits %s %s.", within, text.Span(expiry))
}

// OldestHasWaited is for a group that is known to be late, though its status is not known yet.
func OldestHasWaited(unread int64, age time.Duration) string {
	return fmt.Sprintf("The oldest of %s unread has waited %s.", text.Records(unread), text.Span(age))
}

// WithNoCommit stands beside a lag, and counts the records that wait on partitions with no commit.
func WithNoCommit(records int64) string { return text.Count(records) + " with no commit" }

// LagLeavesOut is for a table whose lag is counted from commits alone. It takes the names as they are to be shown.
func LagLeavesOut(group, topic string, records int64) string {
	return fmt.Sprintf("Group %s also has %s waiting on partitions of %s that have no commit, which LAG leaves out.", group, text.Records(records), topic)
}

// HasNoRow is for a group whose absence from a table is no good news.
func HasNoRow(group string) string {
	return fmt.Sprintf("Group %s has no row: its commits could not be read.", group)
}

// WithoutItsTime shortens the text of a Change for a row that already gives that time. It returns any other text as it is.
func WithoutItsTime(sentence string, at time.Time) string {
	rest, hasTime := strings.CutPrefix(sentence, "At "+at.UTC().Format("15:04:05 UTC")+" ")
	if !hasTime || rest == "" {
		return sentence
	}
	return strings.ToUpper(rest[:1]) + rest[1:]
}
