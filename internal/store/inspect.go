package store

import (
	"cmp"
	"errors"
	"fmt"
	"iter"

	"lagwatch/internal/store/pages"
)

// inspection is what a file turns out to be when it is read through.
type inspection struct {
	foreign bool
	format  int
	fault   error // This is the first damage that was found, or nil.

	meta    meta
	whole   tally // It counts the rows that pass their checksums.
	broken  int   // This counts the rows in the file's tree that do not.
	guessed bool  // Some of the rows come from pages that may have been out of use.
	behind  bool  // The rows may be those of the commit before the last.
	// rows yields the whole rows, for as long as the file is open. Of two with one key, the later is the better.
	rows iter.Seq[Change]
}

// inspect does not use bbolt, which trusts its pages: on a damaged one it may crash, hang or exhaust memory.
func inspect(source *pages.File, format Format) *inspection {
	found := &inspection{behind: source.MayLackACommit()}
	survey := source.Survey(found.check)
	neverWritten := survey.Fault == nil && len(survey.Tables) == 0
	if neverWritten {
		return &inspection{format: format.Current()}
	}
	addsUp := found.meta.addsUpTo(found.whole)
	found.fault = cmp.Or(survey.Fault, found.fault)
	if found.fault == nil && !addsUp {
		found.fault = errors.New("its rows do not add up to their total")
	}

	left := &salvage{source: source, survey: survey, treeIsRight: addsUp, knownTables: format.Tables}
	found.rows = left.rows
	if found.fault != nil {
		found.meta, found.whole, found.guessed = left.count()
	}
	found.foreign = found.isForeign(source, survey)

	var stated bool
	found.format, stated = format.numberOf(found.meta, found.rows)
	if !stated && found.fault == nil {
		found.fault = errors.New("its format number is wrong")
	}
	return found
}

// check takes in one row of the file's tree.
func (i *inspection) check(table, key, row []byte) {
	switch {
	case string(table) == metaTable:
		if !i.meta.take(key, row) && i.fault == nil {
			i.fault = errors.New("its description of itself is unreadable")
		}
	case isWhole(table, key, row):
		i.whole.add(row)
	default:
		i.broken++
		if i.fault == nil {
			i.fault = fmt.Errorf("a row of %.20q fails its checksum", table)
		}
	}
}

// isForeign reports whether the file is plainly another program's. One of which too little is left to tell is taken for ours.
func (i *inspection) isForeign(source *pages.File, survey *pages.Survey) bool {
	hasFormat, hasTotal := i.meta.format != "", i.meta.total != nil
	switch {
	case i.meta.summary.Format > 0, hasFormat && hasTotal:
		return false
	case i.whole.rows > 0:
		// Our own file lacks a description only if damage took it.
		return !hasFormat && !hasTotal && survey.Fault == nil
	}
	return len(survey.Tables) > 0 || !source.MayBeBbolt()
}
