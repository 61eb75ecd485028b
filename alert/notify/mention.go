package notify

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const maxMentions = 10

// The forms that each service turns into a mention. It would show any other as text, and call nobody.
var (
	slackMention   = regexp.MustCompile(`^<(@[UW][A-Z0-9]+|!subteam\^[A-Z0-9]+|!here|!channel)(\|[\w@.-]{1,80})?>$`)
	discordMention = regexp.MustCompile(`^<@(&?)(\d{1,20})>$`)
	teamsMention   = regexp.MustCompile(`^([\w.+'-]{1,64}@[\w.-]{1,100}|[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})$`)
)

// Mention lists whom a chat message about a critical calls. It never holds a name from Kafka.
type Mention []string

func (mention Mention) each() []string { return strings.Fields(strings.Join(mention, " ")) }

// callsChannel reports whether it has one of Slack's mentions of everybody there.
func (mention Mention) callsChannel() bool {
	return slices.ContainsFunc(mention.each(), func(one string) bool {
		return strings.HasPrefix(one, "<!here") || strings.HasPrefix(one, "<!channel")
	})
}

func (mention Mention) validate(form *regexp.Regexp, example string) error {
	for _, one := range mention.each() {
		if !form.MatchString(one) {
			return fmt.Errorf("mention: %.80q would call nobody; write %s", one, example)
		}
	}
	if len(mention.each()) > maxMentions {
		return fmt.Errorf("mention: give at most %d", maxMentions)
	}
	return nil
}

// on returns an encoder that also adds the mention, while a critical fires.
func (mention Mention) on(encode func(*Message) object, add func(payload object, mentions []string)) func(*Message) object {
	return func(m *Message) object {
		payload := encode(m)
		if all := mention.each(); len(all) > 0 && m.maxSeverity() == Critical {
			add(payload, all)
		}
		return payload
	}
}

func mentionInSlack(payload object, mentions []string) {
	call := strings.Join(mentions, " ")
	section := object{"type": "section", "text": object{"type": "mrkdwn", "text": call, "verbatim": true}}
	payload["text"] = fmt.Sprint(call, " ", payload["text"])
	payload["blocks"] = slices.Insert(payload["blocks"].([]object), 1, section)
}

// mentionInDiscord allows only these ids, so nothing else in the message can call anyone.
func mentionInDiscord(payload object, mentions []string) {
	ids := map[string][]string{"": {}, "&": {}}
	for _, one := range slices.Compact(slices.Sorted(slices.Values(mentions))) {
		parts := discordMention.FindStringSubmatch(one)
		ids[parts[1]] = append(ids[parts[1]], parts[2])
	}
	payload["content"] = fmt.Sprint(strings.Join(mentions, " "), " ", payload["content"])
	payload["allowed_mentions"] = object{"parse": []string{}, "users": ids[""], "roles": ids["&"]}
}

func mentionInTeams(payload object, mentions []string) {
	var tags []string
	var entities []object
	for _, user := range mentions {
		tag := "<at>" + user + "</at>"
		tags = append(tags, tag)
		entities = append(entities, object{"type": "mention", "text": tag, "mentioned": object{"id": user, "name": user}})
	}
	card := payload["attachments"].([]object)[0]["content"].(object)
	card["body"] = slices.Insert(card["body"].([]object), 1, object{"type": "TextBlock", "text": strings.Join(tags, " "), "wrap": true})
	card["msteams"].(object)["entities"] = entities
}
