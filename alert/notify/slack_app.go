package notify

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"lagwatch/internal/outbound"
	"lagwatch/internal/setting"
)

const (
	slackAPI = "https://slack.com/api"
	// slackText is the most that the text of an edited message may be.
	slackText = 4000
)

// SlackApp is a bot's access to Slack's Web API.
type SlackApp struct {
	BotToken setting.Secret `koanf:"bot_token"`
	APIURL   setting.Secret `koanf:"api_url"` // default: Slack's own
}

// IsSet reports whether any of it is given.
func (a SlackApp) IsSet() bool { return a.BotToken.IsSet() || a.APIURL.IsSet() }

// Validate reports the first setting that cannot work.
func (a SlackApp) Validate() error {
	_, err := a.request(context.Background(), "", nil)
	return err
}

func (a SlackApp) endpoint() outbound.Endpoint {
	e := outbound.Endpoint{Key: "api_url", URL: a.APIURL, Secret: a.BotToken}
	if !e.URL.IsSet() {
		e.URL = setting.InlineSecret(slackAPI)
	}
	return e
}

// request reads the token afresh, so that its file can be replaced while lagwatch runs.
func (a SlackApp) request(ctx context.Context, method string, body []byte) (*http.Request, error) {
	token, err := outbound.Required("bot_token", a.BotToken)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(token, "xapp-") || len(strings.Fields(token)) > 1 {
		return nil, errors.New("bot_token: write only the app's Bot User OAuth Token, which starts with xoxb-")
	}
	request, err := a.endpoint().Request(ctx, http.MethodPost, body)
	if err != nil {
		return nil, err
	}
	request.URL.Path = strings.TrimRight(request.URL.Path, "/") + "/" + method
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json; charset=utf-8") // Slack warns of any other.
	return request, nil
}

// slackBot keeps one post for the incidents that were first sent together. It edits that post, and gives later news in its thread.
type slackBot struct {
	app     SlackApp
	channel string
	mention Mention
	network *network
}

// notify edits before it gives the news, since an edit can be repeated unnoticed. But no news waits for an edit that fails.
func (b *slackBot) notify(ctx context.Context, m *Message) (o Outcome) {
	if m.Edit == nil {
		return b.post(ctx, m, nil).Outcome
	}
	edited := slackAnswer{Outcome: Outcome{Result: Retryable}}
	if whole, post := m.Edit.Whole, m.Edit.Post; whole != nil {
		edited = b.send(ctx, "chat.update", whole, nil, object{"channel": post.Channel, "ts": post.ID})
	}
	if !m.Edit.Only {
		o = b.follow(ctx, m, edited)
	}
	o.Edit = EditOutcome{Made: edited.Result == Delivered, Closed: edited.postIsClosed(), Reason: edited.Reason, Pause: edited.Pause}
	return o
}

// follow gives news of the incidents in an earlier post. It goes in that post's thread if it can, and else in the channel.
func (b *slackBot) follow(ctx context.Context, m *Message, edited slackAnswer) Outcome {
	earlier := m.Edit.Post
	// A mention of the whole channel calls nobody from a thread.
	callsChannel := m.maxSeverity() == Critical && b.mention.callsChannel()
	isSameChannel := b.channel == earlier.SentTo || b.channel == earlier.Channel
	if !edited.postIsClosed() && !callsChannel && isSameChannel {
		echoes := showsInChannel(m, edited)
		reply := b.post(ctx, m, object{"channel": earlier.Channel, "thread_ts": earlier.ID, "reply_broadcast": echoes})
		// A refusal may be for that thread alone, or for an archived channel whose name another now has.
		if !reply.postIsClosed() && reply.Result != Refused {
			reply.Post = earlier
			reply.Post.Echoed = (earlier.Echoed || echoes) && !isLastWord(m)
			return reply.Outcome
		}
	}
	o := b.post(ctx, m, nil).Outcome
	if takesItsPlace := edited.postIsClosed() || edited.Result == Refused; !takesItsPlace {
		o.Post = earlier
		o.Post.Echoed = true
	}
	return o
}

// showsInChannel reports whether a reply is also sent to the channel, since nobody is notified of an edit or a thread.
// That is for a new critical or a loss, and for an end that the channel would otherwise not show.
func showsInChannel(m *Message, edited slackAnswer) bool {
	if isLastWord(m) {
		return m.Edit.Post.Echoed || edited.Result != Delivered
	}
	return !m.Repeat && m.firing() > 0 && (m.maxSeverity() == Critical || m.Alerts[0].Name == LossName)
}

// isLastWord reports whether a message is a resolve after which nothing in its post fires.
func isLastWord(m *Message) bool { return m.firing() == 0 && m.Edit.Ends }

// post goes to the channel, unless it is given a thread.
func (b *slackBot) post(ctx context.Context, m *Message, thread object) slackAnswer {
	where := object{"channel": b.channel}
	maps.Copy(where, thread)
	return b.send(ctx, "chat.postMessage", m, b.mention, where)
}

// send falls back on plain text if Slack will not take the blocks.
func (b *slackBot) send(ctx context.Context, method string, m *Message, mention Mention, where object) slackAnswer {
	arguments := mention.on(slackMessage, mentionInSlack)(m)
	maps.Copy(arguments, where)
	answer := b.call(ctx, method, arguments)
	if answer.Result != Permanent {
		return answer
	}
	delete(arguments, "blocks")
	arguments["text"] = slackPlainText(arguments["text"].(string), m)
	return b.call(ctx, method, arguments)
}

func slackPlainText(headline string, m *Message) string {
	lines := []string{headline}
	for _, l := range m.lines(slackText-len(headline), func(l line) int { return len(l.markup(slackSpan)) + 1 }) {
		lines = append(lines, l.markup(slackSpan))
	}
	return strings.Join(lines, "\n")
}

// slackAnswer is how one call went.
type slackAnswer struct {
	Outcome
	code string // of Slack's error, if it gave one
}

// These are the errors of chat.postMessage and chat.update that say more than that the call was refused.
var (
	slackResults = map[string]Result{
		"ratelimited": Retryable, "rate_limited": Retryable, "service_unavailable": Retryable, "request_timeout": Retryable, "update_failed": Retryable,
		"internal_error": Unconfirmed, "fatal_error": Unconfirmed, // Slack may have done the work all the same.
		"msg_too_long": Permanent, "no_text": Permanent, "invalid_blocks": Permanent, "invalid_arguments": Permanent,
	}
	closedPostErrors = []string{
		"message_not_found", "edit_window_closed", "cant_update_message",
		"cannot_reply_to_message", "restricted_action_thread_locked", "restricted_action_non_threadable_channel",
	}
)

// postIsClosed reports whether the post can never take this call, though a new post may work.
func (a slackAnswer) postIsClosed() bool {
	return slices.Contains(closedPostErrors, a.code) || a.Result == Permanent
}

func (b *slackBot) call(ctx context.Context, method string, arguments object) slackAnswer {
	answer := b.exchange(ctx, method, arguments)
	answer.Reason = outbound.Redact(answer.Reason, b.app.endpoint().Secrets())
	return answer
}

// exchange reads the body as well as the status, since Slack answers most errors with 200.
func (b *slackBot) exchange(ctx context.Context, method string, arguments object) slackAnswer {
	body, _ := json.Marshal(arguments) // They are only text, numbers and switches.
	request, err := b.app.request(ctx, method, body)
	if err != nil {
		return slackAnswer{Outcome: Outcome{Result: Retryable, Reason: err.Error()}}
	}
	o, r := b.network.do(request)
	if r.status == http.StatusInternalServerError {
		o.Result = Unconfirmed
	}
	if o.Result != Delivered {
		return slackAnswer{Outcome: o}
	}
	var said struct {
		OK                 bool
		Error, Channel, TS string
	}
	switch err := json.Unmarshal(r.body, &said); {
	case err != nil:
		o.Result, o.Reason = Unconfirmed, "the answer is not that of Slack's Web API"
	case said.OK:
		o.Reason, o.Post = "", Post{Channel: said.Channel, ID: said.TS, SentTo: b.channel}
	default:
		result, isListed := slackResults[said.Error]
		if !isListed {
			result = Refused
		}
		o.Result, o.Reason = result, "Slack answered "+said.Error+slackHints[said.Error]
	}
	return slackAnswer{o, said.Error}
}

// slackHints say how to mend the usual mistakes of a new app.
var slackHints = map[string]string{
	"not_in_channel":    "; invite the bot to the channel",
	"channel_not_found": "; give a private channel by its id, and invite the bot to it",
	"missing_scope":     "; give the app the scope chat:write, and install it again",
}
