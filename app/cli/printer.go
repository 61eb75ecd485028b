package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"

	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// A style is the parameter of a terminal's "select graphic rendition" sequence.
type style uint8

const (
	normal style = 0
	bold   style = 1
	faint  style = 2
	red    style = 31
	green  style = 32
	yellow style = 33
)

func statusStyle(status health.Status) style {
	switch status {
	case health.LosingData, health.OutOfRange, health.AtRisk:
		return red
	case health.Stopped, health.Stalled, health.Blocked, health.FallingBehind, health.Lagging:
		return yellow
	case health.OK, health.CatchingUp, health.Recovering:
		return green
	default:
		return normal
	}
}

// A printer is buffered output. The first failure to write comes back from Flush.
type printer struct {
	*bufio.Writer
	colour  bool
	columns int // of the terminal, or 0
}

func (c Console) printer() printer {
	p := printer{Writer: bufio.NewWriterSize(c.Out, 64<<10), colour: c.Colour}
	if c.Screen != nil {
		p.columns, _ = c.Screen()
	}
	return p
}

func (p printer) put(text string) { _, _ = p.WriteString(text) }

// styled writes text that is already safe to show.
func (p printer) styled(s style, text []byte) {
	if s == normal || !p.colour {
		_, _ = p.Write(text)
		return
	}
	fmt.Fprintf(p, "\x1b[%dm%s\x1b[0m", s, text)
}

// words writes untrusted text.
func (p printer) words(s style, raw string) { p.styled(s, []byte(text.Line(raw))) }

// line writes one line, whatever the arguments hold.
func (p printer) line(s style, format string, args ...any) {
	p.words(s, fmt.Sprintf(format, args...))
	p.put("\n")
}

// paragraph writes sentences, folded at spaces to a width that is easy to read.
func (p printer) paragraph(sentences ...string) {
	const indent, readable = 2, 100
	limit, used := min(cmp.Or(p.columns, readable), readable), 0
	for word := range strings.FieldsSeq(text.Line(strings.Join(sentences, " "))) {
		space, cells := 1, displayWidth(word)
		if used > 0 && used+space+cells > limit {
			p.put("\n")
			used = 0
		}
		if used == 0 {
			space = indent
		}
		p.put(strings.Repeat(" ", space) + word)
		used += space + cells
	}
	if used > 0 {
		p.put("\n")
	}
}
