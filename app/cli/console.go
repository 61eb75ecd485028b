// Package cli presents reports to a person at a terminal, or to a script.
// A Source reads the clusters, or a Daemon asks one that does, and a Console prints what they read.
package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/mattn/go-colorable"
	"golang.org/x/term"

	"lagwatch/internal/text"
)

// Console is where a command writes: results to Out, and all else to Err.
type Console struct {
	Out, Err io.Writer
	Colour   bool
	// Screen gives the size of the terminal behind Out, and is nil if there is none.
	Screen func() (columns, rows int)
	// LiveErr says that a line on Err can be redrawn.
	LiveErr bool
}

// NewConsole finds out what the two streams can show.
func NewConsole(out, err io.Writer) Console {
	console := Console{Out: out, Err: err}
	if file, ok := terminal(out); ok {
		console.Out = colorable.NewColorable(file)
		console.Colour = os.Getenv("NO_COLOR") == ""
		console.Screen = func() (int, int) {
			columns, rows, _ := term.GetSize(int(file.Fd())) // 0 sets no limit
			return columns, rows
		}
	}
	if file, ok := terminal(err); ok {
		console.Err, console.LiveErr = colorable.NewColorable(file), true
	}
	return console
}

func terminal(stream io.Writer) (*os.File, bool) {
	file, ok := stream.(*os.File)
	return file, ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// note writes one line that is no part of the result.
func (c Console) note(format string, args ...any) {
	fmt.Fprintln(c.Err, text.Line(fmt.Sprintf(format, args...)))
}

const eraseLine = "\r\x1b[K"

// progress says what is going on once it has taken a second, until stop is called.
func (c Console) progress(doing string) (stop func()) { return c.progressOf(doing, nil) }

// progressOf also says what share is done, unless that function is nil. Where no line can be redrawn, it does so every few seconds.
func (c Console) progressOf(doing string, share func() float64) (stop func()) {
	const secondsBetweenLines = 10
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		for seconds := 1; ; seconds++ {
			select {
			case <-done:
				if c.LiveErr && seconds > 1 {
					fmt.Fprint(c.Err, eraseLine)
				}
				return
			case <-ticker.C:
			}
			howFar := ""
			if share != nil {
				howFar = fmt.Sprintf(" %.0f%%", 100*share())
			}
			if c.LiveErr {
				fmt.Fprintf(c.Err, "%s%s...%s %ds", eraseLine, doing, howFar, seconds)
			} else if seconds == 1 || share != nil && seconds%secondsBetweenLines == 0 {
				c.note("%s...%s", doing, howFar)
			}
		}
	}()
	return func() { close(done); <-stopped }
}
