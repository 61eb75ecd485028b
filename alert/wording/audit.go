package wording

import (
	"fmt"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// These are the words of the audit.

// AuditAssumptions stand beside its figures.
const AuditAssumptions = "Each time is the earliest at which Kafka may delete an unread record. It deletes whole segments, so the loss often comes later. " +
	"Records to come are taken to be stamped when they are sent, and to arrive as in the last minutes or the last day watched, whichever was busier."

var doubts = map[health.Doubt]string{
	health.NotReadWhole:     "Some of its commits or logs could not be read.",
	health.RetentionUnknown: "The topic's retention could not be read, which needs DescribeConfigs.",
	health.NoCommits:        "The group has no commit on some or all of the topic, so nothing shows where it is.",
	health.AgeUnknown:       "Its oldest unread record has not been dated yet.",
	health.SizeUnknown:      "The topic has a size limit, and the size of its records is not known.",
	health.RateUnknown:      "The topic has a size limit, and one look shows no rate of input.",
	health.NoInputYet:       "The topic has a size limit, and next to nothing has arrived in the time that it was watched, which is under an hour.",
}

// Survival says which limit comes first, and what is not known.
func Survival(c *health.Consumption, s health.Survival) string {
	doubt := doubts[s.Doubt]
	switch {
	case !s.Time.Known && s.Doubt != health.NoDoubt:
		return doubt
	case !s.Time.Known && c.Logs.Retention.Bytes.Known:
		return "Only a size limit applies, and next to nothing arrives."
	case !s.Time.Known && c.Logs.Retention.Compacted:
		return "No limit of time or size applies. Compaction may still drop a record once a newer one has its key."
	case !s.Time.Known:
		return "No limit of time or size applies."
	case c.Logs.OldTimestamps.Value:
		return OldTimestamps
	case s.Time.Value == 0:
		return fmt.Sprintf("Unread records on partition %d have been deleted, or can be now.", s.Partition)
	case s.Doubt != health.NoDoubt:
		return fmt.Sprintf("%s It could stop for at most %s.", doubt, text.Span(s.Time.Value))
	case s.BySize:
		return fmt.Sprintf("Partition %d would fill its retention.bytes first.", s.Partition)
	case c.Logs.Retention.Time.Value-s.Time.Value < time.Second:
		return fmt.Sprintf("The topic keeps a record for %s.", text.Span(c.Logs.Retention.Time.Value))
	}
	limit := c.Logs.Retention.Time.Value
	return fmt.Sprintf("The topic keeps a record for %s, and the oldest unread one on partition %d has used %s of that.", text.Span(limit), s.Partition, text.Span(limit-s.Time.Value))
}

// NoMembersKeepPace is for a load that no number of members could read.
const NoMembersKeepPace = "At that load one partition alone would get more than a member has been seen to read."

// LooksDead says why a group seems to be dead.
func LooksDead(g *health.Group) string {
	if g.Dormant() {
		return Dormancy(g)
	}
	return fmt.Sprintf("It has had no member, and no commit has moved, in %s of watching.", text.Span(g.IdleFor))
}

// NoReader never calls a topic unread without saying which readers cannot be seen. LeftOut counts the groups that are not watched.
func NoReader(rate logs.Maybe[float64], leftOut int) string {
	input, unwatched := "", ""
	if rate.Known {
		input = "Its input is " + text.Rate(rate.Value) + "/s."
	}
	if leftOut > 0 {
		unwatched = fmt.Sprintf("A filter or the shard also leaves out %s.", text.Plural(leftOut, "group"))
	}
	return text.Sentences("No group that lagwatch can see has a commit or a partition on it. Readers that do not commit are invisible.", unwatched, input)
}

// LastCommit says when a commit on a topic was last seen to move. It is "" after a single look, since Kafka does not tell.
func LastCommit(ago, watched logs.Maybe[time.Duration]) string {
	switch {
	case ago.Known:
		return "last commit " + text.Span(ago.Value) + " ago"
	case watched.Value >= time.Second:
		return "no commit in " + text.Span(watched.Value) + " of watching"
	}
	return ""
}
