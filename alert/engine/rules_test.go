package engine

import (
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/internal/setting"
)

func TestABadRuleIsRefusedWithItsKeyAndTheFix(t *testing.T) {
	when := []string{"lag > 1"}
	grave := webhook("grave")
	grave.MinSeverity = notify.Critical
	for want, rules := range map[string][]alert.Rule{
		`rules[0].when: "lag": write a signal`:     {behind("lag")},
		"the signals are lag, backlog":             {behind("lagg > 1")},
		"such as 90s":                              {behind("lag_seconds > 120")},
		"0.8 or 80%":                               {behind("retention_used > 80")},
		"a whole number":                           {behind("lag > 1,5")},
		"write a whole number":                     {behind("lag > NaN")},
		"or a list":                                {behind("lag > 1 and lost > 0")},
		"takes == or !=":                           {behind("status > ok")},
		"the statuses are abandoned":               {behind("status == stuck")},
		"rules[0].name: write one line":            {{When: when}},
		"write DataLost to override":               {{Name: "datalost"}},
		"rules[0].when: missing":                   {{Name: "Mine"}},
		"about a whole cluster":                    {{Name: "ClusterUnreadable", Groups: setting.MustPatterns("a")}},
		"rules[0].for: it cannot be negative":      {{Name: "DataLost", For: new(-time.Second)}},
		"rules[0].labels.my-team":                  {{Name: "DataLost", Labels: map[string]string{"my-team": "a"}}},
		"sets this label itself":                   {{Name: "DataLost", Labels: map[string]string{"severity": "page"}}},
		"rules[0].runbook_url":                     {{Name: "DataLost", RunbookURL: "javascript:alert(1)"}},
		`no receiver "opps"`:                       {{Name: "DataLost", Notify: []string{"opps"}}},
		"grave takes nothing below critical":       {{Name: "Mine", When: when, Notify: []string{"grave"}}},
		"rules[1].name: rules[0] is also named Be": {behind("lag > 1"), behind("lag > 2")},
	} {
		options := route.DefaultOptions()
		options.Rules = rules
		if err := options.Validate(notify.Receivers{webhook("ops"), grave}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOwnRulesCanShareANameAcrossSeverities(t *testing.T) {
	graver := behind("lag > 500")
	graver.Severity = notify.Critical
	inWorld(t, []alert.Rule{behind("lag > 50"), graver}, func(w *world) {
		w.healthy("billing")
		w.run(2*time.Minute, w.produce)
		w.expect("warning Behind +billing", "critical Behind +billing")
	})
}
