package notify

import (
	"cmp"
	"strings"
	"time"

	"lagwatch/internal/setting"
)

const (
	slackSection = 3000
	slackBody    = 8000 // far inside 50 blocks, and about as much as anyone reads
)

// Slack is an incoming webhook.
type Slack struct {
	URL     setting.Secret `koanf:"url"`
	Mention Mention        `koanf:"mention"`
}

func (s *Slack) validate() error {
	return cmp.Or(urlEndpoint(s.URL).Validate(), s.Mention.validate(slackMention, `"<!subteam^S012345>" for a group, "<@U012345>" for a person, or "<!here>"`))
}

func (s *Slack) traits() Traits { return Traits{MixesTeams: true, Pace: Pace{Interval: time.Second}} }

func (s *Slack) notifiers(n *network) []notifier {
	return []notifier{&poster{Endpoint: urlEndpoint(s.URL), network: n, encode: asJSON(s.Mention.on(slackMessage, mentionInSlack))}}
}

func slackMessage(m *Message) object {
	blocks := []object{{
		"type": "header",
		"text": object{"type": "plain_text", "text": m.tone().emoji + " " + m.Title()},
	}}
	section := ""
	endSection := func() {
		if text := strings.TrimSpace(section); text != "" {
			// Without verbatim, Slack turns a bare @here into a mention.
			blocks = append(blocks, object{"type": "section", "text": object{"type": "mrkdwn", "text": text, "verbatim": true}})
		}
		section = ""
	}
	for _, l := range m.lines(slackBody, func(l line) int { return len(l.markup(slackSpan)) + 1 }) {
		text := l.markup(slackSpan) + "\n"
		if len(l) == 0 || len(section)+len(text) > slackSection {
			endSection()
		}
		section += text
	}
	endSection()
	return object{"text": m.headline().markup(slackSpan), "blocks": blocks, "unfurl_links": false}
}

func slackSpan(s span) string {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	switch {
	case s.untrusted:
		return codeSpan(escape(s.text))
	case s.bold:
		return "*" + escape(s.text) + "*"
	case s.link != "":
		return "<" + escape(s.link) + "|" + escape(s.text) + ">"
	}
	return escape(s.text)
}
