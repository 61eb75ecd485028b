package store

import "iter"

// memoryRows stand in for a file that cannot be made yet. They do not change once the store is open.
type memoryRows struct{ changeSet }

func newMemoryRows(rows iter.Seq[Change]) memoryRows {
	m := memoryRows{newChangeSet()}
	for row := range rows {
		m.put(&stagedChange{Change: row})
	}
	return m
}

func (m memoryRows) get(id rowID) ([]byte, error) {
	if found := m.find(id); found != nil {
		return found.row, nil
	}
	return nil, nil
}

func (m memoryRows) descend(keys keyRange, visit func(key, row []byte) bool) error {
	m.changeSet.descend(keys, func(c *stagedChange) bool { return visit([]byte(c.key), c.row) })
	return nil
}

// each yields every row.
func (m memoryRows) each(yield func(Change) bool) {
	m.tree.Ascend(func(c *stagedChange) bool { return yield(c.Change) })
}

// noRows is the rows of a new file.
func noRows(func(Change) bool) {}
