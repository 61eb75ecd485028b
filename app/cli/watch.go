package cli

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"lagwatch/alert/wording"
)

// Watch describes the groups at each interval until ctx ends. Only the
// first poll can fail it: later trouble is shown, and waited out.
func (c Console) Watch(ctx context.Context, reader Reader, format Format, interval time.Duration) error {
	clusters, failures := reader.read(ctx, c, false)
	if len(clusters) == 0 {
		return asError(failures)
	}
	if format == CSV {
		fmt.Fprint(c.Out, csvHeader)
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		if err := c.frame(clusters, failures, format, interval); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
			clusters, failures = reader.reread(ctx, interval)
		}
		if ctx.Err() != nil {
			return nil
		}
	}
}

// frame shows one poll: in place of the last if it is a table on a terminal, and otherwise after it.
func (c Console) frame(clusters []cluster, failures []string, format Format, interval time.Duration) error {
	var drawn bytes.Buffer
	redraw, canvas := format == Table && c.Screen != nil, c
	if redraw {
		canvas.Out, canvas.Err = &drawn, &drawn
	}
	if format == Table {
		fmt.Fprintf(canvas.Out, "%s, every %s\n", time.Now().Format(time.DateTime), interval)
	}
	for _, failure := range failures {
		canvas.note("Error: %s", failure)
	}
	for _, cluster := range clusters {
		canvas.warn(cluster.name, cluster.problems)
	}
	if len(clusters) == 0 && !redraw {
		return nil // an empty array would say that there are no groups
	}
	if _, err := canvas.printer().rows(worstFirst(clusters), format, len(clusters) > 1); err != nil || !redraw {
		return err
	}
	columns, rows := c.Screen()
	_, err := fmt.Fprint(c.Out, overwriteScreen(drawn.String(), columns, rows))
	return err
}

// overwriteScreen keeps the top of a frame that is too long, where the worst
// groups are. It erases as it goes, so nothing flickers.
func overwriteScreen(frame string, columns, rows int) string {
	const home, eraseRight, eraseBelow = "\x1b[H", "\x1b[K", "\x1b[J"
	if columns == 0 { // the terminal does not tell its size
		columns, rows = math.MaxInt, math.MaxInt
	}
	colours := regexp.MustCompile(`\x1b\[\d+m`)
	lines := strings.Split(strings.TrimSuffix(frame, "\n"), "\n")
	room := rows - 2 // a row for what is left out, and one for the cursor
	for i, line := range lines {
		// A long line wraps, since a figure that is cut short is a wrong one.
		cells := displayWidth(colours.ReplaceAllString(line, ""))
		if room -= 1 + (cells-1)/columns; room < 0 {
			lines = append(lines[:i], "... and "+wording.Counted(len(lines)-i, "more row")+eraseRight)
			break
		}
		if cells%columns > 0 { // at the margin it would erase the last character
			lines[i] += eraseRight
		}
	}
	return home + strings.Join(lines, "\n") + "\n" + eraseBelow
}
