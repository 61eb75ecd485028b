package replay

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// memory stands in for the state file, so that a judge knows no more after a restart than the daemon's did.
type memory struct {
	clock    time.Duration
	deferred health.LostTotals
	groups   map[string]health.Record
	topics   map[string]logs.Record
}

func newMemory() *memory {
	return &memory{groups: map[string]health.Record{}, topics: map[string]logs.Record{}}
}

func (m *memory) save(changes *health.Memory) {
	m.clock = max(m.clock, changes.Clock)
	if changes.Deferred != nil {
		m.deferred = changes.Deferred
	}
	for _, record := range changes.Groups {
		m.groups[record.Group] = record
		if record.Gone {
			delete(m.groups, record.Group)
		}
	}
	for _, record := range changes.Topics {
		m.topics[record.Topic] = record
		if record.Gone {
			delete(m.topics, record.Topic)
		}
	}
}

func (m *memory) load() health.Memory {
	return health.Memory{Clock: m.clock, Deferred: m.deferred, Groups: asStored(m.groups), Topics: asStored(m.topics)}
}

// asStored returns the records with only what their JSON keeps. Like the state file, it leaves out one that cannot be written.
func asStored[Record any](byName map[string]Record) (records []Record) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		var stored Record
		if encoded, err := json.Marshal(new(byName[name])); err == nil && json.Unmarshal(encoded, &stored) == nil {
			records = append(records, stored)
		}
	}
	return records
}
