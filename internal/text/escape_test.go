package text_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"lagwatch/internal/text"
)

func TestLineShowsWhatWouldActOrHide(t *testing.T) {
	for raw, want := range map[string]string{
		"orders":                  "orders",
		`주문 "a" \ b`:              `주문 "a" \ b`,
		"two\nlines\r\t":          `two\nlines\r\t`,
		"\x1b[2Jcleared":          `\x1b[2Jcleared`,
		"\u009b31m":               `\u009b31m`,
		"abc\u202etxt.exe":        `abc\u202etxt.exe`,
		"zero\u200bwidth\u2028":   `zero\u200bwidth\u2028`,
		"bytes\xff\xfe, \ufffd":   `bytes\xff\xfe, ` + "\ufffd",
		"\"quoted\"\x00and\\more": `"quoted"\x00and\more`,
	} {
		if got := text.Line(raw); got != want {
			t.Errorf("Line(%q) = %q, want %q", raw, got, want)
		}
	}
}

func TestLineIsPrintableAndSettled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw := rapid.String().Draw(t, "text") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		line := text.Line(raw)
		if !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return !strconv.IsPrint(r) }) {
			t.Fatalf("%q is not printable", line)
		}
		if again := text.Line(line); again != line {
			t.Fatalf("%q became %q", line, again)
		}
	})
}

var shellWords = []struct{ word, quoted string }{
	{"kafka-1:9092,kafka-2:9092", "kafka-1:9092,kafka-2:9092"},
	{"", "''"},
	{"=ls", "'=ls'"},
	{"~", "'~'"},
	{"주문", "'주문'"},
	{"a b; echo $HOME `id` *", "'a b; echo $HOME `id` *'"},
	{"it's", `'it'\''s'`},
	{"a\n1'\\!", `$'a\0121\047\134\041'`},
	{"\x1b[0m\xff", `$'\033[0m\377'`},
}

func TestShellQuotesOnlyWhatNeedsIt(t *testing.T) {
	for _, test := range shellWords {
		if got := text.Shell(test.word); got != test.quoted {
			t.Errorf("Shell(%q) = %s, want %s", test.word, got, test.quoted)
		}
	}
}

func TestCommandQuotesEachWord(t *testing.T) {
	if got, want := text.Command("tool", "--group", "a b"), "tool --group 'a b'"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCellStartsNoFormula(t *testing.T) {
	for raw, want := range map[string]string{
		"":           "",
		"orders-eu":  "orders-eu",
		"=1+1":       "'=1+1",
		"+1":         "'+1",
		"-1":         "'-1",
		"@SUM(A1)":   "'@SUM(A1)",
		"  =1":       "'  =1",
		"＝1":         "'＝1",
		"\t=1\r":     `\t=1\r`,
		`a;=1;b;"=2`: `a;'=1;b;'"=2`,
	} {
		if got := text.Cell(raw); got != want {
			t.Errorf("Cell(%q) = %q, want %q", raw, got, want)
		}
	}
}

func TestJSONIsPrintableAndKeepsItsMeaning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw := rapid.String().Draw(t, "text") + "\x7f\u009b\u202e\U000e0001"
		encoded, _ := json.Marshal(raw)
		line, decoded := text.JSON(string(encoded)), ""
		if err := json.Unmarshal([]byte(line), &decoded); err != nil || decoded != raw || text.Line(line) != line {
			t.Fatalf("%q became %q (%v)", raw, line, err)
		}
	})
}
