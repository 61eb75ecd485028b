package logs

// TailQuestion asks whether the offsets of a partition from From up to, but not
// including, To hold a record that a read_committed consumer would be given.
type TailQuestion struct {
	Topic     string
	Partition int32
	From, To  int64
}

// TailOutcome says whether a tail could be read.
type TailOutcome uint8

// The outcomes.
const (
	TailNotRead   TailOutcome = iota // The fetch failed, was throttled or was over budget, so it is worth asking again.
	TailRead                         // The fetch settled the question.
	TailForbidden                    // Read is not granted on the topic.
	TailsOff                         // The cluster is configured with read_tails: false.
)

// TailAnswer is what a read_committed Fetch showed.
type TailAnswer struct {
	Outcome TailOutcome
	// FirstRecord is the first offset that holds such a record, or To if only markers and aborted records lie there.
	FirstRecord int64
}
