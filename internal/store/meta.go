package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"strconv"

	"go.etcd.io/bbolt"
)

// The store keeps one table for itself, in which each commit describes the file.
const (
	metaTable = "meta"
	// formatKey has the format as plain digits. Every release looks for it there.
	formatKey = "format"
	// totalKey has the sum of every row's checksum, which shows a page that hides a row or is out of date.
	totalKey = "total"
	// summaryKey has a summary, with a checksum as any row has. Formats 1 and 2 were written without one.
	summaryKey = "summary"
)

// tally counts rows, and adds up their checksums.
type tally struct {
	rows  int
	total uint32
}

func (t *tally) add(row []byte) {
	t.rows++
	t.total += leadingSum(row)
}

func (t *tally) remove(row []byte) {
	t.rows--
	t.total -= leadingSum(row)
}

// summary lets a recovery tell a damaged format number from a newer one, and say how many rows it lost.
type summary struct {
	Format int `json:"format"`
	Rows   int `json:"rows"`
}

func putMeta(bucket *bbolt.Bucket, format int, contents tally) error {
	checked := Table(metaTable).Put(summaryKey, summary{format, contents.rows})
	return errors.Join(
		bucket.Put([]byte(formatKey), []byte(strconv.Itoa(format))),
		bucket.Put([]byte(totalKey), binary.BigEndian.AppendUint32(nil, contents.total)),
		bucket.Put([]byte(summaryKey), checked.row),
	)
}

// meta is what could be read of that table. A field is zero if its row could not.
type meta struct {
	format  string
	total   *uint32
	summary summary
	// outdated says that it may be of an earlier commit than the last.
	outdated bool
}

// take reports whether a key and its value are a sound row of the table, and keeps it if so.
func (m *meta) take(key, value []byte) bool {
	switch string(key) {
	case formatKey:
		m.format = string(value)
		return true
	case totalKey:
		if len(value) != crc32.Size {
			return false
		}
		m.total = new(leadingSum(value))
		return true
	case summaryKey:
		var found summary
		if !isWhole([]byte(metaTable), key, value) || json.Unmarshal(valueOf(value), &found) != nil {
			return false
		}
		// A damaged file may also give up earlier summaries, and a file's format only ever rises.
		if found.Format >= m.summary.Format {
			m.summary = found
		}
		return true
	}
	return false
}

// addsUpTo reports whether the rows of a tally are just those that the file should have.
func (m *meta) addsUpTo(found tally) bool { return m.total != nil && *m.total == found.total }
