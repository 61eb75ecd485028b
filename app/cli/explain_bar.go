package cli

import (
	"math"
	"slices"
	"strings"
)

// barCells is the room between a bar's three letters.
const barCells = 30

// What fills a bar.
const (
	fillRead    = "="
	fillUnread  = "."
	fillLost    = "x"
	fillMissing = "?"
)

// bar draws S, C and E to scale, in the order in which they lie.
func bar(start, commit, end int64) string {
	switch {
	case commit < start:
		lost, unread := share(start-commit, end-start, fillLost, fillUnread)
		return "C" + lost + "S" + unread + "E"
	case commit > end:
		log, missing := share(end-start, commit-end, fillRead, fillMissing)
		return "S" + log + "E" + missing + "C"
	}
	read, unread := share(commit-start, end-commit, fillRead, fillUnread)
	return "S" + read + "C" + unread + "E"
}

// barWithNoCommit has no C, and leaves the log blank, since nothing says how much of it was read.
func barWithNoCommit() string { return "S" + strings.Repeat(" ", barCells+len("C")) + "E" }

// share divides the cells between two stretches, of which one may be empty.
// However short the other is, it gets a cell.
func share(left, right int64, leftFill, rightFill string) (string, string) {
	cells := barCells
	if right > 0 {
		cells = int(math.Round(barCells * float64(left) / float64(left+right)))
		cells = min(max(cells, int(min(left, 1))), barCells-1)
	}
	return strings.Repeat(leftFill, cells), strings.Repeat(rightFill, barCells-cells)
}

// legend names the signs that the bars use.
func legend(bars []string) string {
	entries := []string{"S start, C commit, E end"}
	for _, sign := range [][2]string{
		{fillRead, "before the commit"}, {fillUnread, "unread"}, {fillLost, "deleted unread"}, {fillMissing, "not written yet"},
	} {
		if slices.ContainsFunc(bars, func(bar string) bool { return strings.Contains(bar, sign[0]) }) {
			entries = append(entries, sign[0]+" "+sign[1])
		}
	}
	return strings.Join(entries, "   ")
}
