package cli

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

// output is a stream that a test may read while a command writes.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// capture runs a command on a copy of console, and returns what it wrote.
func capture(t *testing.T, console Console, command func(Console) error) (stdout, stderr string) {
	t.Helper()
	var out, err output
	console.Out, console.Err = &out, &err
	if err := command(console); err != nil {
		t.Fatal(err)
	}
	return out.String(), err.String()
}

func equalText(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), got); diff != "" {
		t.Errorf("(-want +got)\n%s\nin:\n%s", diff, got)
	}
}

// says checks for each phrase, however the lines are folded and padded.
func says(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), phrase) {
			t.Errorf("no %q in:\n%s", phrase, text)
		}
	}
}

func TestProgressShowsOnlyWhenSlow(t *testing.T) {
	for _, test := range []struct {
		live bool
		took time.Duration
		want string
	}{
		{false, 900 * time.Millisecond, ""},
		{true, 900 * time.Millisecond, ""},
		{false, 2500 * time.Millisecond, "Reading...\n"},
		{true, 2500 * time.Millisecond, "\r\x1b[KReading... 1s\r\x1b[KReading... 2s\r\x1b[K"},
	} {
		synctest.Test(t, func(t *testing.T) {
			stdout, stderr := capture(t, Console{LiveErr: test.live}, func(c Console) error {
				defer c.progress("Reading")()
				time.Sleep(test.took)
				return nil
			})
			if stdout != "" || stderr != test.want {
				t.Errorf("%+v: wrote %q and %q", test, stdout, stderr)
			}
		})
	}
}
