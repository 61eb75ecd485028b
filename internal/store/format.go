package store

import (
	"iter"
	"math/bits"
	"strconv"
)

// Format is what the store must be told of the rows that its file may hold.
type Format struct {
	// Migrations has the step from each earlier format to the next, starting with format 1.
	Migrations []Migration
	// Tables names those of every format. A row holds only a checksum of its table's name,
	// so a recovery needs this list when the page with the names is lost.
	Tables []Table
	// Recognize returns the format that wrote a row, or 0 if the row does not show it. It is asked
	// only when the file's own number is in doubt, and the highest answer counts. It may be nil.
	Recognize func(Table, Row) int
}

// Current returns the number of the format that the last migration leads to.
func (f Format) Current() int { return len(f.Migrations) + 1 }

// numberOf returns a file's format, and whether the file states it rightly.
//
// The stated number has no checksum, and one flipped bit turns 2 into 3, or 3 into 7.
// So it is held against the summary, or in a file that has none, against the rows.
func (f Format) numberOf(m meta, rows iter.Seq[Change]) (number int, stated bool) {
	number, err := strconv.Atoi(m.format)
	readable := err == nil && number > 0
	witness := m.summary.Format
	if witness == 0 {
		if readable && number < f.Current() && !m.outdated {
			return number, true // Those without a summary are 1 and 2, and no one bit turns either into the other.
		}
		witness = f.recognize(rows)
	}
	switch {
	case witness == 0 && readable:
		return number, true
	case witness == 0:
		return f.Current(), false
	case readable && !oneBitApart(m.format, strconv.Itoa(witness)):
		return number, true
	}
	return witness, false
}

func (f Format) recognize(rows iter.Seq[Change]) (highest int) {
	if f.Recognize == nil {
		return 0
	}
	tables := map[string]Table{}
	for _, table := range f.Tables {
		tables[table.name()] = table
	}
	var d decoder
	for c := range rows {
		if table, known := tables[c.table]; known {
			highest = max(highest, f.Recognize(table, Row{Key: c.key, table: table, stored: valueOf(c.row), decoder: &d}))
		}
	}
	return highest
}

func oneBitApart(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	differing := 0
	for i := range len(a) {
		differing += bits.OnesCount8(a[i] ^ b[i])
	}
	return differing == 1
}
