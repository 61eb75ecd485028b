package notify

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"lagwatch/internal/setting"
)

func payloadOf(alerts int) payload {
	return newPayload(sample(slices.Repeat([]string{"billing"}, alerts)...))
}

func TestATemplateThatWouldRunAwayIsStopped(t *testing.T) {
	const overBudget = "more than the limit of 256 KiB of work"
	for source, want := range map[string]string{
		`{{range 100000000000}}{{end}}`:                                                         overBudget,
		`{{range 1000}}{{range 1000}}{{range 1000}}{{end}}{{end}}{{end}}`:                       overBudget,
		`{{if false}}{{else}}{{with 1}}{{range 100000000000}}{{continue}}{{end}}{{end}}{{end}}`: overBudget,
		`{{range 0}}{{else}}{{range 100000000000}}{{end}}{{end}}`:                               overBudget,
		`{{define "a"}}{{template "a"}}{{template "a"}}{{end}}{{template "a"}}`:                 overBudget,
		`{{$a := "a"}}{{range 60}}{{$a = print $a $a}}{{end}}`:                                  overBudget,
		`{{$a := "a"}}{{range 60}}{{$a = printf "%[1]s%[1]s" $a}}{{end}}`:                       overBudget,
		`{{$a := "\\"}}{{range 60}}{{$a = js $a}}{{end}}`:                                       overBudget,
		`{{$a := "\\"}}{{range 60}}{{$a = json $a}}{{end}}`:                                     overBudget,
		`{{printf "%999999d" 1}}`:                                                               "a width of at most 99",
		`{{printf "%.*d" 999999 1}}`:                                                            "a width of at most 99",
		`{{range 100000000000}}{{_spend -1000}}{{end}}`:                                         "not defined",
		strings.Repeat("{{range 0}}", 3500) + strings.Repeat("{{end}}", 3500):                   "nest deeper than the limit of 10",
		strings.Repeat("a", maxTemplateBytes+1):                                                 "longer than the limit of 64 KiB",
	} {
		for _, alerts := range []int{1, webhookBatch} {
			if _, err := executeTemplate(source, payloadOf(alerts)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.80s with %d alerts: got %.200v, want %q", source, alerts, err, want)
			}
		}
	}
}

func TestTheBudgetChangesNoOutputAndGrowsWithTheMessage(t *testing.T) {
	const source = `{{define "labels"}}{{range $k, $v := .}} {{- printf "%s=%-8.1000q;" $k $v}}{{end}}{{end -}}
{{range .Alerts}}{{template "labels" .Labels}}{{json . | len | print | urlquery}}{{"\n"}}{{else}}none{{end}}`
	for _, alerts := range []int{1, 10 * webhookBatch} {
		body, err := executeTemplate(source, payloadOf(alerts))
		must(t, err)
		if got := strings.Count(string(body), `;consumergroup="billing";`); got != alerts || !strings.HasPrefix(string(body), "alertname=") {
			t.Errorf("%d of %d alerts are in %.200s", got, alerts, body)
		}
	}
}

func TestAMessageThatIsOverItsTemplatesBudgetArrivesInParts(t *testing.T) {
	ids, told := map[string]int{}, 0
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		ids[r.Header.Get("webhook-id")]++
		told += strings.Count(string(body), "group-")
	}))
	defer server.Close()
	const gathering = `{{$all := ""}}{{range .Alerts}}{{$all = printf "%s%s\n" $all .Labels.consumergroup}}{{end}}{"text": {{json $all}}}`
	groups := make([]string, webhookBatch)
	for i := range groups {
		groups[i] = fmt.Sprintf("group-%0600d", i)
	}
	hook := Receiver{Name: "hook", Webhook: &Webhook{URL: setting.InlineSecret(server.URL), Template: setting.InlineSecret(gathering)}}
	if o := sendOnce(t, hook, sample(groups...)); o.Result != Delivered || told != len(groups) || len(ids) < 2 {
		t.Errorf("%d alerts arrived in %d requests: %+v", told, len(ids), o)
	}
	for id, requests := range ids {
		if requests > 1 {
			t.Errorf("%d requests have the id %s", requests, id)
		}
	}
}
