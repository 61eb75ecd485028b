package cli

import (
	"os"
	"testing"
)

func TestColourNeedsATerminalThatWantsIt(t *testing.T) {
	open := func(path string) *os.File {
		file, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { file.Close() })
		return file
	}
	pty, null := open("/dev/ptmx"), open(os.DevNull)
	for _, test := range []struct {
		out           *os.File
		term, noColor string
		want          bool
	}{
		{pty, "xterm", "", true},
		{pty, "xterm", "1", false},
		{pty, "dumb", "", false},
		{null, "xterm", "", false},
	} {
		t.Setenv("TERM", test.term)
		t.Setenv("NO_COLOR", test.noColor)
		if got := NewConsole(test.out, pty).Colour; got != test.want {
			t.Errorf("%s with TERM=%s NO_COLOR=%s: colour is %v", test.out.Name(), test.term, test.noColor, got)
		}
	}
}
