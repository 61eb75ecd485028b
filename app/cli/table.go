package cli

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/width"

	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

const (
	unknown = "-"
	gap     = "  "
	// A cell wider than this sticks out, so that one 32 KiB name does not pad every row.
	widestColumn = 120
)

// A column of a table. Figures are set to the right.
type column struct {
	title  string
	figure bool
	hidden bool
	width  int
}

func words(title string) column   { return column{title: title} }
func figures(title string) column { return column{title: title, figure: true} }

// A table is filled cell by cell, row after row. All its text is in one buffer,
// since it may have a million rows.
type table struct {
	columns []column
	content []byte
	cells   []cell
}

type cell struct {
	length, width int32
	style         style
}

func newTable(columns ...column) *table {
	t := &table{columns: columns}
	for _, c := range columns {
		t.text(bold, c.title)
	}
	return t
}

// reserve makes room for more rows, which spares a long table being copied as it grows.
func (t *table) reserve(rows int) {
	const usualCellBytes = 10
	t.cells = slices.Grow(t.cells, rows*len(t.columns))
	t.content = slices.Grow(t.content, rows*len(t.columns)*usualCellBytes)
}

// text adds a cell of untrusted text.
func (t *table) text(s style, raw string) {
	raw = text.Line(raw)
	t.content = append(t.content, raw...)
	t.endCell(s, len(raw), displayWidth(raw))
}

// number adds a cell with every digit and no separator, so that it can be copied into a command.
func (t *table) number(s style, n logs.Maybe[int64]) {
	if !n.Known {
		t.text(normal, unknown)
		return
	}
	before := len(t.content)
	t.content = strconv.AppendInt(t.content, n.Value, 10)
	t.endCell(s, len(t.content)-before, len(t.content)-before)
}

func (t *table) span(s style, d logs.Maybe[time.Duration]) { t.text(s, orUnknown(d, text.Span)) }

func (t *table) endCell(s style, length, width int) {
	column := &t.columns[len(t.cells)%len(t.columns)]
	if width <= widestColumn {
		column.width = max(column.width, width)
	}
	t.cells = append(t.cells, cell{int32(length), int32(width), s})
}

func (t *table) hide(title string) {
	t.columns[slices.IndexFunc(t.columns, func(c column) bool { return c.title == title })].hidden = true
}

// fit hides the spare columns, in order, until the table is no wider than a
// terminal, and returns those that it hid.
func (t *table) fit(terminalColumns int, spare ...string) []string {
	for i, title := range spare {
		if terminalColumns == 0 || t.width() <= terminalColumns {
			return spare[:i]
		}
		t.hide(title)
	}
	return spare
}

func (t *table) width() int {
	total := -len(gap)
	for _, c := range t.columns {
		if !c.hidden {
			total += c.width + len(gap)
		}
	}
	return total
}

// table writes t with each line indented, and with no space at a line's end.
func (p printer) table(indent int, t *table) {
	blank := strings.Repeat(" ", indent+t.width()+len(gap))
	content := t.content
	for row := range slices.Chunk(t.cells, len(t.columns)) {
		owed := indent
		for i, c := range row {
			column, text := &t.columns[i], content[:c.length]
			content = content[c.length:]
			if column.hidden {
				continue
			}
			padding := max(0, column.width-int(c.width))
			if column.figure {
				owed, padding = owed+padding, 0
			}
			if len(text) > 0 {
				p.put(blank[:owed])
				p.styled(c.style, text)
				owed = 0
			}
			owed += padding + len(gap)
		}
		p.put("\n")
	}
}

// displayWidth counts the terminal cells that printable text takes.
func displayWidth(text string) int {
	cells := 0
	for _, r := range text {
		if r <= unicode.MaxASCII {
			cells++
		} else if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			cells += 2
		} else if !unicode.In(r, unicode.Mn, unicode.Me) {
			cells++
		}
	}
	return cells
}

func orUnknown[T any](value logs.Maybe[T], format func(T) string) string {
	if !value.Known {
		return unknown
	}
	return format(value.Value)
}
