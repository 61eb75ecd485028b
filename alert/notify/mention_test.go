package notify

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func payloadText(t *testing.T, payload object) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(payload); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestOnlyAFiringCriticalMentions(t *testing.T) {
	for want, encode := range map[string]func(*Message) object{
		`{"text":"<!subteam^S01> <@U02>","type":"mrkdwn"`:                Mention{"<!subteam^S01> <@U02>"}.on(slackMessage, mentionInSlack),
		`"allowed_mentions":{"parse":[],"roles":["1"],"users":["2"]}`:    Mention{"<@&1>", "<@2>"}.on(discordMessage, mentionInDiscord),
		`"mentioned":{"id":"ada@example.com","name":"ada@example.com"},`: Mention{"ada@example.com"}.on(teamsMessage, mentionInTeams),
	} {
		critical := Alert{Identity: Identity{Name: "Behind", Severity: Critical, Cluster: "prod", Group: "<!channel>", Topic: "orders"}}
		warning, resolved := critical, critical
		warning.Severity, resolved.EndsAt = Warning, time.Now()
		for i, a := range []Alert{critical, warning, resolved} {
			if text := payloadText(t, encode(&Message{Alerts: []Alert{a}})); strings.Contains(text, want) != (i == 0) {
				t.Errorf("alert %d, and %s:\n%s", i, want, text)
			}
		}
	}
}

func TestANameFromKafkaMentionsNobodyBesideAMention(t *testing.T) {
	m := &Message{Alerts: []Alert{{Identity: Identity{Name: "Behind", Severity: Critical, Cluster: "prod", Group: "<!channel>", Topic: "orders"}}}}
	if text := payloadText(t, Mention{"<!here>"}.on(slackMessage, mentionInSlack)(m)); strings.Contains(text, "<!channel>") {
		t.Error(text)
	}
}
