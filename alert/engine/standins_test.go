package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"regexp"
	"strings"
	"sync"
	"time"

	"lagwatch/alert/notify/notifytest"
)

// mood is how a stand-in treats what it is sent.
type mood int

const (
	working     mood = iota
	slow             // takes it, and answers after a while
	flaky            // any of those below, or working, for each request
	unreachable      // no connection
	refusing         // answers with an error
	hanging          // never answers, and does not take it
	deaf             // takes it, and never answers
	moods
)

// standIns are one receiver of each kind, named after it. They know only what goes over the wire.
type standIns struct {
	mu     sync.Mutex
	byKind map[string]*standIn
	// workspace is behind the stand-in for a Slack app, and has faults of its own.
	workspace *notifytest.Slack
}

// standIn keeps what a reader of its messages would believe.
type standIn struct {
	random *rand.Rand
	mood   mood
	status int // while it is refusing

	open     map[string]string    // since when, by alert
	leases   map[string]time.Time // Alertmanager's
	pages    map[string][]string  // PagerDuty's open alerts, by dedup_key
	everTold map[string]bool      // alerts with their start, and dedup_keys
	losses   map[string]bool      // by group
	lone     []string             // resolves that had no firing
	tally    map[string]int

	justHeard []told              // the firings of the message that is being taken
	confirmed map[string][]firing // those that it answered with a success, by alert
}

// firing is when a receiver said that it had taken one. Only programs are told the incident's id.
type firing struct {
	at       time.Time
	incident string
}

func (s *standIns) with(kind string, do func(*standIn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do(s.byKind[kind])
}

// receive calls take if the stand-in takes the message, and returns its answer as an HTTP status.
func (s *standIns) receive(ctx context.Context, kind string, take func(*standIn)) (status int, err error) {
	var m mood
	var firings []told
	s.with(kind, func(r *standIn) {
		m, status = r.mood, r.status
		if m == flaky {
			m = []mood{working, working, unreachable, refusing, hanging, deaf}[r.random.IntN(6)]
		}
		r.tally["attempts"]++
		if ctx.Err() == nil && (m == working || m == slow || m == deaf) {
			r.tally["taken"]++
			r.justHeard = nil
			take(r)
			firings = r.justHeard
		}
	})
	switch m {
	case unreachable:
		return 0, errUnreachable
	case refusing:
		return status, nil
	case hanging, deaf:
		<-ctx.Done()
	case slow:
		select {
		case <-ctx.Done():
		case <-time.After(10 * time.Second):
		}
	}
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	s.with(kind, func(r *standIn) {
		for _, a := range firings {
			r.confirmed[a.key()] = append(r.confirmed[a.key()], firing{time.Now(), a.incident})
		}
	})
	return http.StatusOK, nil
}

var errUnreachable = errors.New("connection refused")

func (s *standIns) RoundTrip(request *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(request.Body)
	kind := request.URL.Host
	answer := httptest.NewRecorder()
	status, err := s.receive(request.Context(), kind, func(r *standIn) {
		switch kind {
		case "slackapp":
			request.Body = io.NopCloser(bytes.NewReader(body))
			s.workspace.ServeHTTP(answer, request)
			// Nobody is notified of an edit, so only what is posted counts as heard.
			if strings.HasSuffix(request.URL.Path, "chat.postMessage") && strings.Contains(answer.Body.String(), `"ok":true`) {
				r.readText(chatText(body))
			}
		case "webhook", "alertmanager":
			r.readAlerts(kind, body)
		case "pagerduty":
			r.readEvent(request.URL.Path, body)
		default:
			r.readText(chatText(body))
		}
	})
	if errors.Is(err, errUnreachable) {
		httptrace.ContextClientTrace(request.Context()).GetConn(kind) // as a real transport does before it dials
	}
	if err != nil {
		return nil, err
	}
	if status == http.StatusOK {
		return answer.Result(), nil
	}
	return &http.Response{StatusCode: status, Body: http.NoBody}, nil
}

func (s *standIns) DialContext(ctx context.Context, _, _ string) (conn net.Conn, err error) {
	s.with("email", func(r *standIn) {
		if r.mood == unreachable {
			err = errUnreachable
		}
	})
	if err != nil {
		return nil, err
	}
	conn, server := net.Pipe()
	go notifytest.ServeSMTP(server, func(string) string { return notifytest.Accepted }, func(letter notifytest.Letter) string {
		switch status, err := s.receive(ctx, "email", func(r *standIn) { r.readText(letter.Text) }); {
		case ctx.Err() != nil:
			return ""
		case err != nil || status >= http.StatusInternalServerError:
			return "451 4.3.0 try later"
		case status != http.StatusOK:
			return "550 5.7.1 refused"
		}
		return notifytest.Accepted
	})
	return conn, nil
}

// told is one alert of a message. Since is empty if the message had no room for it.
type told struct {
	name, subject, since string
	firing               bool
	incident             string
}

func (a told) key() string { return a.name + " " + a.subject }

func (r *standIn) hear(a told) {
	if a.firing {
		r.justHeard = append(r.justHeard, a)
		r.open[a.key()], r.everTold[a.key()+a.since] = a.since, true
		r.losses[a.subject] = r.losses[a.subject] || a.name == "DataLost"
		return
	}
	_, open := r.open[a.key()]
	if repeated := r.everTold[a.key()+a.since] || r.everTold[a.key()] || a.since == ""; !open && !repeated {
		r.lone = append(r.lone, a.key()+" since "+a.since)
	}
	delete(r.open, a.key())
}

func (r *standIn) readAlerts(kind string, body []byte) {
	var payload struct{ Alerts []heardAlert }
	if json.Unmarshal(body, &payload) != nil {
		_ = json.Unmarshal(body, &payload.Alerts) // what cannot be read shows as a wrong belief
	}
	for _, a := range payload.Alerts {
		heard := told{a.Labels["alertname"], a.Labels["consumergroup"] + a.Labels["receiver"], a.StartsAt.String(), a.Status == "firing", a.Annotations["incident"]}
		if kind == "alertmanager" {
			heard.firing, r.leases[heard.key()] = a.EndsAt.After(time.Now()), a.EndsAt
		}
		if heard.name == "MissedAlerts" && !heard.firing {
			r.tally["summaries"]++
		} else {
			r.hear(heard)
		}
	}
}

func (r *standIn) readEvent(path string, body []byte) {
	var event struct {
		Action  string `json:"event_action"`
		Key     string `json:"dedup_key"`
		Payload struct {
			Summary string
			Details struct{ Details string } `json:"custom_details"`
		}
	}
	_ = json.Unmarshal(body, &event) // as above
	switch {
	case strings.Contains(path, "change"):
		r.tally["summaries"]++
	case event.Action == "trigger":
		r.everTold[event.Key] = true
		for _, a := range alertsInText(event.Payload.Summary + "\n" + event.Payload.Details.Details) {
			r.pages[event.Key] = append(r.pages[event.Key], a.key())
			r.hear(a)
		}
	case !r.everTold[event.Key]:
		r.lone = append(r.lone, event.Key)
	default:
		delete(r.pages, event.Key)
	}
}

func (r *standIn) readText(text string) {
	if strings.Contains(text, "began and ended") {
		r.tally["summaries"]++
		return
	}
	for _, a := range alertsInText(text) {
		r.hear(a)
	}
}

var (
	titleInText = regexp.MustCompile(`(?:Critical|Warning|Info|Resolved|Ended): (\w+)`)
	alikeInText = regexp.MustCompile(`One cause in .*?: (.*)\. The worst:`)
	alertInText = regexp.MustCompile(`(?m)^(Resolved: |Ended: )?(?:([\w-]+)(?: is \w+ late)? on [a-z][\w-]*|receiver (\w+))(?:: |\n.*(?:\n(?:At |Between |lagwatch has|The group has not|\d+ groups).*)*\n(?:(?:Since|It began at) (\S+ \S+)|As of))`)
)

func alertsInText(text string) (alerts []told) {
	text = strings.ReplaceAll(text, "`", "")
	name := titleInText.FindStringSubmatch(text)[1]
	for _, m := range alertInText.FindAllStringSubmatch(text, -1) {
		alerts = append(alerts, told{name, m[2] + m[3], m[4], m[1] == "", ""})
	}
	for _, m := range alikeInText.FindAllStringSubmatch(text, -1) {
		for _, group := range strings.Split(m[1], ", ")[1:] { // The first is the worst, which is given in full.
			alerts = append(alerts, told{name: name, subject: group, firing: true})
		}
	}
	return alerts
}

// chatText is a message to Slack, Discord or Teams without its markup.
func chatText(body []byte) string {
	var message struct {
		Blocks      []struct{ Text struct{ Text string } }
		Content     string
		Embeds      []struct{ Description string }
		Attachments []struct {
			Content struct {
				Body []struct{ Inlines []struct{ Text string } }
			}
		}
	}
	_ = json.Unmarshal(body, &message) // as above
	var text strings.Builder
	fmt.Fprintln(&text, message.Content)
	for _, block := range message.Blocks {
		fmt.Fprintln(&text, block.Text.Text)
	}
	for _, embed := range message.Embeds {
		fmt.Fprintln(&text, embed.Description)
	}
	for _, card := range message.Attachments {
		for _, line := range card.Content.Body {
			for _, run := range line.Inlines {
				text.WriteString(run.Text)
			}
			fmt.Fprintln(&text)
		}
	}
	return withoutMarkup(text.String())
}

func withoutMarkup(text string) string {
	return strings.NewReplacer("`", "", "*", "", `\`, "").Replace(text)
}
