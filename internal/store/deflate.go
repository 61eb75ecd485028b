package store

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"io"
	"sync"
)

// A writer takes most of a megabyte.
var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // only the level can be wrong
	return w
}}

// encode writes a row's value. Incidents are most of a full file, and shrink to a third.
func encode(to *bytes.Buffer, table Table, value any) error {
	if raw, ok := value.(Raw); ok {
		to.Write(raw)
		return nil
	}
	if table != Incidents {
		return json.NewEncoder(to).Encode(value)
	}
	w := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(w)
	w.Reset(to)
	return errors.Join(json.NewEncoder(w).Encode(value), w.Close())
}

// jsonOf returns a copy of the JSON that encode wrote.
func jsonOf(table Table, stored []byte) []byte {
	if table != Incidents {
		return bytes.Clone(stored)
	}
	text, _ := io.ReadAll(flate.NewReader(bytes.NewReader(stored))) // what is cut short fails as JSON
	return text
}
