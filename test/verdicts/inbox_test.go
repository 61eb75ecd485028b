package verdicts

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"
)

// The receivers.
const (
	pager   = "pager"   // a webhook for warnings and criticals
	archive = "archive" // a webhook for every severity
	chat    = "chat"    // Slack
)

// inbox is the HTTP transport of every receiver.
type inbox struct {
	mu       sync.Mutex
	alerts   []heard
	messages int
	lastChat string
	forgot   int // how many alerts came before the last call of forget
}

// heard is one alert of a webhook message.
type heard struct {
	Status              string
	Labels, Annotations map[string]string

	receiver string
	message  int
	at       time.Time
}

func (h heard) name() string     { return h.Labels["alertname"] }
func (h heard) severity() string { return h.Labels["severity"] }
func (h heard) text() string     { return h.Annotations["summary"] + "\n" + h.Annotations["description"] }

func (h heard) String() string {
	return fmt.Sprintf("%s %s %s %s: %s", h.at.UTC().Format("Jan 2 15:04:05"), h.Status, h.severity(), h.name(), h.Annotations["summary"])
}

func (in *inbox) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if request.URL.Host == chat {
		in.lastChat = string(body)
	}
	var payload struct{ Alerts []heard }
	if err := json.Unmarshal(body, &payload); err != nil {
		return nil, err
	}
	in.messages++
	for _, h := range payload.Alerts {
		h.receiver, h.message, h.at = request.URL.Host, in.messages, time.Now()
		in.alerts = append(in.alerts, h)
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

// heardBy returns what a receiver got with that status since the last call of forget.
func (in *inbox) heardBy(receiver, status string) []heard {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(in.alerts[in.forgot:]), func(h heard) bool {
		return h.receiver != receiver || h.Status != status
	})
}

// told returns the warnings and criticals, reminders included.
func (in *inbox) told() []heard { return in.heardBy(pager, "firing") }

func (in *inbox) resolved() []heard { return in.heardBy(pager, "resolved") }

// history returns all that the pager ever got.
func (in *inbox) history() []heard {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(in.alerts), func(h heard) bool { return h.receiver != pager })
}

// open returns the names of the alerts that the pager was told of, and got no resolve for.
func (in *inbox) open() []string {
	last := map[string]heard{}
	for _, h := range in.history() {
		last[fmt.Sprint(h.Labels)] = h
	}
	var names []string
	for _, h := range last {
		if h.Status == "firing" {
			names = append(names, h.name())
		}
	}
	return names
}

func (in *inbox) lastChatMessage() string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.lastChat
}

func named(alerts []heard, name string) []heard {
	return slices.DeleteFunc(slices.Clone(alerts), func(h heard) bool { return h.name() != name })
}
