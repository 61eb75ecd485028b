// Package check finds out whether lagwatch can do its work, and says what to
// change where it cannot. Like the daemon, it only reads from Kafka.
package check

import (
	"fmt"
	"slices"
	"strings"

	"lagwatch/internal/text"
)

// mark is the word that a line starts with.
type mark string

const (
	markOK   mark = "ok"
	markWarn mark = "warn"
	markFail mark = "FAIL"

	// These say how a feature stands.
	markOn   mark = "on"
	markPart mark = "part"
	markOff  mark = "off"
)

// Section is what was found out about one subject.
type Section struct {
	title    string
	lines    []line
	commands []string // They grant what is missing.
	footer   string   // It introduces the commands.

	// These are set only in the section of a cluster.
	name           string
	groups, topics []string // The cluster lists them, and lagwatch watches them.
	listed         bool     // every broker has listed its groups
}

type line struct {
	mark mark
	text string
}

func (s *Section) addf(m mark, format string, args ...any) {
	s.lines = append(s.lines, line{m, fmt.Sprintf(format, args...)})
}

// Empty reports whether there is nothing to say.
func (s Section) Empty() bool { return len(s.lines) == 0 }

// Failed reports whether anything that lagwatch cannot do without is missing.
func (s Section) Failed() bool {
	return slices.ContainsFunc(s.lines, func(l line) bool { return l.mark == markFail })
}

// Warnings counts the lines that say that something is probably not as it was meant.
func (s Section) Warnings() (count int) {
	for _, l := range s.lines {
		if l.mark == markWarn {
			count++
		}
	}
	return count
}

// String returns the section as text that is safe for a terminal.
func (s Section) String() string {
	var out strings.Builder
	fmt.Fprintln(&out, text.Line(s.title))
	for _, l := range s.lines {
		fmt.Fprintf(&out, "  %-4s  %s\n", l.mark, text.Line(l.text))
	}
	if len(s.commands) > 0 {
		fmt.Fprintf(&out, "\n  %s\n", s.footer)
	}
	for _, command := range s.commands {
		fmt.Fprintf(&out, "    %s\n", command)
	}
	return out.String()
}
