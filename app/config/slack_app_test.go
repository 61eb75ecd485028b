package config

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"lagwatch/alert/notify"
	"lagwatch/alert/notify/notifytest"
)

// slackSite has a main file whose slack_app leads to a stand-in.
func slackSite(t *testing.T) (site, *notifytest.Slack, string) {
	slack := &notifytest.Slack{Token: "xoxb-hunter2", Channels: map[string]string{"pay": "C1", "ship": "C2", "ops": "C3"}}
	server := httptest.NewServer(slack)
	t.Cleanup(server.Close)
	main := fmt.Sprintf("slack_app: {bot_token_file: secrets/slack, api_url: %q}\n", server.URL)
	s := newSite(t, main)
	s.write("secrets/slack", "\ufeff"+slack.Token+"\r\n")
	return s, slack, main
}

func TestTeamsShareTheSlackAppAndEachNameAChannel(t *testing.T) {
	s, slack, main := slackSite(t)
	s.configure(main + "receivers: {name: ops, slack: {channel: ops}}\nteams: {name: ship, groups: ship-.*, receivers: {name: ship, slack: {channel: C2}}}")
	s.team("pay", `channel: "#pay"`)
	for _, receiver := range s.load().AllReceivers() {
		s.must(notify.SendTest(t.Context(), receiver))
	}
	var channels []string
	for _, post := range slack.Thread("") {
		channels = append(channels, post.Channel)
	}
	if got := strings.Join(channels, " "); got != "C3 C2 C1" {
		t.Errorf("the posts went to %s", got)
	}
	if team := s.loadWith(Sources{Offline: true}, All).Teams[1]; team.Fault != "" {
		t.Errorf("offline, the team has the fault %s", team.Fault)
	}
}

func TestATeamCanNeitherReadTheSharedTokenNorSendItElsewhere(t *testing.T) {
	for receiver, fault := range map[string]string{
		"slack: {channel: pay, api_url: 'https://example.com'}":                                    "goes only to its own api_url",
		"slack: {channel: pay}, ca_file: pay-ca.pem":                                               "goes only to a server that the system trusts",
		"slack: {channel: pay, bot_token_file: ../secrets/slack, api_url: 'https://example.com'}":  "belongs to the main configuration",
		"webhook: {url: 'https://example.com', headers: {Authorization_file: '../secrets/slack'}}": "belongs to the main configuration",
	} {
		s, _, main := slackSite(t)
		s.configure(main + "team_secrets: {files: ['DIR/secrets/*', '{team}-*']}")
		s.write("teams/pay.yaml", "name: pay\ngroups: pay-.*\nreceivers: {name: pay, "+receiver+"}")
		s.expectRefused(s.load().Teams[0], fault)
	}
}

func TestATeamOnItsLastGoodFileLosesASlackAppThatIsTakenAway(t *testing.T) {
	s, slack, _ := slackSite(t)
	s.team("pay", "channel: pay")
	running := s.load()
	s.configure("")
	next := s.load()
	s.must(next.KeepTeams(running))
	if team := next.Teams[0]; !team.LastGood || !strings.Contains(team.Fault, "under slack_app in the main file") {
		t.Fatalf("the team is %+v", team)
	}
	if err := notify.SendTest(t.Context(), next.AllReceivers()[0]); err == nil || len(slack.Thread("")) > 0 {
		t.Errorf("it could still post: %v", err)
	}
}

func TestSlackSettingsThatCannotWorkAreNamed(t *testing.T) {
	for main, want := range map[string]string{
		"receivers: {name: a, slack: {bot_token: xoxb-1}}":                          "receivers[0].slack.channel: missing",
		"receivers:\n- name: a\n  slack:\n    bot_token: xoxb-1\n    channel: #ops": "receivers[0].slack.channel: missing",
		"receivers: {name: a, slack: {channel: ops}}":                               "receivers[0].slack.bot_token: missing",
		"receivers: {name: a, slack: {channel: ops, url: 'https://a.example'}}":     "receivers[0].slack.url: a webhook has its own channel",
		"receivers: {name: a, slack: {channel: ops, bot_token: xapp-1}}":            "receivers[0].slack.bot_token: write only",
		"receivers: {name: a, slack: {channel: ops, bot_token: Bearer xoxb-1}}":     "receivers[0].slack.bot_token: write only",
		"slack_app: {api_url: 'https://a.example'}":                                 "slack_app.bot_token: missing",
	} {
		s := newSite(t, main)
		if _, err := Load(Default(), Sources{File: s.dir + "/lagwatch.yaml"}, All); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s gives %v", main, err)
		}
	}
}
