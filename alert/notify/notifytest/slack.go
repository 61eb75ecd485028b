package notifytest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

// Slack stands in for chat.postMessage and chat.update, as Slack's documentation describes them.
// Set its fields before the first request.
type Slack struct {
	Token string
	// Channels has the ids of those that the bot is in, by name.
	Channels map[string]string
	// EditWindow is for how long a message can be edited. Zero sets no limit.
	EditWindow time.Duration

	mu       sync.Mutex
	messages []*SlackMessage
	faults   map[string]SlackFault // by method
	calls    map[string]int
	archived []string // the ids of channels
}

// SlackMessage is a message as a reader sees it now.
type SlackMessage struct {
	Channel, TS string
	Thread      string // the TS of the message that it replies to
	Broadcast   bool   // It is a reply that shows in the channel too.
	// Text is that of its blocks, or else its plain text.
	Text     string
	Edits    int
	PostedAt time.Time
	deleted  bool
}

// SlackFault is a way in which a method fails.
type SlackFault struct {
	Error string // It is answered with ok: false.
	// RetryAfter is answered with 429 instead.
	RetryAfter time.Duration
	// OnlyWithBlocks lets a message of plain text through.
	OnlyWithBlocks bool
}

// Fail makes every call of a method fail, until it is given the zero fault.
func (s *Slack) Fail(method string, fault SlackFault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.faults == nil {
		s.faults = map[string]SlackFault{}
	}
	s.faults[method] = fault
}

// Delete removes a message, as an administrator can.
func (s *Slack) Delete(ts string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.messages {
		m.deleted = m.deleted || m.TS == ts
	}
}

// Archive closes a channel, and gives its name to a new one.
func (s *Slack) Archive(name, newID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.archived, s.Channels[name] = append(s.archived, s.Channels[name]), newID
}

// Calls counts the requests for a method, failed ones included.
func (s *Slack) Calls(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[method]
}

// Thread returns the replies to a message, oldest first. With "" it returns the messages that are not replies.
func (s *Slack) Thread(ts string) []SlackMessage {
	return s.where(func(m *SlackMessage) bool { return m.Thread == ts })
}

// InChannel returns what a reader sees who opens no thread, oldest first.
func (s *Slack) InChannel() []SlackMessage {
	return s.where(func(m *SlackMessage) bool { return m.Thread == "" || m.Broadcast })
}

func (s *Slack) where(fits func(*SlackMessage) bool) (messages []SlackMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.messages {
		if fits(m) && !m.deleted {
			messages = append(messages, *m)
		}
	}
	return messages
}

type slackCall struct {
	Channel, TS, Text string
	ThreadTS          string `json:"thread_ts"`
	ReplyBroadcast    bool   `json:"reply_broadcast"`
	Blocks            []struct{ Text struct{ Text string } }
}

func (c *slackCall) shown() string {
	var texts []string
	for _, block := range c.Blocks {
		texts = append(texts, block.Text.Text)
	}
	return cmp.Or(strings.Join(texts, "\n"), c.Text)
}

// ServeHTTP answers one call.
func (s *Slack) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	method := path.Base(r.URL.Path)
	if s.calls == nil {
		s.calls = map[string]int{}
	}
	s.calls[method]++
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	m, code := s.answer(method, r)
	if code == "ratelimited" {
		w.Header().Set("Retry-After", fmt.Sprint(s.faults[method].RetryAfter.Seconds()))
		w.WriteHeader(http.StatusTooManyRequests)
	}
	answer := map[string]any{"ok": false, "error": code}
	if m != nil {
		answer = map[string]any{"ok": true, "channel": m.Channel, "ts": m.TS}
	}
	_ = json.NewEncoder(w).Encode(answer) // The client may have left.
}

// answer returns the message that was made or changed, or else Slack's error.
func (s *Slack) answer(method string, r *http.Request) (*SlackMessage, string) {
	const maxBlocks = 50
	var call slackCall
	isJSON := r.Method == http.MethodPost && strings.HasPrefix(r.Header.Get("Content-Type"), "application/json")
	switch fault := s.faults[method]; {
	case !isJSON || json.NewDecoder(r.Body).Decode(&call) != nil:
		return nil, "invalid_arguments"
	case r.Header.Get("Authorization") != "Bearer "+s.Token:
		return nil, "invalid_auth"
	case fault.RetryAfter > 0:
		return nil, "ratelimited"
	case fault.Error != "" && (len(call.Blocks) > 0 || !fault.OnlyWithBlocks):
		return nil, fault.Error
	case slices.Contains(s.archived, call.Channel):
		return nil, "is_archived"
	case call.shown() == "":
		return nil, "no_text"
	case len(call.Blocks) > maxBlocks:
		return nil, "invalid_blocks"
	case method == "chat.postMessage":
		return s.post(&call)
	case method == "chat.update":
		return s.update(&call)
	}
	return nil, "unknown_method"
}

func (s *Slack) post(call *slackCall) (*SlackMessage, string) {
	channel := ""
	for name, id := range s.Channels {
		if call.Channel == id || strings.TrimPrefix(call.Channel, "#") == name {
			channel = id
		}
	}
	switch {
	case channel == "":
		return nil, "channel_not_found"
	case call.ThreadTS != "" && s.find(channel, call.ThreadTS) == nil:
		return nil, "cannot_reply_to_message"
	}
	m := &SlackMessage{
		Channel: channel, TS: fmt.Sprintf("%d.%06d", time.Now().Unix(), len(s.messages)),
		Thread: call.ThreadTS, Broadcast: call.ReplyBroadcast, Text: call.shown(), PostedAt: time.Now(),
	}
	s.messages = append(s.messages, m)
	return m, ""
}

// update takes only a channel's id, and not its name.
func (s *Slack) update(call *slackCall) (*SlackMessage, string) {
	const maxText = 4000
	m := s.find(call.Channel, call.TS)
	switch {
	case m == nil:
		return nil, "message_not_found"
	case s.EditWindow > 0 && time.Since(m.PostedAt) > s.EditWindow:
		return nil, "edit_window_closed"
	case utf8.RuneCountInString(call.Text) > maxText:
		return nil, "msg_too_long"
	}
	m.Text = call.shown()
	m.Edits++
	return m, ""
}

func (s *Slack) find(channel, ts string) *SlackMessage {
	if i := slices.IndexFunc(s.messages, func(m *SlackMessage) bool { return m.Channel == channel && m.TS == ts && !m.deleted }); i >= 0 {
		return s.messages[i]
	}
	return nil
}
