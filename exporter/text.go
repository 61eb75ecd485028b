package exporter

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
)

// textWriter writes Prometheus's text format. Its labels are the start of a line, with the braces still open.
type textWriter struct {
	out    *bufio.Writer // keeps the first error for flush
	start  labels
	header string // the HELP and TYPE lines, held back until the family has a series
	line   []byte // reused for every line
	series int
}

func newTextWriter(out io.Writer) *textWriter {
	return &textWriter{out: bufio.NewWriter(out), start: make(labels, 0, labelsBytes)}
}

func (w *textWriter) beginFamily(name, help string) labels {
	kind := "gauge"
	if isCounter(name) {
		kind = "counter"
	}
	w.header = fmt.Sprintf("# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
	return append(append(w.start, name...), '{')
}

func (w *textWriter) endFamily() { w.header = "" }

func (w *textWriter) written() int { return w.series }

func (w *textWriter) flush() error { return w.out.Flush() }

// hasLabel reports whether anything follows the opening brace.
func hasLabel(line labels) bool { return line[len(line)-1] != '{' }

func (*textWriter) label(parent labels, name, value string) labels {
	line := parent
	if hasLabel(parent) {
		line = append(line, ',')
	}
	line = append(line, name...)
	line = append(line, '=', '"')
	for i := range len(value) {
		switch char := value[i]; char {
		case '\n':
			line = append(line, '\\', 'n')
		case '\\', '"':
			line = append(line, '\\', char)
		default:
			line = append(line, char)
		}
	}
	return append(line, '"')
}

func (w *textWriter) integer(of labels, value int64) {
	w.beginLine(of)
	w.line = strconv.AppendInt(w.line, value, 10)
	w.endLine()
}

func (w *textWriter) decimal(of labels, value float64) {
	if value == 0 { // A negative zero would be written as -0.
		w.integer(of, 0)
		return
	}
	w.beginLine(of)
	w.line = strconv.AppendFloat(w.line, value, 'f', -1, 64)
	w.endLine()
}

// beginLine writes a line up to its value, after the header if it is the family's first.
func (w *textWriter) beginLine(of labels) {
	w.line = append(w.line[:0], w.header...)
	w.header = ""
	if hasLabel(of) {
		w.line = append(w.line, of...)
		w.line = append(w.line, '}')
	} else {
		name := of[:len(of)-1]
		w.line = append(w.line, name...)
	}
	w.line = append(w.line, ' ')
}

func (w *textWriter) endLine() {
	w.line = append(w.line, '\n')
	_, _ = w.out.Write(w.line)
	w.series++
}
