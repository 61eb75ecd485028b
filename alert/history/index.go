// Package history has what is asked of the past: an index of incidents, the spans of time in which groups
// were late, and the report that adds both up. It holds no store and reads no clock.
package history

import (
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"lagwatch/alert"
)

// IndexEntry is what a search needs of an incident. A search may read them all, so they are stored in a binary form.
type IndexEntry struct {
	ID, Cluster, Group, Topic, Team string
	// Words has the names of its alerts, its severity and its cause, in lower case.
	Words        string
	Began, Ended time.Time // Ended is zero while it is open.
	// Cleared is the recovery of one that is still open, while keep_firing_for runs. It is not stored.
	Cleared time.Time
	alert.Loss
	events string // its losses, from encodeLosses
	ending string // withdrawn, unrecovered, or empty
}

const withdrawn, unrecovered = "withdrawn", "unrecovered"

// EntryOf returns the entry of an incident that has fired.
func EntryOf(i *alert.Incident) IndexEntry {
	b := IndexEntry{
		ID: i.ID, Cluster: i.Cluster, Group: i.Group, Topic: i.Topic, Team: i.Team, Began: i.Began, Cleared: i.Cleared, Loss: i.Loss,
		Words: strings.ToLower(strings.Join(i.Alerts, " ") + " " + i.Severity.String() + " " + i.Cause), events: encodeLosses(i.Losses),
	}
	if i.Ended == nil {
		return b
	}
	b.Ended = *i.Ended
	ranItsCourse := func(s *alert.Stage) bool { return !s.End.Withdrawn }
	if len(i.Stages) > 0 && !slices.ContainsFunc(i.Stages, ranItsCourse) {
		b.ending = withdrawn
	} else if !i.Recovered {
		b.ending = unrecovered
	}
	return b
}

// State is the word that pages give it.
func (b *IndexEntry) State() string {
	switch {
	case b.Ended.IsZero() && b.Cleared.IsZero():
		return "open"
	case b.Ended.IsZero():
		return "clearing"
	case b.ending == "":
		return "resolved"
	}
	return "ended"
}

// WasWithdrawn reports whether the incident ended only because its rule, its subject or its cluster went away.
func (b *IndexEntry) WasWithdrawn() bool { return b.ending == withdrawn }

// IsEarlierFault reports whether this is another fault like an incident's, which was over before that began.
// One that was cut short by a reload does not count, since the incident may be the same fault going on.
func (b *IndexEntry) IsEarlierFault(i *alert.Incident) bool {
	sameSubject := b.Cluster == i.Cluster && b.Group == i.Group && b.Topic == i.Topic
	if !sameSubject || b.WasWithdrawn() || b.Ended.IsZero() || b.Ended.After(i.Began) {
		return false
	}
	names := i.Alerts
	if i.IsStaged() {
		names = alert.BuiltInStages()
	}
	return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(b.Words, strings.ToLower(name)+" ") })
}

// Period is the time from Since up to Until. A zero time sets no limit.
type Period struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
}

// Overlaps reports whether the incident was open at some time in the period.
func (b *IndexEntry) Overlaps(p Period) bool {
	return (p.Until.IsZero() || b.Began.Before(p.Until)) && (b.Ended.IsZero() || !b.Ended.Before(p.Since))
}

// Encode returns the stored form of an incident that has ended.
func (b *IndexEntry) Encode() []byte {
	return encode([]int64{b.Began.UnixMilli(), b.Ended.UnixMilli(), b.Lost, b.Skipped, b.PossiblyLost}, b.ID, b.Cluster, b.Group, b.Topic, b.Team, b.Words, b.events, b.ending)
}

// Decode reads what Encode wrote.
func (b *IndexEntry) Decode(row []byte) {
	var began, ended int64
	decode(row, []*int64{&began, &ended, &b.Lost, &b.Skipped, &b.PossiblyLost}, &b.ID, &b.Cluster, &b.Group, &b.Topic, &b.Team, &b.Words, &b.events, &b.ending)
	b.Began, b.Ended = time.UnixMilli(began), time.UnixMilli(ended)
}

// encode writes varints, and then texts that each follow their length.
func encode(numbers []int64, texts ...string) (row []byte) {
	for _, n := range numbers {
		row = binary.AppendVarint(row, n)
	}
	for _, text := range texts {
		row = append(binary.AppendUvarint(row, uint64(len(text))), text...)
	}
	return row
}

// decode reads what encode wrote. A field that the row lacks is zero.
func decode(row []byte, numbers []*int64, texts ...*string) {
	for _, n := range numbers {
		value, size := binary.Varint(row)
		*n, row = value, row[max(0, size):]
	}
	all, at := string(row), 0 // one allocation for every text
	for _, text := range texts {
		length, size := binary.Uvarint(row[at:])
		start := at + max(0, size)
		at = start + int(min(length, uint64(len(row)-start)))
		*text = all[start:at]
	}
}
