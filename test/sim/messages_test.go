package sim

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// messageLines returns a line of tab-separated fields for each notice. They are sorted by group,
// topic and time, so that the order of the alerts within a message makes no difference.
func messageLines(seed uint64, heard notices) []string {
	var lines []string
	for _, n := range heard {
		summary := strings.Join(strings.Fields(n.summary), " ")
		fields := []string{fmt.Sprint(seed), n.group, n.topic, clock(n.at), n.status(), n.severity, n.name, n.cause, summary}
		lines = append(lines, strings.Join(fields, "\t")+"\n")
	}
	slices.Sort(lines)
	return lines
}

func writeMessages(t *testing.T, path string, bySeed [][]string) {
	if err := os.WriteFile(path, []byte(strings.Join(slices.Concat(bySeed...), "")), 0o600); err != nil {
		t.Error(err)
	}
}
