// Package text has the number formats that people read. It also
// keeps untrusted text, such as a group's name, from acting on the terminal,
// log, spreadsheet or shell that it is shown in.
package text

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Line returns text as one line in which every character can be seen. Control
// characters, bidirectional overrides, other invisible characters and bytes
// that are not UTF-8 become Go escapes such as \n, \x1b and \u202e.
//
// Printable text is unchanged, backslashes included, so Line may be applied to
// a whole sentence, and more than once.
func Line(text string) string {
	if printable(text) {
		return text
	}
	var line strings.Builder
	for text != "" {
		char := firstCharacter(text)
		if printable(char) {
			line.WriteString(char)
		} else {
			line.WriteString(strings.Trim(strconv.Quote(char), `"`))
		}
		text = text[len(char):]
	}
	return line.String()
}

// Name puts a name from Kafka into a sentence. It stands between backticks and
// holds none, so that whoever marks up the sentence can tell it from our words.
func Name(name string) string {
	return "`" + strings.ReplaceAll(Line(cmp.Or(name, `""`)), "`", `\x60`) + "`"
}

// Cell returns text as a Line that a spreadsheet does not take for a formula.
// An apostrophe goes before a sign that could begin a cell, also after a
// semicolon, where spreadsheets in much of Europe split a line.
func Cell(text string) string {
	text = Line(text)
	if !strings.Contains(text, ";") {
		return withoutFormula(text)
	}
	parts := strings.Split(text, ";")
	for i, part := range parts {
		parts[i] = withoutFormula(part)
	}
	return strings.Join(parts, ";")
}

func withoutFormula(text string) string {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(text, ` "`))
	if strings.ContainsRune("=+-@＝＋－＠", first) {
		return "'" + text
	}
	return text
}

// JSON returns one line of JSON with the same meaning and no invisible
// character. An encoder escapes only some of them.
func JSON(encoded string) string {
	if printable(encoded) {
		return encoded
	}
	var line strings.Builder
	for _, r := range encoded {
		if strconv.IsPrint(r) {
			line.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&line, `\u%04x`, unit)
		}
	}
	return line.String()
}

// Shell returns word as one shell argument that is also safe to print. A word
// with a character that Line would escape takes the $'...' form, which bash,
// zsh and ksh read but dash does not.
func Shell(word string) string {
	switch {
	case word != "" && word[0] != '=' && !strings.ContainsFunc(word, needsQuotes): // zsh expands =name
		return word
	case printable(word):
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	// Quotes and backslashes are escaped by number too, so that a shell without
	// this form still sees one quoted word.
	var quoted strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' || b == '!' {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	return "$'" + quoted.String() + "'"
}

// Command returns a command line made of the given words, each quoted by Shell.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Shell(word)
	}
	return strings.Join(quoted, " ")
}

func needsQuotes(r rune) bool {
	alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !alphanumeric && !strings.ContainsRune("_-.,:/@+=", r)
}

func printable(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' { // nearly every name is ASCII, which needs no decoding
			return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) })
		}
	}
	return true
}

// firstCharacter returns the first rune of text, or its first byte if that begins no rune.
func firstCharacter(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return text[:size]
}

// AppendCells writes each text as a Cell of CSV, with a comma after it.
func AppendCells(line []byte, texts ...string) []byte {
	for _, raw := range texts {
		raw = Cell(raw)
		if strings.ContainsAny(raw, `,;"`) {
			raw = `"` + strings.ReplaceAll(raw, `"`, `""`) + `"`
		}
		line = append(append(line, raw...), ',')
	}
	return line
}
