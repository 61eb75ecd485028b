package main

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/alert/engine"
	"lagwatch/alert/route"
	"lagwatch/app/statefile"
	"lagwatch/app/view"
	"lagwatch/app/web"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/state"
)

const awkwardGroup = "=a|b\x1b[2J\n<img>"

// lossServer serves the real API of a daemon whose one group has lost offsets 40 to 99.
func lossServer(t *testing.T) string {
	st, err := statefile.Open(t.TempDir(), zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = st.Close() })
	c := lagtest.New()
	c.Now = time.Now().Add(-5 * c.Options.PollInterval)
	alerts, err := engine.New(engine.Config{Options: route.DefaultOptions(), Clusters: []string{c.Name}}, st, zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	kept, err := state.New(st)
	if err != nil {
		t.Fatal(err)
	}
	site := web.NewSite(web.Sources{Metrics: http.NotFoundHandler(), Alerts: alerts, Store: kept})
	site.Configure(web.Options{}, []web.Cluster{{Name: c.Name}}, time.Hour)
	orders := c.Topic("orders", 1)
	orders.Produce(0, 500)
	c.Group(awkwardGroup).Commit(orders, 0, 40)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for poll := range 5 {
		if poll == 3 {
			orders.DeleteBefore(0, 100)
		}
		report := c.Poll()
		alerts.Observe(report)
		alerts.Run(ended) // one step
		site.Publish(report)
	}
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	return server.URL
}

func TestAlertsIncidentsAndReportPrintEachFormatAndKeepNamesAsText(t *testing.T) {
	t.Setenv("LAGWATCH_URL", lossServer(t))
	run := func(wantCode int, args ...string) string {
		t.Helper()
		var output strings.Builder
		if code := execute(t.Context(), args, &output, &output); code != wantCode || strings.Contains(output.String(), "\x1b") {
			t.Fatalf("%q: exit code %d, want %d: %q", args, code, wantCode, &output)
		}
		return output.String()
	}
	var incidents []view.Incident
	if err := json.Unmarshal([]byte(run(0, "incidents", "-o", "json")), &incidents); err != nil || len(incidents) != 1 || incidents[0].Group != awkwardGroup {
		t.Fatalf("the incidents are %+v: %v", incidents, err)
	}
	id := incidents[0].ID
	for command, want := range map[string][]string{
		"alerts":                  {"DataLost", `=a|b\x1b[2J\n<img>`},
		"alerts --group other":    {"No alert", "only for --group other,"},
		"incidents":               {id, "open", " 60 "},
		"incidents --topic other": {"No incident", "only for --topic other,"},
		"incidents " + id:         {": `=a|b\\x1b[2J\\n<img>` on `orders`", "| 0 | Lost | 40 | 99 |", "- Told: Nobody. No receiver is configured.", "Still open"},
		"incidents -o json " + id: {`"curve":`},
		"incidents -o csv " + id:  {",orders,0,lost,40,100,2"},
		"incidents --until 48h":   {"No incident"},
		"report --until 60d":      {"No group"},
		"report --since 1h":       {"100.00%", "NOT WATCHED"},
	} {
		output := run(0, strings.Fields(command)...)
		if slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(output, part) }) {
			t.Errorf("%s lacks one of %q:\n%s", command, want, output)
		}
	}
	for _, command := range []string{"alerts", "incidents", "report"} {
		rows, err := csv.NewReader(strings.NewReader(run(0, command, "-o", "csv"))).ReadAll()
		if err != nil || len(rows) != 2 || rows[1][slices.Index(rows[0], "group")] != `'=a|b\x1b[2J\n<img>` {
			t.Errorf("%s gives %q: %v", command, rows, err)
		}
	}
	run(exitFailure, "incidents", "nothing")
	if output := run(exitFailure, "incidents", "--team", "payments"); !strings.Contains(output, "no team is named") {
		t.Errorf("a mistyped team gives %q", output)
	}
	run(exitUsage, "report", "--since", "yesterday")
	run(exitUsage, "alerts", "-o", "yaml")
}
