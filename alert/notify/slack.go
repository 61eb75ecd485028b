package notify

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"lagwatch/internal/setting"
)

const (
	slackSection = 3000
	slackBody    = 8000 // far inside 50 blocks, and about as much as anyone reads
)

// Slack is an incoming webhook, or a channel to which an app posts.
type Slack struct {
	URL     setting.Secret `koanf:"url"`
	App     SlackApp       `koanf:",squash"`
	Channel string         `koanf:"channel"`
	Mention Mention        `koanf:"mention"`

	// shared is the app of the main file, which a receiver with no token of its own posts as.
	shared SlackApp
}

func (s *Slack) isWebhook() bool { return s.Channel == "" && !s.App.IsSet() }

func (s *Slack) usesSharedApp() bool { return !s.isWebhook() && !s.App.BotToken.IsSet() }

func (s *Slack) validateAddress() error {
	switch {
	case s.isWebhook():
		return urlEndpoint(s.URL).Validate()
	case s.URL.IsSet():
		return errors.New("url: a webhook has its own channel and needs no token; give either url, or channel with bot_token")
	case strings.TrimSpace(s.Channel) == "":
		return errors.New(`channel: missing; write its id, such as C0123456789, or its name in quotes, such as "#alerts"`)
	case !s.usesSharedApp():
		return s.App.Validate()
	case !s.shared.IsSet():
		return errors.New("bot_token: missing; give it as bot_token or bot_token_file, or under slack_app in the main file")
	case s.App.APIURL.IsSet():
		return errors.New("api_url: the token of slack_app goes only to its own api_url; leave this out, or give a bot_token here")
	}
	return nil
}

func (s *Slack) validate() error {
	return cmp.Or(s.validateAddress(), s.Mention.validate(slackMention, `"<!subteam^S012345>" for a group, "<@U012345>" for a person, or "<!here>"`))
}

func (s *Slack) traits() Traits {
	return Traits{MixesTeams: true, Edits: !s.isWebhook(), Pace: Pace{Interval: time.Second}}
}

func (s *Slack) notifiers(n *network) []notifier {
	if s.isWebhook() {
		return []notifier{&poster{Endpoint: urlEndpoint(s.URL), network: n, encode: asJSON(s.Mention.on(slackMessage, mentionInSlack))}}
	}
	bot := &slackBot{app: s.App, channel: strings.TrimSpace(s.Channel), mention: s.Mention, network: n}
	if s.usesSharedApp() {
		bot.app = s.shared
	}
	return []notifier{bot}
}

// WithSlackApp returns a copy of the receivers, in which those that name only a channel post as the given app.
func (rs Receivers) WithSlackApp(app SlackApp) Receivers {
	rs = slices.Clone(rs)
	for i := range rs {
		if rs[i].Slack != nil {
			rs[i].Slack = new(*rs[i].Slack)
			rs[i].Slack.shared = app
		}
	}
	return rs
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
