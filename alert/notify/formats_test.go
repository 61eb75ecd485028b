package notify

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"pgregory.net/rapid"

	"lagwatch/internal/setting"
	"lagwatch/internal/text"
)

type fataler interface{ Fatalf(string, ...any) }

// render decodes a message's request into a value, and returns its size.
func render(t fataler, kind string, m *Message, into any) int {
	body, err := receiverOf(kind, "http://receiver.test").service().notifiers(nil)[0].(*poster).encode(m)
	if err != nil || json.Unmarshal(body, into) != nil {
		t.Fatalf("%s: %v", kind, err)
	}
	return len(body)
}

type slackPayload struct {
	Text   string
	Blocks []struct {
		Type string
		Text struct {
			Type, Text string
			Verbatim   bool
		}
	}
}

type discordPayload struct {
	Content  string
	Embeds   []struct{ Description string }
	Mentions struct{ Parse []string } `json:"allowed_mentions"`
}

type teamsPayload struct {
	Attachments []struct {
		Content struct {
			Body []struct {
				Type    string
				Inlines []struct{ Type, Text, FontType string }
			}
		}
	}
}

func TestMessagesFitEachServiceWhateverTheNames(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]string{"a", "&", "<", "`", "_", `"`, "한", "\x1b", "\u202e", "😀"}).Draw(t, "unit")
		long := strings.Repeat(unit, rapid.SampledFrom([]int{0, 1, 20, 70, 199, 700}).Draw(t, "length"))
		m := sample(slices.Repeat([]string{long}, rapid.SampledFrom([]int{1, 2, 6, 300}).Draw(t, "alerts"))...)
		topic := rapid.SampledFrom([]string{"", "orders", long}).Draw(t, "topic")
		mixed := rapid.Bool().Draw(t, "mixed")
		if rapid.Bool().Draw(t, "summary") {
			m.Missed = len(m.Alerts)
		}
		for i := range m.Alerts {
			a := &m.Alerts[i]
			a.Topic, a.Cluster, a.Summary = topic, long, long+"."
			a.Link, a.RunbookURL = strings.Repeat("a&", MaxLink/2), strings.Repeat("(", MaxLink)
			if mixed {
				a.Labels, a.Advice, a.RunbookURL = map[string]string{"team": fmt.Sprint(i, long)}, fmt.Sprint(i, long), fmt.Sprint(i, a.RunbookURL)
			}
		}
		within := func(what, text string, limit int) {
			if n := utf8.RuneCountInString(text); n == 0 || n > limit {
				t.Fatalf("%s has %d characters", what, n)
			}
		}

		var slack slackPayload
		if render(t, "slack", m, &slack); len(slack.Blocks) > 50 || len(slack.Blocks) < 2 {
			t.Fatalf("%d blocks", len(slack.Blocks))
		}
		within("the notification", slack.Text, 4000)
		for _, block := range slack.Blocks {
			within(block.Type, block.Text.Text, map[string]int{"header": 150, "section": 3000}[block.Type])
		}
		var discord discordPayload
		render(t, "discord", m, &discord)
		within("the content", discord.Content, 2000)
		within("the embed", discord.Embeds[0].Description, 4096)
		var event struct{ Payload struct{ Summary string } }
		if teams, pager := render(t, "teams", m, new(any)), render(t, "pagerduty", m, &event); teams > 28_000 || pager > 512_000 {
			t.Fatalf("%d bytes for Teams, %d for PagerDuty", teams, pager)
		}
		within("the summary", event.Payload.Summary, 1024)
	})
}

func TestWhatDoesNotFitIsCounted(t *testing.T) {
	var groups []string
	for i := range 300 {
		groups = append(groups, fmt.Sprintf("group-%03d", i))
	}
	var discord discordPayload
	render(t, "discord", sample(groups...), &discord)
	text := discord.Embeds[0].Description
	if want := fmt.Sprintf("… and %d more.\n[All alerts](https://lagwatch.example.com/alerts)", 300-strings.Count(text, " on `orders`")); !strings.Contains(text, want) {
		t.Errorf("%q is not in %s", want, text)
	}
	if want := "🟠 Warning: RetentionRisk on prod (300 firing)"; discord.Content != want {
		t.Errorf("got %q", discord.Content)
	}
}

func TestAlertsThatShareAMessageKeepTheirOwnLabelsAndRunbooks(t *testing.T) {
	m := sample("a", "b", "c", "d", "e", "f", "g") // the last two get no details
	for i := range m.Alerts {
		a := &m.Alerts[i]
		a.Labels, a.RunbookURL = map[string]string{"team": "owner-" + a.Group, "tier": "1"}, "https://wiki.example.com/"+a.Group
		a.Advice, a.Annotations = "Restart "+a.Group+".", map[string]string{"dashboard": "https://grafana.example.com/" + a.Group}
	}
	bodies := map[string]string{"email": emailHTML(m)}
	for _, kind := range kinds() {
		var body json.RawMessage
		render(t, kind, m, &body)
		bodies[kind] = string(body)
	}
	for kind, body := range bodies {
		for _, a := range m.Alerts {
			if !strings.Contains(body, a.Labels["team"]) || !strings.Contains(body, a.RunbookURL) || !strings.Contains(body, a.Annotations["dashboard"]) || !strings.Contains(body, a.Advice) {
				t.Errorf("%s lacks what belongs to %s: %s", kind, a.Group, body)
			}
		}
	}
	if !strings.Contains(bodies["pagerduty"], `"labels":{"tier":"1"}`) {
		t.Errorf("PagerDuty got one alert's labels as those of all: %s", bodies["pagerduty"])
	}
}

func TestAResolveOfSomeDoesNotReadAsTheAllClear(t *testing.T) {
	m := sample("billing")
	m.Others, m.Alerts[0].EndsAt, m.Alerts[0].Recovered, m.Alerts[0].Summary = 299, time.Now(), true, "It is caught up."
	var slack slackPayload
	if render(t, "slack", m, &slack); slack.Text != "Resolved: RetentionRisk on prod (299 still firing): `billing` on `orders`: It is caught up." {
		t.Errorf("got %q", slack.Text)
	}
}

func TestNamesFromKafkaStayText(t *testing.T) {
	const hostile = "<!channel> @here [x](y) <script> *b* `` ` \x1b[31m\n# https://evil.test"
	codeSpans := regexp.MustCompile("`[^`\n]+`")
	inert := func(where, text string) {
		t.Helper()
		text = regexp.MustCompile(`consumergroup=[\w%+.-]*&`).ReplaceAllString(text, "") // percent-encoded in our own link
		outside := codeSpans.ReplaceAllString(text, "")
		if strings.Contains(text, "\x1b") || slices.ContainsFunc([]string{"channel", "@here", "[x]", "script", "*b*", "`", "evil"}, func(s string) bool { return strings.Contains(outside, s) }) {
			t.Errorf("%s has live text: %s", where, text)
		}
	}
	ofCluster := sample("")
	ofCluster.Alerts[0].Topic, ofCluster.Alerts[0].Summary = "", "No poll succeeds: "+hostile
	inSentences := sample("billing")
	inSentences.Alerts[0].Summary = "Its owner is " + text.Name(strings.Repeat(hostile, 10)) + "."
	inSentences.Alerts[0].Advice = "Read the log of " + text.Name(hostile) + "."
	for _, m := range []*Message{inSentences, sample(hostile), sample("<!channel> @here [x](y) <script>"), ofCluster} {
		var slack slackPayload
		render(t, "slack", m, &slack)
		texts := []string{slack.Text}
		for _, block := range slack.Blocks {
			if texts = append(texts, block.Text.Text); block.Text.Type == "mrkdwn" && !block.Text.Verbatim {
				t.Error("Slack may link a bare mention")
			}
		}
		all := strings.Join(texts, "\n")
		if inert("Slack", all); strings.Contains(all, "<!") || !strings.Contains(all, "&lt;!channel&gt; @here [x](y) &lt;script&gt;") {
			t.Errorf("Slack got %s", all)
		}

		var discord discordPayload
		render(t, "discord", m, &discord)
		if inert("Discord", discord.Content+"\n"+discord.Embeds[0].Description); discord.Mentions.Parse == nil || len(discord.Mentions.Parse) > 0 {
			t.Error("Discord may ping")
		}

		var teams teamsPayload
		render(t, "teams", m, &teams)
		for _, element := range teams.Attachments[0].Content.Body {
			for _, run := range element.Inlines {
				if run.Type != "TextRun" || run.Text == "" || strings.ContainsAny(run.Text, "\x1b\n") {
					t.Errorf("Teams got %+v", run)
				}
			}
			if element.Type != "RichTextBlock" {
				t.Errorf("a %s reads Markdown", element.Type)
			}
		}
	}
}

func TestOnlyARecoveryIsCalledResolved(t *testing.T) {
	m := sample("recovered", "deleted")
	m.Alerts[0].EndsAt, m.Alerts[0].Recovered = time.Now(), true
	m.Alerts[1].EndsAt = time.Now()
	both := m.Title()
	m.Alerts = m.Alerts[:1]
	if both != "Ended: RetentionRisk on prod (2 no longer firing)" || m.Title() != "Resolved: RetentionRisk on prod" {
		t.Errorf("got %q and %q", both, m.Title())
	}
}

func TestTheWebhookSendsAlertmanagersPayload(t *testing.T) {
	m := sample("billing", "audit")
	m.Receiver, m.Alerts[0].Partitions = "ops", m.Alerts[0].Partitions[:1]
	m.Alerts[1].EndsAt, m.Alerts[1].Details, m.Alerts[1].Advice = m.Alerts[1].StartsAt.Add(time.Hour), Details{Summary: "The group was deleted."}, ""
	var got, want any
	render(t, "webhook", m, &got)
	backticks := strings.NewReplacer("'s", "'s", "'", "`")
	must(t, json.Unmarshal([]byte(backticks.Replace(`{
		"version": "4", "status": "firing", "receiver": "ops", "truncatedAlerts": 0, "externalURL": "https://lagwatch.example.com",
		"groupKey": "{}:{alertname=\"RetentionRisk\", kafka_cluster=\"prod\", severity=\"warning\"}",
		"groupLabels": {"alertname": "RetentionRisk", "kafka_cluster": "prod", "severity": "warning"},
		"commonLabels": {"alertname": "RetentionRisk", "kafka_cluster": "prod", "severity": "warning", "topic": "orders"},
		"commonAnnotations": {"runbook_url": "https://wiki.example.com/Risk_(kafka)"},
		"alerts": [{
			"status": "firing", "fingerprint": "c5d38285eda3449c", "startsAt": "2026-03-02T09:00:00Z", "endsAt": "0001-01-01T00:00:00Z",
			"generatorURL": "https://lagwatch.example.com/group?cluster=prod&name=x",
			"labels": {"alertname": "RetentionRisk", "kafka_cluster": "prod", "severity": "warning", "topic": "orders", "consumergroup": "billing"},
			"annotations": {
				"summary": "'billing' on 'orders': Unread data has used 60% of the topic's time limit.",
				"description": "Unread data has used 60% of the topic's time limit.\nSince 2026-03-02 09:00:00 UTC. As of 09:05:00 UTC: lag is 1,200 records; the oldest has waited 36m; unread data can be deleted in 24m at the earliest.\nPartition 3: lag 700, owned by 'billing' at '/10.0.0.7'",
				"advice": "Restart it.", "runbook_url": "https://wiki.example.com/Risk_(kafka)",
				"lag": "1200", "lag_seconds": "2160", "retention_headroom_seconds": "1440"
			}
		}, {
			"status": "resolved", "fingerprint": "b91c488cd41d4428", "startsAt": "2026-03-02T09:00:00Z", "endsAt": "2026-03-02T10:00:00Z",
			"generatorURL": "https://lagwatch.example.com/group?cluster=prod&name=x",
			"labels": {"alertname": "RetentionRisk", "kafka_cluster": "prod", "severity": "warning", "topic": "orders", "consumergroup": "audit"},
			"annotations": {
				"summary": "'audit' on 'orders': The group was deleted.", "recovered": "false",
				"description": "The group was deleted.\nIt began at 2026-03-02 09:00:00 UTC and lasted 1h.",
				"runbook_url": "https://wiki.example.com/Risk_(kafka)"
			}
		}]}`)), &want))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheWebhookIsSigned(t *testing.T) {
	const secret = "whsec_bGFnd2F0Y2ggdGVzdCBzaWduaW5nIGtleQ=="
	verifier, err := standardwebhooks.NewWebhook(secret)
	must(t, err)
	var ids []string
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if err := verifier.Verify(body, r.Header); err != nil || r.Header.Get("X-Token") != "Bearer s3cr3tE" {
			t.Errorf("%v with %v", err, r.Header)
		}
		ids = append(ids, r.Header.Get("webhook-id"))
	})
	receiver, m := receiverOf("webhook", server.URL), sample("a", "b", "c")
	receiver.Webhook.Secret = setting.InlineSecret(secret)
	if f := sendOnce(t, receiver, m); f.Result != Delivered || !slices.Equal(ids, []string{m.ID}) {
		t.Errorf("got %q, %v", ids, f)
	}
}

func TestATemplateCanEscapeNamesForJSON(t *testing.T) {
	const name = "quote \" backslash \\ newline \n"
	hook := Webhook{Template: setting.InlineSecret(`{"state": {{ json .Status }}, "group": {{ json (index .Alerts 0).Labels.consumergroup }}, "team": {{ json .CommonLabels.team }}}`)}
	body, err := hook.encode(sample(name))
	must(t, err)
	var got map[string]string
	must(t, json.Unmarshal(body, &got))
	if diff := cmp.Diff(map[string]string{"state": "firing", "group": name, "team": ""}, got); diff != "" {
		t.Error(diff)
	}
}
