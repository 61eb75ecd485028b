package notify

import (
	"strings"

	"lagwatch/internal/text"
)

// span is a run of text that each chat service marks up in its own way.
type span struct {
	text      string
	untrusted bool // it came from Kafka, and must be shown letter for letter
	command   bool // it is untrusted too, and must run as pasted
	bold      bool
	link      string
}

type line []span

func words(text string) span { return span{text: text} }

func strong(text string) span { return span{text: text, bold: true} }

func name(raw string) span {
	if raw == "" {
		raw = `""`
	}
	return span{text: clip(text.Line(raw), maxName), untrusted: true}
}

// sentence tells our words from the names that text.Name has put between
// backticks. It clips each name, so that a long one leaves room for the rest.
func sentence(raw string, limit int) (l line) {
	for i, run := range strings.Split(text.Line(raw), "`") {
		s := words(run)
		if i%2 == 1 {
			s = name(run)
		}
		if limit -= len(s.text); limit < 0 {
			s.text = clip(s.text, max(len(ellipsis), limit+len(s.text)))
			return append(l, s)
		}
		if run != "" {
			l = append(l, s)
		}
	}
	return l
}

func link(text, address string) span {
	closers := strings.NewReplacer("|", "%7C", "<", "%3C", ">", "%3E", "(", "%28", ")", "%29")
	return span{text: text, link: closers.Replace(address)}
}

// String is the line with no markup, except that a name cannot pass for our words.
func (l line) String() string { return l.markup(plainSpan) }

func (l line) markup(mark func(span) string) string {
	var text strings.Builder
	for _, s := range l {
		text.WriteString(mark(s))
	}
	return text.String()
}

func plainSpan(s span) string {
	switch {
	case s.link != "":
		return s.text + ": " + s.link
	case s.untrusted && !s.command: // a shell would run what a command between backticks prints
		return codeSpan(s.text)
	}
	return s.text
}

// codeSpan is how Slack and Discord are told to leave text alone. Neither can
// escape a backtick inside one.
func codeSpan(text string) string { return "`" + strings.ReplaceAll(text, "`", `\x60`) + "`" }

const ellipsis = "…"

// clip shortens text to at most limit bytes, between characters.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
