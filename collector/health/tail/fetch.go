package tail

import "math"

// fetch is how far Kafka has been asked about a tail.
type fetch uint8

const (
	notFetched fetch = iota
	// The offset of the commit is a record. A client that commits the offset that it
	// processed rests on one, so the offsets after it decide.
	commitIsRecord
	fetched
)

// Question returns the offsets that a Fetch should look at, if one could still change the answer.
func (t Tail) Question(f *Facts) (from, to int64, open bool) {
	from, to = f.Commit, f.end()
	if t.Fetch == commitIsRecord {
		from++
	}
	// A single offset that the group may have processed needs no reading, whatever it is.
	loneOffset := t.Markers == 1 && to == f.Commit+1 && f.mayHaveProcessedCommit()
	// On a quiet topic, retention takes the marker that a commit rests on. Once it has taken records, they are a loss whatever follows.
	lostRecords := t.unjudged(f.Commit) < f.Log.Start
	from = max(from, f.Log.Start)
	return from, to, t.Fetch != fetched && !loneOffset && !lostRecords && from < to
}

// Answered takes in the first record that a Fetch found in the offsets of Question, which end at to.
func (t Tail) Answered(f *Facts, firstRecord, to int64) Tail {
	onRecord := t.Fetch == notFetched && firstRecord == f.Commit
	unsureDeleted := t.Unsure > 0 && f.Commit+int64(t.Markers) < f.Log.Start
	// Only the record at the commit is left, and nothing shows that the group has processed it.
	recordInDoubt := t.Fetch == commitIsRecord && f.Habit == neverSeenIdle && t.Markers == 0 && to-f.Commit <= math.MaxUint16
	switch {
	case firstRecord >= to && recordInDoubt:
		return Tail{Unsure: uint16(to - f.Commit), Fetch: fetched}
	case onRecord && f.mayHaveProcessedCommit():
		t.Fetch = commitIsRecord
		return t
	case firstRecord >= to && unsureDeleted: // Nothing can tell any more what those were.
		return Tail{Markers: t.Markers, Unsure: uint16(min(to-f.Commit-int64(t.Markers), math.MaxUint16)), Fetch: fetched}
	}
	settled := Tail{Markers: int32(min(firstRecord-f.Commit, math.MaxInt32)), Fetch: fetched}
	if firstRecord < to {
		settled.Appended = aRecord
		if t.Fetch == commitIsRecord && f.Habit != oneShort {
			settled.Markers = 0 // The group is behind, and the record at its commit may be unread too.
		}
	}
	return settled
}
