package exporter

import (
	"encoding/binary"
	"math"
	"strconv"
	"time"

	"lagwatch/collector/lag"
)

// prefix is the start of a line in Prometheus's text format, with its braces
// still open. Longer prefixes are built in place on a shorter one, so of those
// that share a parent only the latest is valid.
type prefix []byte

// open appends a label up to the quote that starts its value.
func (p prefix) open(label string) prefix {
	if p[len(p)-1] != '{' {
		p = append(p, ',')
	}
	return append(append(p, label...), '=', '"')
}

// with appends a whole label.
func (p prefix) with(label, value string) prefix {
	p = p.open(label)
	copied := 0
	for i := range len(value) {
		switch char := value[i]; char {
		case '\n':
			p, copied = append(append(p, value[copied:i]...), '\\', 'n'), i+1
		case '\\', '"':
			p, copied = append(append(p, value[copied:i]...), '\\', char), i+1
		}
	}
	return append(append(p, value[copied:]...), '"')
}

// number is what a sample can hold. A duration is written in seconds.
type number interface {
	int | int64 | float64 | time.Duration
}

func writeSample[T number](out *sheet, labels prefix, sample lag.Maybe[T]) {
	if !sample.Known {
		return
	}
	line := append(append(out.text, labels...), '}', ' ')
	switch value := any(sample.Value).(type) {
	case time.Duration:
		line = appendDecimal(line, value.Seconds(), 1e3)
	case float64:
		line = appendDecimal(line, value, 1e6)
	default:
		line = strconv.AppendInt(line, int64(sample.Value), 10)
	}
	out.endLine(line)
}

// openPartitions returns the labels for writePartition.
func (s *sheet) openPartitions(labels prefix) prefix {
	if s.hashing {
		s.endLine(append(s.text, labels...))
	}
	return labels.open(partitionLabel)
}

// writePartition writes the lines that make up most of a scrape. To tell whether
// they have changed takes only their numbers.
func (s *sheet) writePartition(labels prefix, partition int32, sample lag.Maybe[int64]) {
	switch {
	case !sample.Known:
	case s.hashing:
		s.endLine(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(s.text, uint32(partition)), uint64(sample.Value)))
	default:
		line := strconv.AppendInt(append(s.text, labels...), int64(partition), 10)
		s.endLine(strconv.AppendInt(append(line, '"', '}', ' '), sample.Value, 10))
	}
}

// appendDecimal rounds to one part in scale, since further digits are noise that does not compress.
func appendDecimal(line []byte, value, scale float64) []byte {
	if value == 0 { // most often by far, and it keeps a negative zero out
		return append(line, '0')
	}
	return strconv.AppendFloat(line, math.Round(value*scale)/scale, 'f', -1, 64)
}
