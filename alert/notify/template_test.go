package notify

import (
	"strings"
	"testing"
)

func payloadOf(alerts int) payload {
	var common commonPairs
	m := sample("billing")
	list := make([]payloadAlert, alerts)
	for i := range list {
		list[i] = common.add(&m.Alerts[0])
	}
	p := newPayload(m, &common)
	p.Alerts = list
	return p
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
