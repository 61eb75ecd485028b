package view

import (
	"slices"
	"strings"

	"lagwatch/internal/text"
)

// Search is the words that were typed, in lower case. A row matches if it shows each of them.
type Search []string

// Finds reports whether a row shows every word. Shows tests the row for one.
func (s Search) Finds(shows func(word string) bool) bool {
	return !slices.ContainsFunc(s, func(word string) bool { return !shows(word) })
}

// FindsIn is Finds for a row of which any part of any text may be sought.
func (s Search) FindsIn(texts ...string) bool {
	return s.Finds(func(word string) bool { return InName(word, texts...) })
}

// InName looks for a word anywhere in some names, as they are and as pages show them.
func InName(word string, names ...string) bool {
	for _, name := range names {
		if strings.Contains(strings.ToLower(name), word) || strings.Contains(word, `\`) && strings.Contains(strings.ToLower(text.Line(name)), word) {
			return true
		}
	}
	return false
}

// InLabel looks for a word at the start of each word of some labels, such as losing_data. Many rows share a
// label, so a match in the middle of one would bury the row that was meant.
func InLabel(word string, labels ...string) bool {
	for _, label := range labels {
		for len(label) >= len(word) {
			if strings.EqualFold(label[:len(word)], word) {
				return true
			}
			next := strings.IndexAny(label, " _-.")
			if next < 0 {
				break
			}
			label = label[next+1:]
		}
	}
	return false
}
