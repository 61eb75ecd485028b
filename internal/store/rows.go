package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
)

// Table is a set of rows. The JSON of what its owner keeps there is part of the file's format.
type Table string

// Deflated goes before the name of a table whose JSON is always deflated, with no marker:
//
//	const reports = store.Deflated + "reports"
//
// It is not part of the name in the file. Other tables deflate only long rows, and mark those.
const Deflated Table = "deflated:"

// name returns what the file calls the table.
func (t Table) name() string { return strings.TrimPrefix(string(t), string(Deflated)) }

func (t Table) alwaysDeflated() bool { return strings.HasPrefix(string(t), string(Deflated)) }

func (t Table) row(key string) rowID { return rowID{t.name(), key} }

const (
	// deflateFrom is the length from which JSON is deflated.
	deflateFrom = 512
	// deflatedMarker comes before deflated JSON. No JSON starts with it.
	deflatedMarker = 0
)

// Raw is a value that is stored as it is, and not as JSON.
type Raw []byte

// rowID has the name that the file gives a table.
type rowID struct{ table, key string }

// Change puts or deletes one row.
type Change struct {
	rowID
	row []byte // a checksum and then the value, or nil to delete
	err error  // of encoding it
}

// Put sets a row. It encodes the value at once. The value must not be nil.
func (t Table) Put(key string, value any) Change {
	c := Change{rowID: t.row(key)}
	var blankSum [crc32.Size]byte
	stored, isRaw := value.(Raw)
	if !isRaw {
		e := encoders.Get().(*encoder)
		defer encoders.Put(e)
		stored, c.err = e.encode(t, value)
	}
	c.row = slices.Concat(blankSum[:], stored)
	binary.BigEndian.PutUint32(c.row, checksum([]byte(c.table), []byte(key), stored))
	return c
}

// Delete removes a row, if it is there.
func (t Table) Delete(key string) Change { return Change{rowID: t.row(key)} }

// Key returns a short key for the given names, any of which may be longer than bbolt allows.
func Key(names ...string) string {
	var joined []byte
	for _, name := range names {
		joined = append(binary.AppendUvarint(joined, uint64(len(name))), name...)
	}
	sum := sha256.Sum256(joined)
	return hex.EncodeToString(sum[:KeyLength/2])
}

// KeyLength is the length of what Key returns.
const KeyLength = 32

type encoder struct {
	text, deflated bytes.Buffer
	deflater       *flate.Writer // made at its first use, since it is large
}

var encoders = sync.Pool{New: func() any { return &encoder{} }}

// encode returns bytes that are valid until its next call.
func (e *encoder) encode(table Table, value any) ([]byte, error) {
	e.text.Reset()
	e.deflated.Reset()
	if err := json.NewEncoder(&e.text).Encode(value); err != nil {
		return nil, err
	}
	if !table.alwaysDeflated() {
		if e.text.Len() < deflateFrom {
			return e.text.Bytes(), nil
		}
		e.deflated.WriteByte(deflatedMarker)
	}
	if e.deflater == nil {
		e.deflater, _ = flate.NewWriter(nil, flate.BestSpeed) // only the level can be wrong
	}
	e.deflater.Reset(&e.deflated)
	_, err := e.deflater.Write(e.text.Bytes())
	err = errors.Join(err, e.deflater.Close())
	return e.deflated.Bytes(), err
}

// decoder reads what an encoder wrote. It reuses its buffers from row to row.
type decoder struct {
	text     bytes.Buffer
	inflater io.Reader
}

func (d *decoder) decode(table Table, stored []byte, into any) error {
	if !table.alwaysDeflated() {
		deflated, marked := bytes.CutPrefix(stored, []byte{deflatedMarker})
		if !marked {
			return unmarshal(stored, into)
		}
		stored = deflated
	}
	if d.inflater == nil {
		d.inflater = flate.NewReader(nil)
	}
	d.text.Reset()
	if err := d.inflater.(flate.Resetter).Reset(bytes.NewReader(stored), nil); err != nil {
		return err
	}
	if _, err := d.text.ReadFrom(d.inflater); err != nil {
		return err
	}
	return unmarshal(d.text.Bytes(), into)
}

// unmarshal refuses a null, which would hand the table's owner a nil pointer.
func unmarshal(text []byte, into any) error {
	if string(bytes.TrimSpace(text)) == "null" {
		return errors.New("it is null")
	}
	return json.Unmarshal(text, into)
}

// checksum goes in front of each row, since bbolt checks only its own structure.
func checksum(table, key, value []byte) (sum uint32) {
	for _, part := range [][]byte{table, key, value} {
		sum = crc32.Update(sum, crc32.IEEETable, part)
	}
	return sum
}

func isWhole(table, key, row []byte) bool {
	return len(row) >= crc32.Size && leadingSum(row) == checksum(table, key, valueOf(row))
}

// valueOf returns what follows a row's checksum.
func valueOf(row []byte) []byte { return row[crc32.Size:] }

// leadingSum reads the checksum at the start of a row, and gives 0 if there is none.
func leadingSum(row []byte) uint32 {
	if len(row) < crc32.Size {
		return 0
	}
	return binary.BigEndian.Uint32(row)
}
