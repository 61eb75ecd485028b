package notify

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"lagwatch/internal/setting"
)

const (
	pagerDutyURL     = "https://events.pagerduty.com/v2/enqueue"
	pagerDutySummary = 1024
	pagerDutyDetails = 64_000 // JSON can make it six times that, and an event may have 512 KB
)

// PagerDuty is a service's Events API v2 integration.
type PagerDuty struct {
	RoutingKey setting.Secret `koanf:"routing_key"`
	URL        setting.Secret `koanf:"url"` // default: the US service region
}

func (p *PagerDuty) protocol() protocol {
	url := p.URL
	if !url.IsSet() {
		url = setting.InlineSecret(pagerDutyURL)
	}
	return protocol{
		kind: "pagerduty", addresses: []address{{"url", url}}, pace: time.Second / 2,
		secrets: []setting.Secret{p.RoutingKey}, render: p.render,
		validate: func() error {
			_, err := required("routing_key", p.RoutingKey)
			return err
		},
		pause: func(response *http.Response, _ []byte) time.Duration {
			if response.StatusCode == http.StatusTooManyRequests && response.Header.Get("Retry-After") == "" {
				return 30 * time.Second // the least that PagerDuty suggests
			}
			return 0
		},
	}
}

// render makes one PagerDuty alert of the alerts that fired together, so that
// 300 groups page once and a later failure pages again.
func (p *PagerDuty) render(m *Message) (parts []part) {
	var order []string
	incidents := map[string][]Alert{}
	for _, a := range m.Alerts[:m.firing()] {
		if incidents[a.Incident] == nil {
			order = append(order, a.Incident)
		}
		incidents[a.Incident] = append(incidents[a.Incident], a)
	}
	for _, incident := range order {
		parts = append(parts, func() ([]byte, error) {
			return p.encode(pagerDutyTrigger(&Message{Alerts: incidents[incident], ExternalURL: m.ExternalURL}))
		})
	}
	for _, incident := range m.Closed {
		parts = append(parts, func() ([]byte, error) { return p.encode(object{"event_action": "resolve", "dedup_key": incident}) })
	}
	return parts
}

func (p *PagerDuty) encode(event object) ([]byte, error) {
	key, err := required("routing_key", p.RoutingKey)
	if err != nil {
		return nil, err
	}
	event["routing_key"] = key
	return json.Marshal(event)
}

func pagerDutyTrigger(m *Message) object {
	first := m.Alerts[0]
	var details strings.Builder
	for _, l := range m.body(pagerDutyDetails, func(l line) int { return len(l.markup(spelledOut)) + 1 }) {
		details.WriteString(l.markup(spelledOut) + "\n")
	}
	payload := object{
		"summary":  clip(m.headline().String(), pagerDutySummary),
		"source":   clip(first.Cluster, maxName),
		"severity": first.Severity, "class": first.Name, "timestamp": first.StartsAt.UTC(),
		"custom_details": object{"details": strings.TrimSpace(details.String()), "labels": first.Labels},
	}
	if len(m.Alerts) == 1 && first.Topic != "" {
		payload["group"], payload["component"] = name(first.Group).text, name(first.Topic).text
	}
	links := []object{}
	if first.Link != "" {
		links = append(links, object{"href": first.Link, "text": "Open in lagwatch"})
	}
	if first.RunbookURL != "" {
		links = append(links, object{"href": first.RunbookURL, "text": "Runbook"})
	}
	return object{
		"event_action": "trigger", "dedup_key": first.Incident,
		"client": "lagwatch", "payload": payload, "links": links,
	}
}

func spelledOut(s span) string {
	if s.link != "" {
		return s.text + ": " + s.link
	}
	return s.text
}
