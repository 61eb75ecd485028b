package notify

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"time"

	"lagwatch/internal/outbound"
	"lagwatch/internal/setting"
)

const (
	pagerDutyURL      = "https://events.pagerduty.com/v2/enqueue"
	pagerDutySummary  = 1024
	pagerDutyRunbooks = 10 // as links; the details have the rest
)

// PagerDuty is a service's Events API v2 integration.
type PagerDuty struct {
	RoutingKey setting.Secret `koanf:"routing_key"`
	URL        setting.Secret `koanf:"url"` // default: the US service region
}

func (p *PagerDuty) endpoint() outbound.Endpoint {
	e := outbound.Endpoint{Key: "url", URL: p.URL, Secret: p.RoutingKey}
	if !e.URL.IsSet() {
		e.URL = setting.InlineSecret(pagerDutyURL)
	}
	return e
}

func (p *PagerDuty) validate() error {
	if err := p.endpoint().Validate(); err != nil {
		return err
	}
	_, err := outbound.Required("routing_key", p.RoutingKey)
	return err
}

func (p *PagerDuty) traits() Traits {
	return Traits{MixesTeams: true, Pages: true, LossOpenFor: 2 * time.Minute, Pace: Pace{Interval: time.Second / 2}}
}

func (p *PagerDuty) notifiers(n *network) []notifier {
	return []notifier{&poster{Endpoint: p.endpoint(), network: n, encode: p.encode, prepare: routeChange, review: p.review}}
}

// encode takes a message whose alerts are all of one thread, and all fire or have all ended.
func (p *PagerDuty) encode(m *Message) ([]byte, error) {
	key, err := outbound.Required("routing_key", p.RoutingKey)
	if err != nil {
		return nil, err
	}
	var event object
	switch {
	case m.isSummary():
		event = object{"payload": object{"summary": m.Title(), "source": "lagwatch", "custom_details": object{"details": m.plainText()}}}
	case m.firing() == 0:
		event = object{"event_action": "resolve", "dedup_key": m.Alerts[0].Thread}
	default:
		event = pagerDutyTrigger(m)
	}
	event["routing_key"] = key
	return json.Marshal(event)
}

// routeChange sends a summary to /v2/change/enqueue, since a change event pages nobody.
func routeChange(request *http.Request, m *Message, _ []byte) error {
	if m.isSummary() {
		folder, last := path.Split(request.URL.Path)
		request.URL.Path = path.Join("/", folder, "change", last)
	}
	return nil
}

func (p *PagerDuty) review(o *Outcome, m *Message, r answer) {
	switch {
	case r.status == http.StatusTooManyRequests && r.header.Get("Retry-After") == "":
		o.Pause = 30 * time.Second // the least that PagerDuty suggests
	case r.status == http.StatusNotFound && m.isSummary() && p.URL.IsSet():
		o.Result = Permanent // a service that copies the Events API may take no change events
	}
}

func pagerDutyTrigger(m *Message) object {
	first := m.Alerts[0]
	var runbooks []string
	for _, a := range m.Alerts {
		if a.RunbookURL != "" && len(runbooks) < pagerDutyRunbooks && !slices.Contains(runbooks, a.RunbookURL) {
			runbooks = append(runbooks, a.RunbookURL)
		}
	}
	payload := object{
		"summary":  clip(m.headline().String(), pagerDutySummary),
		"source":   clip(cmp.Or(first.Cluster, "lagwatch"), maxName),
		"severity": first.Severity, "class": first.Name, "timestamp": first.StartsAt.UTC(),
		"custom_details": object{"details": m.plainText(), "labels": m.sharedLabels()},
	}
	if len(m.Alerts) == 1 && first.Topic != "" {
		if payload["component"] = name(first.Topic).text; !first.PerTopic {
			payload["group"] = name(first.Group).text
		}
	}
	links := []object{}
	if first.Link != "" {
		links = append(links, object{"href": first.Link, "text": "Open in lagwatch"})
	}
	if silence := m.silenceLink(); silence != "" {
		links = append(links, object{"href": silence, "text": "Silence"})
	}
	if m.silenceLinkIsTooLong() {
		links = append(links, object{"href": m.ExternalURL + "/alerts", "text": "All alerts"})
	}
	for _, runbook := range runbooks {
		links = append(links, object{"href": runbook, "text": "Runbook"})
	}
	return object{
		"event_action": "trigger", "dedup_key": first.Thread,
		"client": "lagwatch", "payload": payload, "links": links,
	}
}
