package store

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
)

// recoverFrom puts a new file with the whole rows of a damaged one in its place. If that
// fails, as on a full disk, the rows stand in for the file until a later try succeeds.
//
// The damaged file keeps its name until the new one is complete and on disk. So after a kill the
// next start either begins again or, between the last two renames, only has to call finishRecovery.
func (s *Store) recoverFrom(found *inspection) error {
	kept, err := writeRecovered(s.path, found.rows, found.format)
	if err == nil {
		err = replaceDamaged(s.path)
	}
	if err != nil {
		s.recoverLater(found, err)
		return nil
	}
	s.noteDamage(found.describe(s.path, kept) + whereDamagedIs(s.path))
	return s.attach(kept)
}

// recoverLater holds the rows in memory, and leaves the steps of a recovery for the commits to try.
func (s *Store) recoverLater(found *inspection, cause error) {
	standIn, format := newMemoryRows(found.rows), found.format
	s.standIn = standIn
	description := found.describe(s.path, standIn.len())
	s.noteDamage(description + " The damaged file stays where it is, and the rows are held in memory, until a new file can be written.")
	_ = s.note(cause)

	write := func() error {
		_, err := writeRecovered(s.path, standIn.each, format)
		return err
	}
	replace := func() error {
		if err := replaceDamaged(s.path); err != nil {
			return err
		}
		s.noteDamage(description + whereDamagedIs(s.path))
		return nil
	}
	s.preparations = append(s.preparations, write, replace, func() error { return s.attach(standIn.len()) })
}

// writeRecovered writes a file beside the damaged one, and returns how many rows it has.
func writeRecovered(path string, rows iter.Seq[Change], format int) (kept int, err error) {
	partial := path + partialSuffix
	if err := removeIfThere(partial); err != nil {
		return 0, err
	}
	if !isMissing(path) {
		_ = os.Remove(path + recoveredSuffix) // An earlier try may have left one, whose room may be needed.
	}
	defer os.Remove(partial)
	target, err := openFile(partial, 0)
	if err != nil {
		return 0, err
	}
	if err := errors.Join(fill(target, rows, format), target.db.Close()); err != nil {
		return 0, err
	}
	return target.rows, rename(partial, path+recoveredSuffix)
}

// fill writes rows a transaction at a time, so that a large file takes little memory.
func fill(target *file, rows iter.Seq[Change], format int) error {
	// Nothing reads the file before it is complete, so one sync at the end is enough.
	target.db.NoSync, target.db.NoGrowSync = true, true
	var batch []*stagedChange
	size := 0
	for row := range rows {
		batch = append(batch, &stagedChange{Change: row})
		if size += len(row.key) + len(row.row); size < transactionBytes {
			continue
		}
		if err := target.write(batch, format); err != nil {
			return err
		}
		batch, size = nil, 0
	}
	if err := target.write(batch, format); err != nil {
		return err
	}
	return target.db.Sync()
}

// replaceDamaged sets the damaged file aside, in place of any earlier one, and gives the recovered file its name.
func replaceDamaged(path string) error {
	// The damaged file is gone if an earlier try got this far, or if somebody deleted it to make room.
	if err := rename(path, path+damagedSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return rename(path+recoveredSuffix, path)
}

// finishRecovery completes a recovery that was killed between the renames of replaceDamaged.
func (s *Store) finishRecovery() error {
	if !isMissing(s.path) || isMissing(s.path+recoveredSuffix) {
		return nil
	}
	if err := rename(s.path+recoveredSuffix, s.path); err != nil {
		return err
	}
	s.noteDamage(fmt.Sprintf("The state file %s was damaged, and the last start carried its whole rows over but was stopped before it said how many.", s.path) + whereDamagedIs(s.path))
	return nil
}
