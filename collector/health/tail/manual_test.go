package tail

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestTheManualHasTheRulesForAShortTail(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/verdicts.md")
	if err != nil {
		t.Fatal(err)
	}
	names, table := map[Answer]string{Records: "records", Markers: "markers"}, ""
	for _, rule := range shortRules {
		table += fmt.Sprintf("| %s | %s |\n", rule.when, names[rule.answer])
	}
	if !strings.Contains(strings.ToLower(string(manual)), table) {
		t.Errorf("docs/verdicts.md should have these rows:\n%s", table)
	}
}
