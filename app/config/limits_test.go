package config

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestATeamFileThatAsksForTooMuchIsRefusedBeforeItGetsIt(t *testing.T) {
	const owns = "name: pay\ngroups: pay-.*\n"
	aliased := func(value string, times int) string {
		return "[&a '" + value + "'" + strings.Repeat(", *a", times) + "]"
	}
	var receivers []string
	for i := range 101 {
		receivers = append(receivers, fmt.Sprintf("{name: r%d, slack: {url: 'https://a'}}", i))
	}
	for name, c := range map[string]struct{ text, fault string }{
		"repeats":           {"topics: " + aliased(strings.Repeat("[a-z]{1000}", 118), 50), "limit of 100,000 characters"},
		"many small ones":   {"topics: " + aliased("[a-z]{1000}", 50), "limit of 100,000 characters"},
		"nested repeats":    {"topics: " + aliased("(a{30}){30}", 50), "limit of 100,000 characters"},
		"wide classes":      {`topics: '\pL{900}'`, "limit of 100,000 characters"},
		"a long pattern":    {"topics: " + strings.Repeat(`\pL`, 100_000), "limit of 16 KiB"},
		"many values":       {"notify: " + aliased("ops", 20_000), "limit of 10,000 values"},
		"a long value":      {"notify: " + aliased(strings.Repeat("a", 100_000), 5000), "or 4 MiB"},
		"many receivers":    {"receivers: [" + strings.Join(receivers, ", ") + "]", "at most 100"},
		"a url beside urls": {"receivers: {name: a, alertmanager: {url: 'http://a', urls: [" + strings.Repeat("'http://b', ", 99) + "'http://c']}}", "at most 100"},
		"many addresses":    {"receivers: {name: a, email: {to: " + aliased("a@example.com", 100) + "}}", "at most 100"},
		"a template's loop": {"receivers: {name: a, webhook: {url: 'https://a', template: '{{range 100000000000}}{{end}}'}}", "template: it does more than the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newTeamFolder(t)
			f.write("pay.yaml", owns+c.text)
			f.write("shop.yaml", teamText("shop", "shop-chat"))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			loaded := f.load(All)
			runtime.ReadMemStats(&after)
			if fault := loaded.Teams[0].Fault; !strings.Contains(fault, c.fault) || loaded.Teams[1].Fault != "" {
				t.Errorf("the faults are %q and %q", fault, loaded.Teams[1].Fault)
			}
			if mib := (after.TotalAlloc - before.TotalAlloc) >> 20; mib > 32 {
				t.Errorf("loading allocated %d MiB", mib)
			}
		})
	}
}

func TestATeamMayListAThousandPatterns(t *testing.T) {
	var patterns []string
	for i := range 1000 {
		patterns = append(patterns, fmt.Sprintf("payments-service-%d-.*", i))
	}
	f := newTeamFolder(t)
	f.write("pay.yaml", "name: pay\ngroups: ["+strings.Join(patterns, ", ")+"]")
	expectTeams(t, f.load(All), "pay []")
}

func TestTheMainFilesPatternsHaveALimitToo(t *testing.T) {
	_, err := loadText(t, oneCluster+"teams: {name: a, groups: '"+strings.Repeat("[a-z]{1000}", 118)+"'}", Sources{})
	if err == nil || !strings.Contains(err.Error(), "teams[0].groups[0]: the file's patterns come to more than the limit of 2,000,000") {
		t.Error(err)
	}
}
