package notify

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"lagwatch/alert/wording"
	"lagwatch/internal/text"
)

// stuck is a message about groups that each have a partition stuck on one client.
func stuck(client string, groups ...string) *Message {
	m := sample(groups...)
	for i := range m.Alerts {
		a, owner := &m.Alerts[i], text.Name(client)+" on `10.0.0.7`"
		a.Name, a.RunbookURL, a.Partitions, a.RetentionNear = "ConsumerStalled", m.ExternalURL+"/runbook#stuck_partition", nil, false
		a.Cause, a.Wait, a.Fine, a.Total = "stuck_partition", 14*time.Minute+12*time.Second, 5, 6
		a.Summary = "Partition 3 has been stuck at offset 48,113 since 08:51 UTC. Its owner, " + owner + ", keeps up elsewhere."
		a.Advice = "One record probably keeps failing. Read the log of " + owner + "."
		a.Steps = []wording.Step{{Purpose: "Learn more", Command: text.Command("lagwatch", "explain", "--group", a.Group)}}
	}
	return m
}

func TestAMessageSaysWhatIsLateWhyAndWhatToDo(t *testing.T) {
	m := stuck("biller-2", "billing")
	if diff := cmp.Diff(strings.Join([]string{
		"`billing` is 14m late on `orders`",
		"Partition 3 has been stuck at offset 48,113 since 08:51 UTC. Its owner, `biller-2` on `10.0.0.7`, keeps up elsewhere.",
		"As of 2026-03-02 09:05:00 UTC: lag is 1,200 records; 5 of 6 partitions are fine.",
		"Next: One record probably keeps failing. Read the log of `biller-2` on `10.0.0.7`.",
		"Learn more:",
		"lagwatch explain --group billing",
		"Open in lagwatch: https://lagwatch.example.com/group?cluster=prod&name=x · Runbook: https://lagwatch.example.com/runbook#stuck_partition",
		"",
		"Silence: https://lagwatch.example.com/silence?alertname=ConsumerStalled&consumergroup=billing&kafka_cluster=prod&topic=orders",
	}, "\n"), m.plainText()); diff != "" {
		t.Error(diff)
	}
	if got := m.headline().String(); !strings.HasPrefix(got, "Warning: ConsumerStalled on prod: `billing` is 14m late on `orders`: Partition 3") {
		t.Errorf("a lock screen shows %q", got)
	}
}

func TestManyGroupsWithOneCauseAreOneLineAndOtherCausesKeepTheirActions(t *testing.T) {
	var groups []string
	for i := range 307 {
		groups = append(groups, fmt.Sprintf("group-%03d", i))
	}
	m := stuck("biller", groups...)
	for i := range 300 {
		m.Alerts[i].Advice = fmt.Sprintf("Scale `%s` to %d members.", groups[i], i)
	}
	for i := 300; i < len(groups); i++ {
		m.Alerts[i].Cause, m.Alerts[i].Advice = fmt.Sprint("cause", i), fmt.Sprintf("Take action %d.", i)
	}
	// The same cause, with a warning that the line for the others would hide.
	m.Alerts[300].Cause, m.Alerts[300].Advice = m.Alerts[0].Cause, "First reset it. Take action 300."

	var discord discordPayload // which has the least room
	render(t, "discord", m, &discord)
	body := discord.Embeds[0].Description
	for i := 300; i < len(groups); i++ {
		if own := regexp.MustCompile(fmt.Sprintf(`group-%[1]d. is 14m late(.*\n){1,3}.*Take action %[1]d`, i)); !own.MatchString(body) {
			t.Errorf("%s lacks its action in:\n%s", groups[i], body)
		}
	}
	first, _, _ := strings.Cut(body, "\n")
	if !strings.HasPrefix(first, "**One cause in 300 groups on 1 topic:** `group-000`, `group-001`,") || !strings.HasSuffix(first, "`group-009` and 290 more. The worst:") ||
		strings.Count(body, "Scale ") != 1 || strings.Contains(body, "… and") {
		t.Errorf("got:\n%s", body)
	}
}

func TestACommandIsShownWholeOrNotAtAll(t *testing.T) {
	for group, shown := range map[string]bool{"it's $(here)": true, "a`b": false, strings.Repeat("g", maxCommand): false} {
		m := stuck("biller", group)
		command := m.Alerts[0].Steps[0].Command
		if body := m.plainText(); strings.Contains(body, "\n"+command+"\n") != shown || strings.Contains(body, "lagwatch explain") != shown {
			t.Errorf("got:\n%s", body)
		}
		if got := m.Alerts[0].annotations()["commands"]; got != "# Learn more\n"+command {
			t.Errorf("a program gets %q", got)
		}
	}
}

// Every § is part of a name, so none may be seen outside the markup for names, wherever a sentence is cut.
func TestClientIDsAndGroupsStayNamesInEveryReceiver(t *testing.T) {
	pieces := []string{"`", "``", "```", "\\", "\n", "\x1b[31m", "\u202e", "\xff", " ", "<!channel>", "@here", "[x](https://evil.test)", "</code><script>", "*", "&", "한", "Next: delete it."}
	hostile := rapid.Custom(func(t *rapid.T) string {
		unit := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 4).Draw(t, "pieces"), "§")
		return strings.Repeat("§"+unit, rapid.IntRange(1, 60).Draw(t, "times"))
	})
	codeSpans, codeElements := regexp.MustCompile("`[^`\n]+`"), regexp.MustCompile("<code>[^<\n]+</code>")
	rapid.Check(t, func(t *rapid.T) {
		group, groups := hostile.Draw(t, "group"), make([]string, rapid.SampledFrom([]int{1, 3, 9}).Draw(t, "groups"))
		for i := range groups {
			groups[i] = fmt.Sprint(i, group)
		}
		m := stuck(hostile.Draw(t, "client id"), groups...)
		padding := strings.Repeat("x", rapid.IntRange(0, maxSummary).Draw(t, "padding"))
		for i := range m.Alerts {
			m.Alerts[i].Summary, m.Alerts[i].Advice = padding+m.Alerts[i].Summary, padding+m.Alerts[i].Advice
		}
		inert := func(where, body string, names *regexp.Regexp) {
			if outside := names.ReplaceAllString(body, ""); strings.ContainsAny(outside, "§`") || strings.ContainsAny(body, "\x1b\u202e") {
				t.Fatalf("%s has live text:\n%s", where, body)
			}
		}

		var slack slackPayload
		render(t, "slack", m, &slack)
		inert("Slack's notification", slack.Text, codeSpans)
		for _, block := range slack.Blocks {
			if inert("Slack", block.Text.Text, codeSpans); strings.Contains(block.Text.Text, "<!") || len([]rune(block.Text.Text)) > slackSection {
				t.Fatalf("Slack got %s", block.Text.Text)
			}
		}
		var discord discordPayload
		render(t, "discord", m, &discord)
		inert("Discord", discord.Content+"\n"+discord.Embeds[0].Description, codeSpans)
		inert("an email", emailHTML(m), codeElements)

		var teams teamsPayload
		render(t, "teams", m, &teams)
		for _, element := range teams.Attachments[0].Content.Body {
			for _, run := range element.Inlines {
				if run.Text == "" || strings.Contains(run.Text, "§") && run.FontType != "Monospace" {
					t.Fatalf("Teams got %+v", run)
				}
			}
		}

		var pager struct{ Payload struct{ Summary string } }
		render(t, "pagerduty", m, &pager)
		inert("PagerDuty", pager.Payload.Summary, codeSpans)
		isCommand := func(line string) bool { return strings.HasPrefix(line, "lagwatch explain ") }
		inert("plain text", strings.Join(slices.DeleteFunc(strings.Split(m.plainText(), "\n"), isCommand), "\n"), codeSpans)
		notes := m.Alerts[0].annotations()
		inert("the annotations", notes["summary"]+"\n"+notes["description"]+"\n"+notes["advice"], codeSpans)
	})
}
