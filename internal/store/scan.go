package store

import (
	"bytes"
	"context"
)

// A scan copies this much at a time, and visits it with no lock or transaction held. An open
// read transaction would keep bbolt from growing its mapping, and so block the writer.
const (
	chunkRows  = 256
	chunkBytes = 256 << 10
)

// keyRange is the keys of a table that are at least from and less than below. An empty below is no limit.
type keyRange struct{ table, from, below string }

func withPrefix(table Table, prefix string) keyRange {
	const lastByte = 0xff
	below := []byte(prefix)
	for len(below) > 0 && below[len(below)-1] == lastByte {
		below = below[:len(below)-1]
	}
	if len(below) > 0 {
		below[len(below)-1]++
	}
	return keyRange{table.name(), prefix, string(below)}
}

// Scan visits the Raw values whose keys start with prefix, from the last key to the first, staged
// ones included. It stops when visit returns false, or soon after ctx ends, and then returns ctx's error.
//
// Visit may be slow and may call the Store, but must not keep or change its arguments. A scan is
// no snapshot: it sees every Write that came before it, and may see any part of those made meanwhile.
func (s *Store) Scan(ctx context.Context, table Table, prefix string, visit func(key, value []byte) (more bool)) error {
	return s.scan(ctx, withPrefix(table, prefix), visit)
}

// Prefixes returns the different ways in which a table's keys start, each of
// the given length, which is at least 1. It skips the rest of the rows of each.
func (s *Store) Prefixes(table Table, length int) (prefixes []string, err error) {
	keys := withPrefix(table, "")
	for {
		var prefix string
		err := s.scan(context.Background(), keys, func(key, _ []byte) bool {
			if len(key) >= length {
				prefix = string(key[:length])
			}
			return prefix == ""
		})
		if err != nil || prefix == "" {
			return prefixes, err
		}
		prefixes, keys.below = append(prefixes, prefix), prefix
	}
}

func (s *Store) scan(ctx context.Context, keys keyRange, visit func(key, value []byte) bool) error {
	table := []byte(keys.table)
	var staged, stored chunk
	for ctx.Err() == nil {
		if err := s.readChunks(keys, &staged, &stored); err != nil {
			return s.readError(err)
		}
		// Below the place where either chunk was cut off, the other does not tell the whole story.
		cutAt := max(staged.cutAt, stored.cutAt)
		for {
			next, found := takeLast(&staged, &stored)
			if !found || string(next.key) < cutAt {
				break
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if next.row == nil {
				continue
			}
			if value, ok := s.checkedValue(table, next.key, next.row); ok && !visit(next.key, value) {
				return nil
			}
		}
		if cutAt == "" {
			return nil
		}
		keys.below = cutAt
	}
	return ctx.Err()
}

// readChunks reads the last rows of a range. The staged ones come first, since
// a commit between the two reads then shows a row in both, and not in neither.
func (s *Store) readChunks(keys keyRange, staged, stored *chunk) error {
	staged.reset()
	stored.reset()
	s.mu.Lock()
	s.staged.descend(keys, func(c *stagedChange) bool { return staged.add([]byte(c.key), c.row) })
	s.mu.Unlock()
	return s.stored().descend(keys, stored.addCopy)
}

// chunk is the last rows of a range, from the last key down. Its memory is reused for the next.
type chunk struct {
	rows   []keyedRow
	taken  int
	copies []byte
	cutAt  string // This is the key at which it became full, or "" if it has the whole range.
}

// keyedRow has a nil row where a staged change deletes one.
type keyedRow struct{ key, row []byte }

func (c *chunk) reset() { *c = chunk{rows: c.rows[:0], copies: c.copies[:0]} }

// add reports whether there is room for more.
func (c *chunk) add(key, row []byte) bool {
	c.rows = append(c.rows, keyedRow{key, row})
	if len(c.rows) >= chunkRows || len(c.copies) >= chunkBytes {
		c.cutAt = string(key)
	}
	return c.cutAt == ""
}

func (c *chunk) addCopy(key, row []byte) bool { return c.add(c.copyOf(key), c.copyOf(row)) }

func (c *chunk) copyOf(data []byte) []byte {
	start := len(c.copies)
	c.copies = append(c.copies, data...)
	return c.copies[start:len(c.copies):len(c.copies)]
}

// peek returns the next key, or nil at the end. No key is empty, so nil sorts before them all.
func (c *chunk) peek() []byte {
	if c.taken == len(c.rows) {
		return nil
	}
	return c.rows[c.taken].key
}

func (c *chunk) take() keyedRow {
	c.taken++
	return c.rows[c.taken-1]
}

// takeLast takes the row with the last key of either chunk. A staged change hides the stored row.
func takeLast(staged, stored *chunk) (last keyedRow, found bool) {
	switch order := bytes.Compare(staged.peek(), stored.peek()); {
	case order > 0:
		return staged.take(), true
	case order < 0:
		return stored.take(), true
	case staged.peek() == nil:
		return keyedRow{}, false
	}
	stored.take()
	return staged.take(), true
}
