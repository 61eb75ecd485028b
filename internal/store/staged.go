package store

import (
	"github.com/google/btree"
)

// treeDegree sets how many rows a node of a tree in memory holds.
const treeDegree = 32

// stagedChange is a row's latest change. First and last number the Writes that
// have changed the row since a commit last took it.
type stagedChange struct {
	Change
	first, last uint64
}

// changeSet holds one change for each row. It is ordered, so that a read finds
// its rows without looking at the others.
type changeSet struct{ tree *btree.BTreeG[*stagedChange] }

func newChangeSet() changeSet {
	return changeSet{btree.NewG(treeDegree, func(a, b *stagedChange) bool {
		if a.table != b.table {
			return a.table < b.table
		}
		return a.key < b.key
	})}
}

// placeOf returns something to look a row up by.
func placeOf(id rowID) *stagedChange { return &stagedChange{Change: Change{rowID: id}} }

func (set changeSet) len() int { return set.tree.Len() }

// find returns nil if the row has no change.
func (set changeSet) find(id rowID) *stagedChange {
	change, _ := set.tree.Get(placeOf(id))
	return change
}

// put returns the change that it replaced, or nil.
func (set changeSet) put(change *stagedChange) *stagedChange {
	earlier, _ := set.tree.ReplaceOrInsert(change)
	return earlier
}

// remove takes a change out, unless a later one has replaced it.
func (set changeSet) remove(change *stagedChange) {
	if set.find(change.rowID) == change {
		set.tree.Delete(change)
	}
}

func (set changeSet) all() []*stagedChange {
	changes := make([]*stagedChange, 0, set.len())
	set.tree.Ascend(func(change *stagedChange) bool {
		changes = append(changes, change)
		return true
	})
	return changes
}

// descend visits the changes in a range from the last key to the first, for as long as visit returns true.
func (set changeSet) descend(keys keyRange, visit func(*stagedChange) bool) {
	end := rowID{keys.table, keys.below}
	if keys.below == "" {
		end.table += "\x00" // This sorts just after every row of the table.
	}
	set.tree.DescendLessOrEqual(placeOf(end), func(change *stagedChange) bool {
		if change.rowID == end {
			return true
		}
		return change.table == keys.table && change.key >= keys.from && visit(change)
	})
}
