package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
)

// These write each part of a frame as it differs from the last frame's, and read it back. They use Kafka's own varints.

var errMalformed = errors.New("a poll is malformed")

// appendJSON writes a description, or nothing but its length of 0 if it has not changed.
func appendJSON(out []byte, value any, changed bool) []byte {
	var encoded []byte
	if changed {
		encoded, _ = json.Marshal(value) // None of the format's types can fail.
	}
	return kbin.AppendCompactBytes(out, encoded)
}

// readJSON leaves last and its weight as they are if it has not changed. A new one shares nothing with it.
func readJSON[T any](in *kbin.Reader, last *T, weight *int) error {
	encoded := in.CompactBytes()
	if len(encoded) == 0 {
		return in.Complete()
	}
	*last, *weight = *new(T), weightOf(encoded)
	if *weight > maxWeight {
		return errTooLarge
	}
	return json.Unmarshal(encoded, last)
}

// weightOf is at least what JSON will weigh once it is decoded. Its length cannot tell, since {} becomes a whole struct.
func weightOf(encoded []byte) int {
	const perObject, perElement, bytesPerNumber = 32, 2, 8
	return perObject*bytes.Count(encoded, []byte("{")) + perElement*bytes.Count(encoded, []byte(",")) + len(encoded)/bytesPerNumber
}

// column is a list of numbers, as the last frame had it.
type column []int64

// append writes 0 if the numbers have not changed, and else their count plus one and the differences.
func (c *column) append(out []byte, numbers []int64) []byte {
	if slices.Equal(*c, numbers) {
		return kbin.AppendUvarint(out, 0)
	}
	out = kbin.AppendUvarint(out, uint32(len(numbers)+1))
	c.resize(len(numbers))
	for i, number := range numbers {
		out = kbin.AppendVarlong(out, number-(*c)[i])
		(*c)[i] = number
	}
	return out
}

func (c *column) read(in *kbin.Reader) {
	count := in.CompactArrayLen() // It is -1 for the 0 of one that has not changed, and never more than the bytes that remain.
	if count < 0 {
		return
	}
	c.resize(int(count))
	for i := range *c {
		(*c)[i] += in.Varlong()
	}
}

// resize adds zeros, or cuts numbers off the end.
func (c *column) resize(length int) {
	if length != len(*c) {
		resized := make(column, length)
		copy(resized, *c)
		*c = resized
	}
}

// entry is a group or a topic, as the last frame had it.
type entry[Description any] struct {
	name        string
	description Description
	jsonWeight  int
	columns     []column
	// kept says that the reader's filter lets it through.
	kept bool
}

// entries are sorted by name. A frame has their count, and then a reference and a body for each. The reference is 0 and a
// name for a new one, or else how many places further down the last frame's list it is than the one before.
type entries[Description any] []*entry[Description]

// appendReference finds an entry among those of the last frame that remain, or makes one. It drops those before it.
func (rest *entries[Description]) appendReference(out []byte, name string, columns int) (_ []byte, e *entry[Description], isNew bool) {
	for i, e := range *rest {
		if e.name > name {
			break
		}
		if e.name == name {
			*rest = (*rest)[i+1:]
			return kbin.AppendUvarint(out, uint32(i+1)), e, false
		}
	}
	return kbin.AppendCompactString(kbin.AppendUvarint(out, 0), name), &entry[Description]{name: name, columns: make([]column, columns)}, true
}

// readReference returns nil for a reference to nothing.
func (rest *entries[Description]) readReference(in *kbin.Reader, columns int) (e *entry[Description], isNew bool) {
	places := int64(in.Uvarint())
	switch {
	case places == 0:
		return &entry[Description]{name: in.CompactString(), columns: make([]column, columns)}, true
	case places > int64(len(*rest)):
		return nil, false
	}
	e, *rest = (*rest)[places-1], (*rest)[places:]
	return e, false
}

// readBody brings the entry up to this frame.
func (e *entry[Description]) readBody(body []byte) error {
	in := &kbin.Reader{Src: body}
	if err := readJSON(in, &e.description, &e.jsonWeight); err != nil {
		return err
	}
	for i := range e.columns {
		e.columns[i].read(in)
	}
	return in.Complete()
}

func (e *entry[Description]) weight() int {
	weight := e.jsonWeight
	for _, c := range e.columns {
		weight += len(c)
	}
	return weight
}
