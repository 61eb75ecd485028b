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
	"sync"

	"github.com/klauspost/compress/flate"
)

// Table is a set of rows. The JSON of what its owner keeps there is part of the file's format.
type Table string

// The tables that other packages own.
const (
	Alerts           Table = "alerts"
	ClusterHistories Table = "cluster_histories"
	Deliveries       Table = "deliveries"
	Horizon          Table = "horizon"
	IncidentIndex    Table = "incident_index"
	Incidents        Table = "incidents"
	LossMarks        Table = "loss_marks"
	MessageBodies    Table = "message_bodies"
	OpenIncidents    Table = "open_incidents"
	Outbox           Table = "outbox"
	Silences         Table = "silences"
	Spans            Table = "spans"
)

const (
	// deflateFrom is the length from which JSON is deflated. Incidents always are, and have no marker.
	deflateFrom = 512
	// deflatedMarker comes before deflated JSON. No JSON starts with it.
	deflatedMarker = 0
)

// Raw is a value that is stored as it is, and not as JSON.
type Raw []byte

type rowID struct {
	table Table
	key   string
}

// Change puts or deletes one row.
type Change struct {
	rowID
	row []byte // a checksum and then the value, or nil to delete
	err error  // of encoding it
}

// Put sets a row. It encodes the value at once.
func (t Table) Put(key string, value any) Change {
	c := Change{rowID: rowID{t, key}}
	var blankSum [crc32.Size]byte
	stored, isRaw := value.(Raw)
	if !isRaw {
		e := encoders.Get().(*encoder)
		defer encoders.Put(e)
		stored, c.err = e.encode(t, value)
	}
	c.row = slices.Concat(blankSum[:], stored)
	binary.BigEndian.PutUint32(c.row, checksum([]byte(t), []byte(key), stored))
	return c
}

// Delete removes a row, if it is there.
func (t Table) Delete(key string) Change { return Change{rowID: rowID{t, key}} }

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
	if table != Incidents {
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
	if table != Incidents {
		deflated, marked := bytes.CutPrefix(stored, []byte{deflatedMarker})
		if !marked {
			return json.Unmarshal(stored, into)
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
	return json.Unmarshal(d.text.Bytes(), into)
}

// checksum goes in front of each row, since bbolt checks only its own structure.
func checksum(table, key, value []byte) (sum uint32) {
	for _, part := range [][]byte{table, key, value} {
		sum = crc32.Update(sum, crc32.IEEETable, part)
	}
	return sum
}

// leadingSum reads the checksum at the start of a row, and gives 0 if there is none.
func leadingSum(row []byte) uint32 {
	if len(row) < crc32.Size {
		return 0
	}
	return binary.BigEndian.Uint32(row)
}
