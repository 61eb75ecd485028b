package notify

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"lagwatch/internal/outbound"
	"lagwatch/internal/setting"
)

const (
	// RefreshInterval is how often Alertmanager must hear of an alert that still fires.
	RefreshInterval = time.Minute
	// RefreshResolvedFor is how long it goes on hearing of one that was resolved.
	RefreshResolvedFor = 5 * time.Minute
	// Lease is for how long it takes an alert to be firing after it last heard so.
	Lease = 4 * RefreshInterval

	alertmanagerBatch = 256
	alertmanagerPath  = "/api/v2/alerts"
)

// Alertmanager is every replica of one Alertmanager cluster.
type Alertmanager struct {
	URL     setting.Secret   `koanf:"url"` // for a single replica
	URLs    []setting.Secret `koanf:"urls"`
	Headers Headers          `koanf:"headers"`
}

func (a *Alertmanager) endpoints() (all []outbound.Endpoint) {
	if a.URL.IsSet() || len(a.URLs) == 0 {
		all = append(all, outbound.Endpoint{Key: "url", URL: a.URL, Headers: a.Headers})
	}
	for i, url := range a.URLs {
		all = append(all, outbound.Endpoint{Key: fmt.Sprintf("urls[%d]", i), URL: url, Headers: a.Headers})
	}
	return all
}

func (a *Alertmanager) validate() error {
	for _, e := range a.endpoints() {
		if err := e.Validate(); err != nil {
			return err
		}
	}
	return nil
}

func (a *Alertmanager) traits() Traits {
	// Its group_wait swallows an alert that ends at once. A loss that is over is not refreshed, so its time is well inside the lease.
	return Traits{MaxAlerts: alertmanagerBatch, Leases: true, LossOpenFor: Lease / 2}
}

func (a *Alertmanager) addresses() (all []Address) {
	for _, e := range a.endpoints() {
		all = append(all, Address{Label: e.Key})
	}
	return all
}

func (a *Alertmanager) notifiers(n *network) (all []notifier) {
	for _, e := range a.endpoints() {
		all = append(all, &poster{Endpoint: e, network: n, encode: encodeAlertmanager, prepare: addAlertmanagerPath})
	}
	return all
}

func addAlertmanagerPath(request *http.Request, _ *Message, _ []byte) error {
	request.URL.Path = strings.TrimSuffix(strings.TrimRight(request.URL.Path, "/"), alertmanagerPath) + alertmanagerPath
	return nil
}

// wireAlert is an alert in Alertmanager's API.
type wireAlert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL"`
}

func (a *Alert) wire() wireAlert {
	return wireAlert{a.LabelSet(), a.annotations(), a.StartsAt.UTC(), a.EndsAt.UTC(), a.Link}
}

// encodeAlertmanager starts the lease at delivery, however long the message waited.
func encodeAlertmanager(m *Message) ([]byte, error) {
	m, now := m.forPrograms(), time.Now().UTC()
	batch := make([]wireAlert, len(m.Alerts))
	for i := range m.Alerts {
		a := m.Alerts[i].wire()
		// After the clock is set back, these times can lie ahead. Alertmanager would
		// then go on firing until the end, or refuse an end before the start.
		a.StartsAt, a.EndsAt = notAfter(a.StartsAt, now), notAfter(a.EndsAt, now)
		if m.Alerts[i].firing() {
			a.EndsAt = now.Add(Lease)
		}
		batch[i] = a
	}
	return json.Marshal(batch)
}

func notAfter(t, limit time.Time) time.Time {
	if t.After(limit) {
		return limit
	}
	return t
}
