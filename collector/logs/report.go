package logs

import "time"

// Report is all that one poll measured of a cluster's topics. It is never changed, so
// any number of readers may share it. Every name in it is valid UTF-8 but otherwise untrusted.
type Report struct {
	// ClusterID is the id of the Kafka cluster that was read, or empty if none has been seen.
	ClusterID string
	Time      time.Time
	Shard     Shard // Groups are shared out among the shards, and topics are not.

	// Err says why the poll read nothing. Brokers and Topics are then empty.
	Err error
	// Problems has one sentence for each part that could not be read.
	Problems []string
	// UnknownPartitions counts partitions whose start or end could not be read.
	UnknownPartitions int

	Brokers []Broker  // sorted by id
	Topics  []Topic   // sorted by name
	Traffic []Traffic // of the followed topics, sorted
}

// Topic returns the named topic, or nil.
func (r *Report) Topic(name string) *Topic {
	return Find(r.Topics, name, func(t *Topic) string { return t.Name })
}
