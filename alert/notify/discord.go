package notify

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"lagwatch/internal/outbound"
	"lagwatch/internal/setting"
)

const discordDescription = 4096

// Discord is a channel's webhook.
type Discord struct {
	URL     setting.Secret `koanf:"url"`
	Mention Mention        `koanf:"mention"`
}

func (d *Discord) validate() error {
	return cmp.Or(urlEndpoint(d.URL).Validate(), d.Mention.validate(discordMention, `"<@&123456>" for a role or "<@123456>" for a person`))
}

func (d *Discord) traits() Traits { return Traits{MixesTeams: true} }

func (d *Discord) notifiers(n *network) []notifier {
	return []notifier{&poster{
		Endpoint: urlEndpoint(d.URL), network: n, encode: asJSON(d.Mention.on(discordMessage, mentionInDiscord)),
		prepare: func(request *http.Request, _ *Message, _ []byte) error {
			query := request.URL.Query()
			query.Set("wait", "true") // or a message that was not saved looks like a success
			request.URL.RawQuery = query.Encode()
			return nil
		},
		review: func(o *Outcome, _ *Message, r answer) { o.Pause = max(o.Pause, discordPause(r)) },
	}}
}

func discordMessage(m *Message) object {
	var description strings.Builder
	for _, l := range m.lines(discordDescription, func(l line) int { return len(l.markup(discordSpan)) + 1 }) {
		description.WriteString(l.markup(discordSpan) + "\n")
	}
	return object{
		"content":          m.tone().emoji + " " + discordSpan(words(m.Title())),
		"embeds":           []object{{"description": strings.TrimSpace(description.String()), "color": m.tone().rgb}},
		"allowed_mentions": object{"parse": []string{}},
	}
}

func discordSpan(s span) string {
	escape := strings.NewReplacer(
		`\`, `\\`, "*", `\*`, "_", `\_`, "~", `\~`, "`", "\\`", "|", `\|`, "[", `\[`, "<", `\<`, ">", `\>`,
	).Replace
	switch {
	case s.untrusted:
		return codeSpan(s.text)
	case s.bold:
		return "**" + escape(s.text) + "**"
	case s.link != "":
		return "[" + escape(s.text) + "](" + s.link + ")"
	}
	return escape(s.text)
}

// discordPause reads the limits that Discord announces in each reply.
func discordPause(r answer) time.Duration {
	var limited struct {
		RetryAfter json.Number `json:"retry_after"`
	}
	if json.Unmarshal(r.body, &limited) == nil && limited.RetryAfter != "" {
		return outbound.Seconds(limited.RetryAfter.String())
	}
	if r.header.Get("X-RateLimit-Remaining") == "0" {
		return outbound.Seconds(r.header.Get("X-RateLimit-Reset-After"))
	}
	return 0
}
