package statefile

import (
	"bytes"
	"encoding/json"

	"lagwatch/internal/store"
)

// object is a row, or part of one, as plain JSON.
type object = map[string]any

// eachObject visits the rows of a table, and passes over any that is not a JSON object.
func eachObject(old store.View, table store.Table, visit func(key string, row object)) error {
	return old.Each(table, func(row store.Row) {
		if decoded, ok := decode(row); ok {
			visit(row.Key, decoded)
		}
	})
}

func decode(row store.Row) (object, bool) {
	var decoded exactObject
	ok := row.Decode(&decoded)
	return decoded, ok
}

// exactObject keeps its numbers as text, since an offset does not fit in a float.
type exactObject object

func (o *exactObject) UnmarshalJSON(text []byte) error {
	parser := json.NewDecoder(bytes.NewReader(text))
	parser.UseNumber()
	return parser.Decode((*object)(o))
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
