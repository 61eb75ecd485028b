// Package logs follows a cluster's topics: when their records arrived, how fast
// they grow and what their retention may delete. It knows nothing of how a group
// is doing. It does no I/O and reads no clock.
//
// S is a log's start, C a group's committed offset and E the high watermark. A
// Tracker takes one Sample per poll, and asks for the Probes that date old offsets.
package logs

import "time"

// Sample is what one poll read. The Tracker takes ownership of it.
type Sample struct {
	Time time.Time // when the log ends were read
	// Uptime is that moment on the monotonic clock, which waits are measured by.
	Uptime time.Duration
	// Busy is the time spent polling since the previous Sample's Time, as opposed to waiting.
	Busy time.Duration
	Err  error // why nothing could be read; Brokers, Topics and Groups are then empty

	ClusterID string // as its brokers give it; empty if none has

	Brokers []Broker      // sorted by id
	Topics  []Topic       // sorted by name
	Groups  []GroupSample // sorted by name

	// GroupsListed says that every coordinator listed its groups without error.
	GroupsListed bool
	// GroupsHidden says that no group was listed, and that a question about one was refused.
	GroupsHidden bool
	// Lookups has the answer for each group that was asked for by name.
	Lookups map[string]Lookup
	// LeftOut names the listed groups that a filter or the shard leaves out.
	LeftOut []string
	// Probing says that probes will follow, as far as their budget goes.
	Probing bool
	// OffsetsRetention is how long an inactive group's commits are kept.
	OffsetsRetention Maybe[time.Duration]
	// Tails has the answers to the previous report's questions.
	Tails map[TailQuestion]TailAnswer
	// Connect is nil unless the cluster has a Kafka Connect configured.
	Connect *Connect
	// Problems has one sentence for each part that could not be read.
	Problems []string
}

// Broker is one member of the cluster.
type Broker struct {
	ID      int32
	Address string // host:port, as advertised
}

// Topic is a topic and its logs.
type Topic struct {
	Name       string
	ID         TopicID // zero where the cluster has no topic ids
	Retention  Retention
	Partitions []Log // indexed by partition

	// EpochEnds has, for each partition whose leader epoch has changed, the offset at
	// which the epoch that Tracker.Epoch named ends in the present log, or -1 if the leader cannot tell.
	EpochEnds map[int32]int64

	// OldTimestamps says that records arrive already older than the retention. The Tracker fills it in.
	OldTimestamps Maybe[bool]
	// Window is how long it keeps a record, by time or by size at today's rate. The Tracker fills it in.
	Window Maybe[time.Duration]
	// FirstSeen is the poll of this run that first listed it. The Tracker fills it in.
	FirstSeen Instant
	// UnreadFor is for how long this run has seen no group read it. The Tracker fills it in.
	UnreadFor time.Duration
	// Changes are its latest. The Tracker fills them in.
	Changes ChangeEvents
}

// Retention is what a topic's configuration lets the broker delete. Time and
// Bytes are absent where they set no limit, as on a topic that is only compacted.
type Retention struct {
	Known     bool // the configuration could be read
	Time      Maybe[time.Duration]
	Bytes     Maybe[int64] // per partition
	Compacted bool
	Tiered    bool
	ByArrival bool // Time counts from when the broker got a record, not from its timestamp
}

// NoLeader is the Leader of a partition that has none.
const NoLeader = -1

// Log is one partition.
type Log struct {
	Leader, Epoch int32 // Epoch is the leader epoch.
	Replicas, ISR []int32

	Start, End Maybe[int64] // S and E
	// Stable is the last stable offset: below E while a transaction is open.
	// It is read only where a group has committed.
	Stable Maybe[int64]

	Size         Maybe[int64] // bytes on the leader's disk, as of the last refresh
	SizedOffsets int64        // how many offsets those bytes held
	SizedEnd     int64        // E at that refresh

	// The Tracker fills these in.
	Rate           Maybe[float64] // offsets a second
	BytesPerOffset float64        // 0 where no size limit applies, or it is not known
	DailyRate      float32        // Rate over about a day, or the time watched. It is 0 where no size limit applies.
	SizeAtMost     bool           // Some of its bytes may yet prove to be purged records.
	SizeAtLeast    bool           // BytesPerOffset is only the least that it can be, until the log has been seen to grow.
}

// IsRead reports whether this poll read its start and its end.
func (l *Log) IsRead() bool { return l.Start.Known && l.End.Known }

// UnderReplicated reports whether a replica is out of sync.
func (l *Log) UnderReplicated() bool { return len(l.ISR) < len(l.Replicas) }

// LeaderPreferred reports whether the first replica leads.
func (l *Log) LeaderPreferred() bool { return len(l.Replicas) > 0 && l.Replicas[0] == l.Leader }

// Size returns the bytes on the leaders' disks, if every partition's is known.
func (t *Topic) Size() Maybe[int64] {
	var total Total[int64]
	for i := range t.Partitions {
		total.Include(t.Partitions[i].Size)
	}
	return total.Whole()
}

// Rate returns the offsets a second, if every partition's is known.
func (t *Topic) Rate() Maybe[float64] {
	var total Total[float64]
	for i := range t.Partitions {
		total.Include(t.Partitions[i].Rate)
	}
	return total.Whole()
}

// SeemsIdle reports whether its rate is known, and is under one offset in five minutes.
func (t *Topic) SeemsIdle() bool {
	const leastRate = 1.0 / 300
	rate := t.Rate()
	return rate.Known && rate.Value < leastRate
}

// SureWindow returns Window, unless a size limit applies whose reach is not known yet.
func (t *Topic) SureWindow() Maybe[time.Duration] {
	for i := 0; t.Retention.Bytes.Known && i < len(t.Partitions); i++ {
		log := &t.Partitions[i]
		if isSized := log.BytesPerOffset > 0 && !log.SizeAtLeast && !log.SizeAtMost; !log.Rate.Known || log.Rate.Value > 0 && !isSized {
			return Maybe[time.Duration]{}
		}
	}
	return t.Window
}

// Protocol is the way a group is coordinated.
type Protocol string

// The protocols, named as ListGroups names them.
const (
	Classic  Protocol = "classic"
	Consumer Protocol = "consumer" // KIP-848
	Streams  Protocol = "streams"
	Share    Protocol = "share"
)

// GroupSample is what one poll read of a listed group.
type GroupSample struct {
	Name       string
	Protocol   Protocol
	State      string // as the broker words it: Stable, Empty, PreparingRebalance, ...
	Standalone bool   // no member has ever joined; its clients use assign

	Coordinator int32 // the broker that gave its commits

	Unlisted  bool // it was found by name
	Fetched   bool // its commits were read
	Described bool // its members were read
	Members   []Member
	Epoch     int32 // of the group; 0 with the classic protocol
	// Subscribed lists the topics its members ask for, sorted. It is nil unless
	// the group is stable and every member's subscription could be read.
	Subscribed []string
	Topics     []TopicCommits // sorted by topic
}

// Member is one consumer in a group. Its fields are untrusted text.
type Member struct {
	ID, ClientID, Host string
	// InstanceID is empty unless it is a static member.
	InstanceID string `json:",omitempty"`
}

// TopicCommits lists the partitions of a topic that a group owns or has committed on. If
// there is none and a stable group subscribes to the topic, it lists them all.
type TopicCommits struct {
	Topic    string
	Commits  []Commit // sorted by partition
	ShareLag ShareLag
	// HasMetadata says that a commit carries text of the client's own, such as a list of the records that it has finished.
	HasMetadata bool
	// Unsubscribed has the members, by index, that own a partition of the topic and do not subscribe to it.
	Unsubscribed []int32
}

// ShareLag is a share group's lag by partition, as the broker counts it: without
// the records past C that are already done.
type ShareLag map[int32]int64

// Or returns the broker's count, or plainLag where it gave none.
func (s ShareLag) Or(partition int32, plainLag int64) int64 {
	if s == nil {
		return plainLag
	}
	if lag, ok := s[partition]; ok {
		return lag
	}
	return plainLag
}

// What a Commit holds in place of an owner or an offset.
const (
	NoOwner  = -1
	NoCommit = -1
)

// Commit is a group's place on one partition.
type Commit struct {
	Partition int32
	Owner     int32 // index into Members, or NoOwner
	Offset    int64 // or NoCommit
}

// Lookup is the answer to a question about a group that is not listed. Of several brokers' answers, the highest counts.
type Lookup uint8

// The answers.
const (
	NotAsked   Lookup = iota
	Unanswered        // by its coordinator
	Refused           // as when we may no longer describe it
	NotFound          // its coordinator has no commit of it
	Found
)
