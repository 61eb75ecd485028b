package docs

import (
	"os"
	"strings"
	"testing"

	"lagwatch/alert/wording"
)

// TestTheGlossaryIsCurrent compares the table under each of these headings with the words that the page shows.
func TestTheGlossaryIsCurrent(t *testing.T) {
	for _, table := range []struct {
		page, heading string
		terms         []wording.Term
	}{
		{"glossary.md", "Statuses", wording.StatusTerms()},
		{"glossary.md", "Figures", wording.FigureTerms()},
		{"glossary.md", "Incidents and the report", wording.HistoryTerms()},
		{"runbook.md", "Statuses", wording.StatusTerms()},
	} {
		start, rows := "## "+table.heading+"\n\n| Word | Meaning |\n|---|---|\n", ""
		for _, term := range table.terms {
			if term.Meaning == "" {
				t.Errorf("%s has no meaning", term.Name)
			}
			rows += "| " + term.Name + " | " + term.Meaning + " |\n"
		}
		page, err := os.ReadFile(table.page)
		before, rest, found := strings.Cut(string(page), start)
		if err != nil || !found {
			t.Fatalf("%s has no table under %s: %v", table.page, table.heading, err)
		}
		for strings.HasPrefix(rest, "|") {
			_, rest, _ = strings.Cut(rest, "\n")
		}
		switch current := before + start + rows + rest; {
		case current == string(page):
		case !*update:
			t.Errorf("the table under %s in %s is stale; run make generate", table.heading, table.page)
		default:
			if err := os.WriteFile(table.page, []byte(current), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}
