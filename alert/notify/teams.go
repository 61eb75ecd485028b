package notify

import (
	"cmp"
	"encoding/json"
	"time"

	"lagwatch/internal/setting"
)

const teamsBody = 20_000 // of the 28 KB that a message may have

// Teams is a Microsoft Teams Workflows webhook.
type Teams struct {
	URL     setting.Secret `koanf:"url"`
	Mention Mention        `koanf:"mention"`
}

func (t *Teams) validate() error {
	return cmp.Or(urlEndpoint(t.URL).Validate(), t.Mention.validate(teamsMention, "a person's sign-in address, such as ada@example.com, or their Entra object id"))
}

func (t *Teams) traits() Traits {
	// A workflow may post 25 cards in five minutes, and accepts more than it can
	// post: https://learn.microsoft.com/connectors/teams, "Throttling Limits".
	return Traits{MixesTeams: true, Pace: Pace{Interval: 15 * time.Second, Burst: 3}}
}

func (t *Teams) notifiers(n *network) []notifier {
	return []notifier{&poster{Endpoint: urlEndpoint(t.URL), network: n, encode: asJSON(t.Mention.on(teamsMessage, mentionInTeams))}}
}

func teamsMessage(m *Message) object {
	elements := []object{{"type": "RichTextBlock", "inlines": []object{{
		"type": "TextRun", "text": m.Title(), "size": "Medium", "weight": "Bolder", "color": m.tone().teamsColour,
	}}}}
	cost := func(l line) int {
		text, _ := json.Marshal(teamsLine(l, "Medium")) // it holds only strings
		return len(text) + 1
	}
	spacing := "Medium"
	for _, l := range m.lines(teamsBody, cost) {
		if len(l) == 0 {
			spacing = "Medium"
			continue
		}
		elements, spacing = append(elements, teamsLine(l, spacing)), "None"
	}
	return object{"type": "message", "attachments": []object{{
		"contentType": "application/vnd.microsoft.card.adaptive",
		"contentUrl":  nil,
		"content": object{
			"$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
			"type":    "AdaptiveCard", "version": "1.2", "body": elements, "msteams": object{"width": "full"},
		},
	}}}
}

// teamsLine uses text runs, since a TextBlock would read a name as Markdown.
func teamsLine(l line, spacing string) object {
	runs := make([]object, len(l))
	for i, s := range l {
		runs[i] = object{"type": "TextRun", "text": s.text}
		switch {
		case s.untrusted:
			runs[i]["fontType"] = "Monospace"
		case s.bold:
			runs[i]["weight"] = "Bolder"
		case s.link != "":
			runs[i]["selectAction"] = object{"type": "Action.OpenUrl", "url": s.link}
		}
	}
	return object{"type": "RichTextBlock", "spacing": spacing, "inlines": runs}
}
