package main

import (
	"strings"
	"testing"

	"lagwatch/internal/fake"
)

func TestCheckNamesDelaysThatNeverApply(t *testing.T) {
	prod, staging := fake.Start(func(err error) { t.Fatal(err) }), fake.Start(func(err error) { t.Fatal(err) })
	defer prod.Close()
	defer staging.Close()
	prod.CreateTopic("orders", 1)
	prod.CreateTopic("orders-retry", 1)
	for _, group := range []string{"pay-eu", "pay-us", "archiver"} {
		prod.Commit(group, "orders", 0)
	}
	staging.CreateTopic("drafts", 1)
	clusters := "clusters: [{name: prod, brokers: '" + prod.Brokers() + "'}, {name: staging, brokers: '" + staging.Brokers() + "'}]\n"

	entries := func(selectors []string) string {
		var all []string
		for _, selector := range selectors {
			all = append(all, "{max_delay: 1h, "+selector+"}")
		}
		return "[" + strings.Join(all, ", ") + "]"
	}
	const shadowed = " never applies, since all that it matches is matched first by "
	for name, test := range map[string]struct {
		team, main []string
		warning    string
	}{
		"a mistyped group":         {main: []string{"groups: archive"}, warning: "delays[0].groups: archive matches no group"},
		"a team's mistyped topic":  {team: []string{"topics: retry"}, warning: "team pay: delays[0].topics: retry matches no topic"},
		"another team's group":     {team: []string{"groups: archiver"}, warning: "team pay: delays[0] never applies, since no cluster has both a group of this team and"},
		"names on two clusters":    {main: []string{"groups: archiver, topics: drafts"}, warning: "delays[0] never applies, since no cluster has both a group and"},
		"the wider entry first":    {main: []string{"groups: pay-.*", "groups: pay-eu, topics: orders"}, warning: "delays[1]" + shadowed + "delays[0];"},
		"two that add up":          {main: []string{"topics: orders", "topics: .*-retry", "topics: orders.*"}, warning: "delays[2]" + shadowed + "delays[0], delays[1];"},
		"a team's over the main's": {team: []string{""}, main: []string{"groups: pay-eu"}, warning: "delays[0]" + shadowed + "team pay: delays[0];"},
		"a team's catch-all first": {team: []string{"", "topics: orders"}, warning: "team pay: delays[1]" + shadowed + "team pay: delays[0];"},

		"the narrower entry first":      {main: []string{"groups: pay-eu, topics: orders", "groups: pay-.*"}},
		"an overlap in part":            {main: []string{"groups: pay-eu", "topics: orders"}},
		"a catch-all with nothing left": {main: []string{"groups: [pay-.*, archiver]", ""}},
		"a team's catch-all last":       {team: []string{"groups: [pay-eu, pay-us]", ""}},
		"a group outside the team":      {team: []string{""}, main: []string{"groups: archiver"}},
	} {
		t.Run(name, func(t *testing.T) {
			config := clusters + "teams: {name: pay, groups: pay-.*, delays: " + entries(test.team) + "}\ndelays: " + entries(test.main)
			text := checkWith(t, map[string]string{"lagwatch.yml": config}, "", 0, test.warning)
			_, patterns, _ := strings.Cut(text, "Patterns\n")
			if got, want := strings.Count(patterns, " warn "), min(1, len(test.warning)); got != want {
				t.Errorf("there are %d warnings, want %d:\n%s", got, want, text)
			}
		})
	}
}

func TestCheckSaysNothingOfDelaysWhileAClusterCannotBeListed(t *testing.T) {
	files := map[string]string{"lagwatch.yml": "delays: {groups: archiver, max_delay: 4h}"}
	cluster := fake.Start(func(err error) { t.Fatal(err) })
	flags := "--bootstrap-server " + cluster.Brokers()
	cluster.Close()
	if text := checkWith(t, files, flags, exitFailure); strings.Contains(text, "delays[0]") {
		t.Errorf("the entry is named:\n%s", text)
	}
}

func TestCheckOfflineKnowsOfDelays(t *testing.T) {
	files := map[string]string{"lagwatch.yml": `
teams: {name: pay, groups: pay-.*, max_delay: 2m, delays: {topics: refunds, max_delay: 10s}}
delays: [{groups: audit, max_delay: 20s}, {groups: .*-archiver, max_delay: 4h}, {max_delay: 1h}]`}
	checkWith(t, files, "--offline", 0, "warn team pay: delays[0].max_delay: 10s is too short", "warn delays[0].max_delay: 20s is too short")
	checkWith(t, files, "--route pay-archiver", 0,
		"max_delay 2m\n team pay: delays[0] sets max_delay 10s on the topics [refunds].\n delays[1] sets max_delay 4h.\n RULE")
	checkWith(t, files, "--route stray", 0, "no team owns it\n delays[2] sets max_delay 1h.\n RULE")
}
