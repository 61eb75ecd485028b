package health_test

import (
	"os"
	"strings"
	"testing"

	"lagwatch/collector/health"
)

func TestTheManualHasBothTablesRowForRow(t *testing.T) {
	for page, rows := range map[string][]string{"verdicts.md": health.StatusRows(), "causes.md": health.CauseRows()} {
		manual, err := os.ReadFile("../../docs/" + page)
		if err != nil {
			t.Fatal(err)
		}
		if table := "---|\n" + strings.Join(rows, "\n") + "\n\n"; !strings.Contains(string(manual), table) {
			t.Errorf("docs/%s should have these rows:\n%s", page, strings.Join(rows, "\n"))
		}
	}
}
