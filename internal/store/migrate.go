package store

import (
	"bytes"
	"encoding/json"
	"hash/crc32"
	"time"

	"go.etcd.io/bbolt"
)

// The migrations work on plain JSON, so that no later change of a Go type can change them.
type object = map[string]any

const (
	records  Table = "records"
	verdicts Table = "verdicts"
)

// migrations has the step from each earlier format to the next, starting with format 1.
var migrations = []func(*bbolt.Tx, time.Time) ([]Change, error){fromFormat1, fromFormat2}

// migrate brings a file of an earlier format up to date, in one transaction.
func migrate(db *bbolt.DB, now time.Time) error {
	var format int
	err := db.View(func(tx *bbolt.Tx) (err error) {
		format, err = formatOf(tx)
		return err
	})
	if err != nil || format == Format {
		return err
	}
	return db.Update(func(tx *bbolt.Tx) error {
		for _, step := range migrations[format-1:] {
			changes, err := step(tx, now)
			if err != nil {
				return err
			}
			batch := make([]*stagedChange, len(changes))
			for i, change := range changes {
				batch[i] = &stagedChange{Change: change}
			}
			if err := apply(tx, batch); err != nil {
				return err
			}
		}
		return nil
	})
}

func eachRow(tx *bbolt.Tx, table Table, visit func(key string, row object)) error {
	bucket := tx.Bucket([]byte(table))
	if bucket == nil {
		return nil
	}
	var rows decoder
	return bucket.ForEach(func(key, stored []byte) error {
		var text json.RawMessage
		if err := rows.decode(table, stored[crc32.Size:], &text); err != nil {
			return err
		}
		parser := json.NewDecoder(bytes.NewReader(text))
		parser.UseNumber() // An offset does not fit in a float.
		var row object
		if err := parser.Decode(&row); err != nil {
			return err
		}
		visit(string(key), row)
		return nil
	})
}

func pick(from object, keys ...string) object {
	picked := object{}
	for _, key := range keys {
		if value, ok := from[key]; ok {
			picked[key] = value
		}
	}
	return picked
}

func field[T any](from object, key string) T {
	value, _ := from[key].(T)
	return value
}
