package health

// causeRule is one row of the table of causes.
type causeRule struct {
	cause  Cause
	when   string // The manual's table is checked against this. Its times are the defaults of the Limits that the row uses.
	remedy remedy
	halts  bool // It leaves commits with no progress, as opposed to slowing them.
	// atFault returns the partitions to blame, or none if the row does not fit.
	atFault func(*symptoms) partitions
	// details adds what the cause's sentences need, beyond what every diagnosis has. It may be nil.
	details func(*symptoms, partitions, *Diagnosis)
}

// remedy says whether more members would help.
type remedy uint8

const (
	notKnown    remedy = iota
	start              // It needs members, and its speed says how many.
	moreMembers        // They would clear the backlog.
	repair             // No number of members would help.
)

// causes is the table of a late group's causes on a topic. The first row that fits decides, so
// each row may take it that none above it did. A row whose cause is unknown stops the search
// where the rows below could be wrong, since a wrong cause is worse than none.
//
// A group that is not late, at risk or losing data has no cause, whichever row fits. One that is catching
// up, or for which the table now says unknown, keeps the cause that it had. Both rules are in diagnosis.go.
//
// To add a cause, name it in cause.go and put its row above any that would also fit it. Tests
// then ask for a scene, a line in docs/causes.md and a section of the runbook. Give it sentences in package wording.
var causes = []causeRule{
	{
		cause: TaskFailed, remedy: repair, halts: true, atFault: (*symptoms).leftByFailedTasks,
		when: "Every task of its connector has failed; or some have, it is not paused, and no commit is stuck",
	},
	{
		cause: ConnectorPaused, remedy: repair, halts: true, atFault: (*symptoms).leftByPausedConnector,
		when: "Its connector is paused or stopped",
	},
	{
		cause: UnknownCause, atFault: (*symptoms).unseenSinceRestart,
		when: "lagwatch has just restarted, and has yet to see which partitions keep up; a cause that it had found stays",
	},
	{
		cause: TopicDropped, remedy: repair, halts: true, atFault: (*symptoms).leftByListener,
		when: "The group runs, and its subscription went while a commit was stuck",
	},
	{
		cause: UnknownCause, atFault: (*symptoms).loneAssignedPartition,
		when: "A client that uses `assign` has stopped on its only partition, as it would if it died or if a record kept failing",
	},
	{
		cause: NoMembers, remedy: start, halts: true, atFault: (*symptoms).leftByMembers,
		when: "The group has been empty for 2.5 minutes, with no commit",
	},
	{
		cause: Unassigned, remedy: repair, halts: true, atFault: (*symptoms).unassigned, details: nameOwners,
		when: "The group is stable, and a stuck partition has no owner, or one that does not subscribe to its topic",
	},
	{
		cause: UnknownCause, atFault: (*symptoms).unassignedTooBrieflyToTell,
		when: "The same, but the last rebalance ended less than two polls ago",
	},
	{
		cause: RebalanceLoop, remedy: repair, halts: true, atFault: (*symptoms).stuckInRebalances,
		when: "Commits are stuck, with rebalances over 75 seconds or more, the last within five minutes",
	},
	{
		cause: UnknownCause, atFault: (*symptoms).haltedTooBrieflyToTell,
		when: "No commit moves, and five minutes have yet to pass without a rebalance",
	},
	{
		cause: RewindLoop, remedy: repair, halts: true, atFault: (*symptoms).rewinding, details: nameOwners,
		when: "A commit keeps going back",
	},
	{
		cause: OpenTransaction, remedy: repair, halts: true, atFault: (*symptoms).behindOldTransaction, details: nameTransaction,
		when: "A commit is stuck while the last stable offset has not moved for five minutes",
	},
	{
		cause: Broker, remedy: repair, halts: true, atFault: (*symptoms).stuckOnOneBroker,
		when: "Three or more partitions are stuck, across members, and they are all that one broker leads",
	},
	{
		cause: Broker, remedy: repair, atFault: (*symptoms).behindOnOneBroker,
		when: "The same, with some or all of them behind and not stuck",
	},
	{
		cause: UnknownCause, atFault: (*symptoms).stuckWithOwnersHidden,
		when: "Several commits are stuck, and a rebalance hides their owners",
	},
	{
		cause: AllStuck, remedy: repair, halts: true, atFault: (*symptoms).stuckOnEveryMember, details: countOwners,
		when: "No commit has moved for five minutes, on two or more members",
	},
	{
		cause: StuckMember, remedy: repair, halts: true, atFault: (*symptoms).ofStuckMembers, details: nameOwners,
		when: "All of one member's several partitions are stuck",
	},
	{
		cause: StuckPartition, remedy: repair, halts: true, atFault: (*symptoms).fewStuck, details: nameStuckOwners,
		when: "Up to three partitions, or a tenth of them, are stuck, and not all of several",
	},
	{
		cause: UnknownCause, atFault: (*symptoms).stuckOtherwise,
		when: "Commits are stuck in any other way",
	},
	{
		cause: SteadyDelay, remedy: repair, atFault: (*symptoms).steadilyDelayed,
		when: "Each commit leaves the same delay, and the group keeps pace",
	},
	{
		cause: UnknownCause, atFault: (*symptoms).holdingTheirDelay,
		when: "No drift in the delay has shown, but it has not been watched for long enough to rule one out",
	},
	{
		cause: UnknownCause, atFault: (*symptoms).crawlingWithOwnersHidden,
		when: "Commits leave a backlog, and a rebalance hides their owners",
	},
	{
		cause: UnknownCause, atFault: (*symptoms).crawlingTooBrieflyToTell,
		when: "No speed has been measured over 2.5 minutes, and the few commits so far are not clearly too slow, or a rebalance or rewind came among them",
	},
	{
		cause: HotPartition, remedy: repair, atFault: (*symptoms).hot, details: compareWithOtherPartitions,
		when: "A partition's input is above any member's speed, and three times the mean of the others",
	},
	{
		cause: SlowMember, remedy: repair, atFault: (*symptoms).ofSlowMembers, details: compareWithFastestMember,
		when: "Up to a quarter of the members are behind, at under 75% of a peer's speed",
	},
	{
		cause: ProducerSurge, remedy: moreMembers, atFault: (*symptoms).flooded, details: compareWithOnset,
		when: "Input rose 15% above what the group kept up with, and by more than reading fell",
	},
	{
		cause: FewerMembers, remedy: moreMembers, atFault: (*symptoms).leftToFewerMembers, details: compareWithOnset,
		when: "Reading fell when members left, and each that remains reads at least as fast as before",
	},
	{
		cause: ConsumerSlowdown, remedy: moreMembers, atFault: (*symptoms).slowed, details: compareWithOnset,
		when: "Reading fell below what the group kept up with",
	},
	{
		cause: UnderCapacity, remedy: moreMembers, atFault: func(s *symptoms) partitions { return s.crawling },
		when: "Commits leave a backlog, with no known change in either rate",
	},
}

// noClearCause stands for a row when none fits.
var noClearCause = causeRule{cause: UnknownCause}

// causeRule returns the first row that fits, and the partitions that it blames.
func (s *symptoms) causeRule() (*causeRule, partitions) {
	for i := range causes {
		if atFault := causes[i].atFault(s); len(atFault) > 0 {
			return &causes[i], atFault
		}
	}
	return &noClearCause, nil
}
