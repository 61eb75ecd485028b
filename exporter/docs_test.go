package exporter

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"lagwatch/collector/logs"
)

var update = flag.Bool("update", false, "write the generated tables to docs/metrics.md")

func TestDocsListEveryFamily(t *testing.T) {
	const page = "../docs/metrics.md"
	rows := map[string]string{}
	add := func(table, name string, labels []string, cells ...string) {
		quoted := ""
		if len(labels) > 0 {
			quoted = "`{" + strings.Join(labels, ",") + "}` "
		}
		rows[table] += fmt.Sprintf("| `%s` %s| %s |\n", name, quoted, strings.Join(cells, " | "))
	}
	inSummary := map[inSummary]string{always: "yes", aboveZero: "above 0", inTrouble: "in trouble", never: "no"}
	for table, families := range map[string][]family{"compatible": compatibleFamilies(), "own": ownFamilies()} {
		rows[table] = "| Family | Meaning | At `summary` |\n|---|---|---|\n"
		for _, f := range families {
			add(table, f.name, f.labels, f.help, inSummary[f.inSummary])
		}
	}
	rows["self"] = "| Family | Meaning |\n|---|---|\n"
	for _, f := range selfFamilies("", logs.Shard{}) {
		add("self", f.name, f.labels, f.help)
	}

	content, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	have := strings.ReplaceAll(string(content), "\r\n", "\n")
	want := have
	for table, body := range rows {
		marker := "<!-- generated: " + table + " -->\n"
		block := regexp.MustCompile("(?s)" + marker + ".*?<!-- end -->")
		if !block.MatchString(want) {
			t.Fatalf("%s lacks %s", page, marker)
		}
		want = block.ReplaceAllLiteralString(want, marker+body+"<!-- end -->")
	}
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if have != want {
		t.Errorf("%s is stale; run go generate ./exporter", page)
	}
}
