package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"lagwatch/internal/outbound"
	"lagwatch/internal/setting"
)

// webhookBatch keeps a request under the 1 MiB that many servers accept.
const webhookBatch = 500

// Webhook takes Alertmanager's version 4 payload, with Standard Webhooks headers.
type Webhook struct {
	URL     setting.Secret `koanf:"url"`
	Secret  setting.Secret `koanf:"secret"` // signs each request
	Headers Headers        `koanf:"headers"`
	// Template replaces the body. It is a text/template over the payload.
	Template setting.Secret `koanf:"template"`
	// MaxAlerts is how many go in one request; a longer message is split. Default 500.
	MaxAlerts int `koanf:"max_alerts"`
}

func (w *Webhook) endpoint() outbound.Endpoint {
	return outbound.Endpoint{Key: "url", URL: w.URL, Headers: w.Headers, Secret: w.Secret}
}

func (w *Webhook) traits() Traits { return Traits{MaxAlerts: cmp.Or(w.MaxAlerts, webhookBatch)} }

func (w *Webhook) notifiers(n *network) []notifier {
	var to notifier = &poster{Endpoint: w.endpoint(), network: n, encode: w.encode, prepare: w.sign}
	if w.Template.IsSet() {
		to = halving{to, w}
	}
	return []notifier{to}
}

// halving sends a message in halves if the whole is over its template's budget. A template
// that gathers the alerts into one text does work that grows with the square of their number.
type halving struct {
	notifier
	webhook *Webhook
}

func (h halving) notify(ctx context.Context, m *Message) Outcome {
	if len(m.Alerts) < 2 || m.isSummary() || !h.isOverBudget(m) {
		return h.notifier.notify(ctx, m)
	}
	middle := (len(m.Alerts) + 1) / 2
	for i, alerts := range [...][]Alert{m.Alerts[:middle], m.Alerts[middle:]} {
		half := new(*m)
		half.ID, half.Alerts = fmt.Sprintf("%s_half%d", m.ID, i+1), alerts
		half.Others = m.Others + m.firing() - half.firing()
		if o := h.notify(ctx, half); o.Result != Delivered {
			return o
		}
	}
	return Outcome{Result: Delivered}
}

func (h halving) isOverBudget(m *Message) bool {
	_, err := h.webhook.encode(m)
	return errors.Is(err, errOverBudget)
}

func (w *Webhook) validate() error {
	if err := w.endpoint().Validate(); err != nil {
		return err
	}
	if w.MaxAlerts < 0 {
		return errors.New("max_alerts: write a positive number, such as 20")
	}
	if _, err := w.signer(); err != nil {
		return fmt.Errorf("secret: %w", err)
	}
	if _, err := w.encode(testMessage("")); err != nil {
		return fmt.Errorf("template: %w", err)
	}
	return nil
}

// payload is Alertmanager's webhook payload, and what a template sees.
type payload struct {
	Version           string            `json:"version"`
	GroupKey          string            `json:"groupKey"`
	TruncatedAlerts   int               `json:"truncatedAlerts"`
	Status            string            `json:"status"`
	Receiver          string            `json:"receiver"`
	GroupLabels       map[string]string `json:"groupLabels"`
	CommonLabels      map[string]string `json:"commonLabels"`
	CommonAnnotations map[string]string `json:"commonAnnotations"`
	ExternalURL       string            `json:"externalURL"`
	Alerts            []payloadAlert    `json:"alerts"`
}

type payloadAlert struct {
	Status string `json:"status"`
	wireAlert
	Fingerprint string `json:"fingerprint"`
}

// newPayload gives the status of the whole group and not of these alerts, since
// a handler written for Alertmanager closes the groupKey on "resolved".
func newPayload(m *Message) payload {
	first := &m.Alerts[0]
	group := Identity{Name: first.Name, Severity: first.Severity, Cluster: first.Cluster}
	p := payload{
		Version: "4", Status: status(first.firing() || m.Others > 0), Receiver: m.Receiver, ExternalURL: m.ExternalURL,
		GroupKey:    fmt.Sprintf("{}:{alertname=%q, kafka_cluster=%q, severity=%q}", first.Name, first.Cluster, first.Severity),
		GroupLabels: group.LabelSet(), CommonLabels: first.LabelSet(), CommonAnnotations: first.annotations(),
	}
	for i := range m.Alerts {
		a := &m.Alerts[i]
		wire := a.wire()
		maps.DeleteFunc(p.CommonLabels, func(key, value string) bool { return wire.Labels[key] != value })
		maps.DeleteFunc(p.CommonAnnotations, func(key, value string) bool { return wire.Annotations[key] != value })
		p.Alerts = append(p.Alerts, payloadAlert{status(a.firing()), wire, a.fingerprint()})
	}
	return p
}

func status(firing bool) string {
	if firing {
		return "firing"
	}
	return "resolved"
}

func (w *Webhook) encode(m *Message) ([]byte, error) {
	p := newPayload(m.forPrograms())
	if !w.Template.IsSet() {
		return json.Marshal(p)
	}
	source, err := w.Template.Reveal()
	if err != nil {
		return nil, err
	}
	return executeTemplate(source, p)
}

func (w *Webhook) sign(request *http.Request, m *Message, body []byte) error {
	now := time.Now()
	request.Header.Set(standardwebhooks.HeaderWebhookID, m.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	signer, err := w.signer()
	if signer == nil {
		return err
	}
	signature, err := signer.Sign(m.ID, now, body)
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return err
}

// signer is nil without a secret.
func (w *Webhook) signer() (*standardwebhooks.Webhook, error) {
	secret, err := w.Secret.Reveal()
	if secret == "" {
		return nil, err
	}
	signer, err := standardwebhooks.NewWebhook(secret)
	switch {
	case err == nil:
		return signer, nil
	case strings.HasPrefix(secret, "whsec_"):
		return nil, errors.New(`what follows "whsec_" is not base64; make it with: openssl rand -base64 32`)
	}
	return standardwebhooks.NewWebhookRaw([]byte(secret))
}
