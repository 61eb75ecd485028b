package wording

import "lagwatch/collector/health"

// The glossary is written here once. The page shows it, and make generate copies it into the runbook and the manual.

// Term is a word that lagwatch shows, and what it means.
type Term struct{ Name, Meaning string }

var statusMeanings = map[health.Status]string{
	health.LosingData:    "Records were deleted before the group committed them.",
	health.OutOfRange:    "A commit is past the end of the log, as after a topic is recreated.",
	health.AtRisk:        "Unread records have used over half of the retention, and the group is not gaining fast enough.",
	health.Stopped:       "The group is late, and nothing is reading the topic.",
	health.Stalled:       "The group is late and its commits make no progress, though it may still be running.",
	health.Blocked:       "The group is late because an open transaction holds back all that is unread.",
	health.FallingBehind: "The group is late, and its backlog grows although its commits move.",
	health.Lagging:       "The group is late. Its commits move, but it holds its distance or gains too slowly.",
	health.Unknown:       "Something could not be read, or has not been watched for long enough. It does not mean that all is well.",
	health.CatchingUp:    "The group is late, and is clearing its backlog fast enough.",
	health.Recovering:    "The group is on time again, and its alerts have yet to end.",
	health.Uncommitted:   "The group has no commit on some partition, so nothing shows how far it has read there.",
	health.OK:            "No record has waited longer than the allowance. The lag may still be large, or rising.",
	health.Abandoned:     "The group no longer subscribes to the topic, so it is not judged there.",
}

// StatusTerms lists the statuses, gravest first, and then the word that can stand beside any of them.
func StatusTerms() (terms []Term) {
	for _, status := range health.StatusesByRank() {
		terms = append(terms, Term{Label(status.String()), statusMeanings[status]})
	}
	return append(terms, Term{"Dormant", "Nobody is expected to run the group: it was long dead at first sight, or a deploy has replaced it. The built-in rules give it at most a warning."})
}

// FigureTerms lists the figures of a group.
func FigureTerms() []Term {
	return []Term{
		{"Lag", "How many offsets lie between the group's commit and the end of the log. Records that wait on a partition with no commit are added, and noted. Lag alone never makes a group late."},
		{"Age", "How long the oldest unread record has been in the log."},
		{"Allowance", "How long a record may wait: the max_delay set for the group, or else stall_window, which is 10 minutes by default. A schedule or rare commits can lengthen it. The group's page says which applies."},
		{"Late", "A record has waited for the whole allowance, or is waiting for a connector whose tasks have all failed."},
		{"Trend", "The lag over about the last hour."},
		{"Retention used", "The share of the topic's time or size limit that the oldest unread record has used. At 100% Kafka may delete it."},
		{"Until data can be deleted", "The time before Kafka may delete an unread record, if the group reads nothing meanwhile. The commands call it headroom."},
		{"Lost now", "The offsets between the commit and the start of the log, which have been deleted."},
		{"Consuming", "How many offsets a second the commits pass. Arriving is the same for the end of the log."},
		{"Members needed", "How many members would keep pace and clear the backlog, if the members are what limits the group."},
		{"Rebalances", "How many lagwatch has seen since it started."},
		{"–", "The value is not known. A dash never means zero."},
	}
}

// HistoryTerms lists the words of incidents and the report.
func HistoryTerms() []Term {
	return []Term{
		{"Incident", "One spell of trouble for a group on a topic, with all the alerts that it raised."},
		{"Clearing", "The trouble is over. The incident stays open for keep_firing_for, in case it comes back."},
		{"Resolved", "The incident ended in a recovery."},
		{"Ended", "The incident ended with no recovery seen, for example because the group was deleted."},
		{"Told", "The receivers that accepted a message about it."},
		{"Lost, at most", "All the offsets that the group may have missed: those lost, those possibly skipped and those possibly lost."},
		{"Possibly skipped", "After a loss, the commit moved past offsets that still existed. A reset to latest skipped them, and after a reset to earliest they were read."},
		{"Possibly lost", "The start of the log passed the last commit that lagwatch saw. The group may have read those records in time."},
		{"On time", "The share of the watched time in which no partition was late."},
		{"Not watched", "The share of the period in which lagwatch was down, or the group could not be judged or did not exist."},
	}
}
