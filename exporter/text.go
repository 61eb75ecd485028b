package exporter

import (
	"fmt"
	"io"
	"strconv"
)

// chunkBytes is how much text is gathered for one write. It is the size of a block in deflate.
const chunkBytes = 64 << 10

// textWriter writes Prometheus's text format. Its labels are the start of a line, with the braces still open.
type textWriter struct {
	out    io.Writer
	start  labels
	header string // the HELP and TYPE lines, held back until the family has a series
	text   []byte // not yet written
	series int
}

// newTextWriter takes a writer that cannot fail.
func newTextWriter(out io.Writer) *textWriter {
	return &textWriter{out: out, start: make(labels, 0, labelsBytes), text: make([]byte, 0, chunkBytes+labelsBytes)}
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

func (w *textWriter) flush() {
	_, _ = w.out.Write(w.text)
	w.text = w.text[:0]
}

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
	w.text = strconv.AppendInt(w.text, value, 10)
	w.endLine()
}

func (w *textWriter) decimal(of labels, value float64) {
	if value == 0 { // A negative zero would be written as -0.
		w.integer(of, 0)
		return
	}
	w.beginLine(of)
	w.text = strconv.AppendFloat(w.text, value, 'f', -1, 64)
	w.endLine()
}

// beginLine adds a line up to its value, after the header if it is the family's first.
func (w *textWriter) beginLine(of labels) {
	if w.header != "" {
		w.text = append(w.text, w.header...)
		w.header = ""
	}
	if hasLabel(of) {
		w.text = append(w.text, of...)
		w.text = append(w.text, '}', ' ')
	} else {
		name := of[:len(of)-1]
		w.text = append(w.text, name...)
		w.text = append(w.text, ' ')
	}
}

func (w *textWriter) endLine() {
	w.text = append(w.text, '\n')
	w.series++
	if len(w.text) >= chunkBytes {
		w.flush()
	}
}
