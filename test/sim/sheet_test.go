package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

type columnKind uint8

const (
	total columnKind = iota // how many were scored
	miss                    // short of the aim
	aside                   // shown, and not a miss
)

type column struct {
	title    string
	kind     columnKind
	perGroup bool // a group counts once
}

var (
	healthyGroups   = &column{"groups", total, true}
	toldAfterCycles = &column{"told after 2nd cycle", miss, true}
	toldNoWait      = &column{"told with no long wait", miss, true}
	toldCritical    = &column{"critical", miss, true}
	toldLearning    = &column{"told in first cycles", aside, true}
	learningAlerts  = &column{"their alerts", aside, false}
	offeredADelay   = &column{"with a delays line", aside, false}

	faultsDue     = &column{"delays", total, false}
	toldLate      = &column{"told late", miss, false}
	neverTold     = &column{"never told", miss, false}
	resolvedEarly = &column{"resolved early", miss, false}
	faultsApart   = &column{"late, no history", aside, false}

	lossesSeen       = &column{"losses", total, false}
	lossUnwarned     = &column{"no warning in time", miss, false}
	lossesApart      = &column{"unwarned, no history", aside, false}
	lossOtherWarning = &column{"warned, not of retention", aside, false}

	alertedGroups = &column{"groups alerted", total, true}
	okWhileOpen   = &column{"ok while open", miss, true}
	neverResolved = &column{"open 1h after recovery", aside, true}
)

var tables = []struct {
	title   string
	columns []*column
}{
	{"Healthy groups", []*column{healthyGroups, toldAfterCycles, toldNoWait, toldCritical, toldLearning, learningAlerts, offeredADelay}},
	{"Faults", []*column{faultsDue, toldLate, neverTold, resolvedEarly, faultsApart}},
	{"Losses to time retention", []*column{lossesSeen, lossUnwarned, lossesApart, lossOtherWarning}},
	{"Statuses", []*column{alertedGroups, okWhileOpen, neverResolved}},
}

// sheet holds an entry for each thing counted, by column and class.
type sheet struct {
	cells map[*column]map[string][]string
	seen  map[[2]any]bool
}

func newSheet() *sheet {
	return &sheet{cells: map[*column]map[string][]string{}, seen: map[[2]any]bool{}}
}

// add counts an entry, unless the column already has one with the same non-empty key.
func (s *sheet) add(col *column, class, key, detail string) {
	if key != "" && s.seen[[2]any{col, key}] {
		return
	}
	s.seen[[2]any{col, key}] = true
	if s.cells[col] == nil {
		s.cells[col] = map[string][]string{}
	}
	s.cells[col][class] = append(s.cells[col][class], detail)
}

func (s *sheet) merge(other *sheet) {
	for col, classes := range other.cells {
		for class, details := range classes {
			for _, detail := range details {
				s.add(col, class, "", detail)
			}
		}
	}
}

func (s *sheet) sum(col *column) (n int) {
	for _, details := range s.cells[col] {
		n += len(details)
	}
	return n
}

// String draws the tables. The columns in parentheses are not misses.
func (s *sheet) String() string {
	var b strings.Builder
	for _, table := range tables {
		w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
		classes := map[string][]string{}
		fmt.Fprintf(w, "\n%s", table.title)
		for _, col := range table.columns {
			maps.Copy(classes, s.cells[col])
			if col.kind == aside {
				fmt.Fprintf(w, "\t(%s)", col.title)
			} else {
				fmt.Fprintf(w, "\t%s", col.title)
			}
		}
		for _, class := range slices.Sorted(maps.Keys(classes)) {
			fmt.Fprintf(w, "\n  %s", class)
			for _, col := range table.columns {
				fmt.Fprintf(w, "\t%d", len(s.cells[col][class]))
			}
		}
		fmt.Fprint(w, "\n  all")
		for _, col := range table.columns {
			fmt.Fprintf(w, "\t%d", s.sum(col))
		}
		fmt.Fprintln(w)
		w.Flush()
	}
	return b.String()
}

// list returns every entry of one kind of column.
func (s *sheet) list(kind columnKind) (entries []string) {
	for _, table := range tables {
		for _, col := range table.columns {
			if col.kind != kind {
				continue
			}
			for _, class := range slices.Sorted(maps.Keys(s.cells[col])) {
				for _, detail := range s.cells[col][class] {
					entries = append(entries, fmt.Sprintf("[%s: %s] %s", col.title, class, detail))
				}
			}
		}
	}
	return entries
}
