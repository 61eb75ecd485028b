package text

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Sentences joins those that are not empty.
func Sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), " ")
}

// Capital starts a sentence of our own words with a capital letter.
func Capital(sentence string) string {
	_, first := utf8.DecodeRuneInString(sentence)
	return strings.ToUpper(sentence[:first]) + sentence[first:]
}
