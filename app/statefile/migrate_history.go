package statefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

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
func takeRecords(old store.View, live map[string][]*stage) (records map[string]object, changes []store.Change, err error) {
	records = map[string]object{}
	if err = eachObject(old, openIncidents, func(id string, row object) { records[id] = row }); err != nil {
		return nil, nil, err
	}
	var readErr error
	err = old.Each(byBeginning, func(row store.Row) {
		id, group, ended := readIndexEntry(row.Raw())
		if live[id] == nil || records[id] != nil {
			const groupKeyLength, timeKeyLength = 12, 11
			key := fmt.Sprintf("%s%0*x%s", store.Key(group)[:groupKeyLength], timeKeyLength, max(0, ended), row.Key)
			changes = append(changes, byGroup.Put(key, store.Raw(row.Raw())), byID.Put(id+"/"+row.Key, store.Raw{}))
			return
		}
		changes = append(changes, pastIncidents.Delete(row.Key), byBeginning.Delete(row.Key))
		switch stored, found, err := old.Get(pastIncidents, row.Key); {
		case err != nil:
			readErr = err
		case found:
			records[id], _ = decode(stored)
		}
	})
	return records, changes, errors.Join(err, readErr)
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
