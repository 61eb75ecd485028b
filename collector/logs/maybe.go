package logs

import (
	"encoding/json"
	"math"
	"strconv"
	"time"
)

// Maybe is a value that may be unknown. The zero value is unknown.
type Maybe[T any] struct {
	Value T
	Known bool
}

// Some returns a known value.
func Some[T any](value T) Maybe[T] { return Maybe[T]{value, true} }

// MarshalJSON writes null for an unknown value, and a duration in seconds.
func (m Maybe[T]) MarshalJSON() ([]byte, error) {
	if !m.Known {
		return []byte("null"), nil
	}
	switch value := any(m.Value).(type) {
	case int64: // by far the commonest, and several times faster so
		return strconv.AppendInt(nil, value, 10), nil
	case time.Duration:
		return strconv.AppendFloat(nil, float64(value.Round(time.Millisecond).Milliseconds())/1000, 'f', -1, 64), nil
	}
	return json.Marshal(m.Value)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (m *Maybe[T]) UnmarshalJSON(encoded []byte) (err error) {
	if *m = (Maybe[T]{Known: string(encoded) != "null"}); !m.Known {
		return nil
	}
	switch value := any(&m.Value).(type) {
	case *int64:
		*value, err = strconv.ParseInt(string(encoded), 10, 64)
	case *time.Duration:
		var seconds float64
		seconds, err = strconv.ParseFloat(string(encoded), 64)
		*value = time.Duration(math.Round(seconds*1000)) * time.Millisecond
	default:
		err = json.Unmarshal(encoded, value)
	}
	return err
}

// Number is what a Total can hold.
type Number interface{ ~int64 | ~float64 }

// Total combines one figure over partitions: their sum, or the worst of them.
//
// Only Whole may be published. A partial Value is still a bound, which can fire
// an alert but not resolve one: the missing partitions could only raise it, or
// for headroom lower it.
type Total[T Number] struct {
	Value   T
	Any     bool // at least one partition has the figure
	Partial bool // the figure could not be read for at least one partition
}

// Whole returns the value if no part of it is missing.
func (t Total[T]) Whole() Maybe[T] {
	if !t.Any || t.Partial {
		return Maybe[T]{}
	}
	return Some(t.Value)
}

// Add includes a part in a sum.
func (t *Total[T]) Add(value T) { t.Value, t.Any = t.Value+value, true }

// Include adds a part that may be missing.
func (t *Total[T]) Include(part Maybe[T]) {
	if part.Known {
		t.Add(part.Value)
	}
	// No part is negative, so such a sum has overflowed: a client can commit any number.
	t.Partial = t.Partial || !part.Known || t.Value < 0
}

// Raise keeps the larger value.
func (t *Total[T]) Raise(value T) {
	if !t.Any || value > t.Value {
		t.Value, t.Any = value, true
	}
}

// Lower keeps the smaller value.
func (t *Total[T]) Lower(value T) {
	if !t.Any || value < t.Value {
		t.Value, t.Any = value, true
	}
}

// Sum adds another total.
func (t *Total[T]) Sum(other Total[T]) { t.merge(other, t.Add) }

// Max keeps the larger of two totals.
func (t *Total[T]) Max(other Total[T]) { t.merge(other, t.Raise) }

// Min keeps the smaller of two totals.
func (t *Total[T]) Min(other Total[T]) { t.merge(other, t.Lower) }

func (t *Total[T]) merge(other Total[T], combine func(T)) {
	if t.Partial = t.Partial || other.Partial; other.Any {
		combine(other.Value)
	}
}
