package store

import (
	"iter"
	"slices"

	"lagwatch/internal/store/pages"
)

// salvage finds the whole rows in what is left of a file.
type salvage struct {
	source      *pages.File
	survey      *pages.Survey
	treeIsRight bool
	knownTables []Table

	remains *pages.Remains // It is nil until it is needed, since finding it takes a pass over the file.
	tables  [][]byte       // The one that had the last row comes first, since the next is likely to be of it too.
}

func (s *salvage) entries() iter.Seq[pages.Entry] {
	if s.remains == nil {
		s.remains = s.source.Remains(s.survey, s.treeIsRight)
		for _, table := range s.knownTables {
			s.tables = append(s.tables, []byte(table.name()))
		}
		for _, name := range s.remains.Tables {
			if name != metaTable {
				s.tables = append(s.tables, []byte(name))
			}
		}
	}
	return s.remains.Entries
}

// rowOf finds an entry's table by its checksum, so that no damage to the pages above it can lose it.
func (s *salvage) rowOf(entry pages.Entry) (row Change, ok bool) {
	i := slices.IndexFunc(s.tables, func(table []byte) bool { return isWhole(table, entry.Key, entry.Value) })
	if i < 0 {
		return Change{}, false
	}
	s.tables[0], s.tables[i] = s.tables[i], s.tables[0]
	table := string(s.tables[0])
	if entry.Doubtful && s.survey.IsWhole(table) {
		return Change{}, false // The tree has all of this table, so the entry was deleted or replaced.
	}
	return Change{rowID: rowID{table, string(entry.Key)}, row: slices.Clone(entry.Value)}, true
}

func (s *salvage) rows(yield func(Change) bool) {
	for entry := range s.entries() {
		if row, ok := s.rowOf(entry); ok && !yield(row) {
			return
		}
	}
}

// count returns the file's description and a tally of its rows, and says whether any of those is doubtful.
func (s *salvage) count() (description meta, whole tally, guessed bool) {
	for entry := range s.entries() {
		if row, ok := s.rowOf(entry); ok {
			whole.add(row.row)
			guessed = guessed || entry.Doubtful
		} else if description.take(entry.Key, entry.Value) {
			// The counts of an earlier description would say that too few rows were lost.
			description.outdated = entry.Doubtful
		}
	}
	return description, whole, guessed
}
