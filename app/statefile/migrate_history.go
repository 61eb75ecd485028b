package statefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"lagwatch/internal/store"
)

// The history keeps its rows and its index by beginning. The other two indexes are new in format 3.
const (
	pastIncidents store.Table = store.Deflated + "incidents"
	byBeginning   store.Table = "incident_index"
	byGroup       store.Table = "incidents_by_group"
	byID          store.Table = "incidents_by_id"
)

// takeRecords returns the records of the live incidents, by id, and the changes that index the rest of the history.
// An incident went to the history once its resolves were queued. If one still waits, it comes back out.
func takeRecords(old store.View, live map[string][]*stage) (records map[string]oldRecord, changes []store.Change, err error) {
	records = map[string]oldRecord{}
	keep := func(id string, row store.Row) {
		var record oldRecord
		if row.Decode(&record) {
			records[id] = record
		}
	}
	if err = old.Each(openIncidents, func(row store.Row) { keep(row.Key, row) }); err != nil {
		return nil, nil, err
	}
	var readErr error
	take := func(key string, entry []byte) {
		id, group, ended := readIndexEntry(entry)
		if live[id] == nil || records[id] != nil {
			const groupKeyLength, timeKeyLength = 12, 11
			groupKey := fmt.Sprintf("%s%0*x%s", store.Key(group)[:groupKeyLength], timeKeyLength, max(0, ended), key)
			changes = append(changes, byGroup.Put(groupKey, store.Raw(entry)), byID.Put(id+"/"+key, store.Raw{}))
			return
		}
		changes = append(changes, pastIncidents.Delete(key), byBeginning.Delete(key))
		switch stored, found, err := old.Get(pastIncidents, key); {
		case err != nil:
			readErr = err
		case found:
			keep(id, stored)
		}
	}
	isIndexed := map[string]bool{}
	indexErr := old.Each(byBeginning, func(row store.Row) {
		isIndexed[row.Key] = true
		take(row.Key, row.Raw())
	})
	// An incident whose entry was lost to damage could be neither found nor pruned.
	rowsErr := old.Each(pastIncidents, func(row store.Row) {
		if isIndexed[row.Key] {
			return
		}
		if record := new(indexedRecord); row.Decode(record) {
			entry := record.indexEntry()
			changes = append(changes, byBeginning.Put(row.Key, store.Raw(entry)))
			take(row.Key, entry)
		}
	})
	return records, changes, errors.Join(indexErr, rowsErr, readErr)
}

// indexedRecord is what an index entry holds of an incident.
type indexedRecord struct {
	ID, Cluster, Group, Topic, Team, Severity, Cause string
	Alerts                                           []string
	Began, Ended                                     time.Time
	Lost, Skipped                                    int64
	PossiblyLost                                     int64 `json:"possibly_lost"`
	Losses                                           []struct {
		Began, Updated   time.Time
		Records, Skipped int64
		Possible         bool
	}
}

// indexEntry returns the entry that format 2 wrote.
func (r *indexedRecord) indexEntry() []byte {
	var losses []byte
	for _, loss := range r.Losses {
		losses = appendVarints(losses, loss.Began.UnixMilli(), loss.Updated.UnixMilli())
		if loss.Possible {
			losses = appendVarints(losses, 0, 0, loss.Records+loss.Skipped)
		} else {
			losses = appendVarints(losses, loss.Records, loss.Skipped, 0)
		}
	}
	words := strings.ToLower(strings.Join(r.Alerts, " ") + " " + r.Severity + " " + r.Cause)
	entry := appendVarints(nil, r.Began.UnixMilli(), r.Ended.UnixMilli(), r.Lost, r.Skipped, r.PossiblyLost)
	for _, text := range []string{r.ID, r.Cluster, r.Group, r.Topic, r.Team, words, string(losses)} {
		entry = append(binary.AppendUvarint(entry, uint64(len(text))), text...)
	}
	return entry
}

func appendVarints(row []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		row = binary.AppendVarint(row, n)
	}
	return row
}

// readIndexEntry reads five varints, of which the second is the end in Unix milliseconds, and then texts that follow their lengths.
func readIndexEntry(entry []byte) (id, group string, ended int64) {
	r := bytes.NewBuffer(entry)
	var numbers [5]int64
	for i := range numbers {
		numbers[i], _ = binary.ReadVarint(r) // The row has passed its checksum.
	}
	var texts [3]string // the id, the cluster and the group
	for i := range texts {
		length, _ := binary.ReadUvarint(r)
		texts[i] = string(r.Next(int(min(length, uint64(r.Len())))))
	}
	return texts[0], texts[2], numbers[1]
}
