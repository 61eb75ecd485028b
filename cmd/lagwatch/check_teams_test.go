package main

import (
	"bytes"
	"os"
	"regexp"
	"strings"
	"testing"

	"lagwatch/internal/fake"
)

// checkWith runs check in a folder of files, and looks for each wanted text, with runs of spaces as one.
func checkWith(t *testing.T, files map[string]string, flags string, code int, want ...string) string {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var output bytes.Buffer
	if got := execute(t.Context(), strings.Fields("check --config lagwatch.yml "+flags), &output, &output); got != code {
		t.Errorf("%s: exit code %d, want %d:\n%s", flags, got, code, &output)
	}
	text := regexp.MustCompile(" +").ReplaceAllString(output.String(), " ")
	for _, part := range want {
		if !strings.Contains(text, part) {
			t.Errorf("%s: %q is not in:\n%s", flags, part, &output)
		}
	}
	return text
}

func TestCheckOfflineNeedsNeitherKafkaNorSecrets(t *testing.T) {
	files := map[string]string{
		"lagwatch.yml": `
clusters: {name: prod, brokers: '${LAGWATCH_UNSET}', properties_file: absent}
web: {admin_token_file: absent, config_file: absent}
heartbeat: {url_file: absent}
receivers: {name: ops, ca_file: absent, webhook: {url: '${LAGWATCH_UNSET}', secret_file: absent}}
team_files: ['*.yaml', 'more/*.yaml']
team_secrets: {variables: '{team}_*'}`,
		"pay.yaml": `
name: pay
groups: pay-.*
max_delay: 20s
receivers: [{name: chat, slack: {url_file: pay-absent}}, {name: pager, pagerduty: {routing_key_file: /run/secrets/pay-absent}}]
rules: [{name: Behind, topics: orders, when: lag > 5}, {name: NeverCommits, enabled: false}]`,
	}
	checkWith(t, files, "--offline", 0, "1 team, 3 receivers, 2 rules", "max_delay: 20s is too short", "write 35s", "more/*.yaml matches no file")
	text := checkWith(t, files, "--route pay-api", 0,
		"Group pay-api on prod: team pay (pay.yaml), max_delay 20s",
		"Behind warning chat lag > 5, on the topics [orders]", "DataLost critical chat, pager built in")
	if strings.Contains(text, "NeverCommits") {
		t.Error("a rule that is off is listed")
	}
	checkWith(t, files, "--route stray", 0, "no team owns it", "NeverCommits info ops")
	checkWith(t, files, "--offline --notify", exitUsage, "leave out --offline")

	files["post.yaml"] = `
name: post
groups: post-.*
receivers:
  - {name: mail, email: {server: '${POST_UNSET}', from: '${POST_UNSET}', to: ['${POST_UNSET}']}}
  - {name: room, slack: {url_file: post-absent, mention: '${POST_UNSET}'}}`
	checkWith(t, files, "--offline", 0, "2 teams, 5 receivers")

	files["pay.yaml"] += "\nmute: {weekday: monday}"
	checkWith(t, files, "--offline", exitUsage, "FAIL pay.yaml: mute[0].weekday: unknown key; did you mean weekdays?")
}

func TestCheckNamesIdlePatternsAndOverlaps(t *testing.T) {
	cluster := fake.Start(func(err error) { t.Fatal(err) })
	defer cluster.Close()
	cluster.CreateTopic("orders", 1)
	cluster.Commit("pay-eu", "orders", 0)
	text := checkWith(t, map[string]string{"lagwatch.yml": `
alerting: {rules: {name: DataLost, topics: order}}
teams:
  - {name: pay, groups: [pay-.*, billing], topics: orders}
  - {name: europe, groups: .*-eu}
  - {name: staging, groups: absent, clusters: staging}`,
	}, "--bootstrap-server "+cluster.Brokers(), 0,
		"the teams pay and europe both match the groups pay-eu; pay comes first",
		"team pay: groups: billing matches no group", "alerting.rules[0].topics: order matches no topic")
	if n := strings.Count(text, "matches no"); n != 2 {
		t.Errorf("%d patterns are named:\n%s", n, text)
	}
}

func TestCheckOfflineNamesSettingsThatDoNothing(t *testing.T) {
	const (
		withTeam = "team_files: '*.yaml'\n"
		owns     = "name: pay\ngroups: pay-.*\n"
		pager    = "{name: pager, pagerduty: {routing_key: abc}}"
		chat     = "{name: chat, slack: {url: 'https://a'}}"
	)
	for _, c := range []struct{ main, team, warning string }{
		{"alerting: {rules: {name: ConsumerStaled, enabled: false}}", "", "alerting.rules[0]: ConsumerStaled is neither built in nor a later rule, so this turns nothing off; did you mean ConsumerStalled?"},
		{withTeam, owns + "rules: {name: ConsumerStaled, enabled: false}", "team pay: rules[0]: ConsumerStaled"},
		{"", "", "the configuration file is empty"},
		{"# clusters:\n---\n", "", "the configuration file is empty"},
		{withTeam, owns + "receivers: " + pager, "team pay: no receiver (pager) takes warnings"},
		{withTeam + "receivers: [" + pager + ", " + chat + "]", owns + "notify: pager", "team pay: no receiver (pager) takes warnings"},
		{withTeam + "team_secrets: {variables: PAY_UNSET}", owns + "receivers: {name: a, slack: {url_file: '${PAY_UNSET}/url'}}", "pay.yaml: receivers.slack.url_file: the path needs a variable"},
		{"receivers: " + pager, "", "warn no receiver (pager) takes warnings"},

		{withTeam + "receivers: " + chat, owns + "notify: chat\nreceivers: " + pager, ""},
		{withTeam + "alerting: {rules: {name: Behind, when: lag > 5}}", owns + "rules: {name: Behind, enabled: false}", ""},
		{"alerting: {rules: [{name: Behind, groups: a, enabled: false}, {name: Behind, when: lag > 5}]}", "", ""},
		{"alerting: {rules: {name: Behind, when: lag > 5, enabled: false}}", "", ""},
	} {
		files := map[string]string{"lagwatch.yml": c.main, "pay.yaml": c.team}
		if c.warning == "" {
			checkWith(t, files, "--offline --strict", 0)
			continue
		}
		checkWith(t, files, "--offline", 0, c.warning)
		checkWith(t, files, "--offline --strict", exitFailure, c.warning, "--strict: 1 warning")
	}
}

func TestCheckOfflinePrintsTheLineThatAllowsATeamsSecrets(t *testing.T) {
	files := map[string]string{
		"lagwatch.yml": "team_files: '*.yaml'\n",
		"pay.yaml":     "name: pay\ngroups: pay-.*\nreceivers: {name: a, webhook: {url: '${HOOK}', secret_file: keys/pay}}",
	}
	const line = "team_secrets: {files: ['/run/secrets/{team}-*', '/run/secrets/{team}-*/*', '{team}-*', 'keys/pay'], variables: ['HOOK']}"
	checkWith(t, files, "--offline", exitUsage, "FAIL pay.yaml: receivers.webhook.url: team_secrets does not allow the variable HOOK", line)
	files["lagwatch.yml"] += line
	checkWith(t, files, "--offline --strict", 0, "1 team")
}
