package notify

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"text/template"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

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

func (w *Webhook) endpoint() endpoint {
	return endpoint{key: "url", url: w.URL, headers: w.Headers, secret: w.Secret}
}

func (w *Webhook) destinations(n *network) []*destination {
	return []*destination{{
		notifier: &poster{endpoint: w.endpoint(), network: n, encode: w.encode, prepare: w.sign},
		split:    func(m *Message) []*Message { return inBatches(m.forPrograms(), cmp.Or(w.MaxAlerts, webhookBatch)) },
	}}
}

func (w *Webhook) validate() error {
	if err := w.endpoint().validate(); err != nil {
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
	first := m.Alerts[0]
	group := Identity{Name: first.Name, Severity: first.Severity, Cluster: first.Cluster}
	p := payload{
		Version: "4", Status: status(m.Alerts[0].firing() || m.Others > 0), Receiver: m.Receiver, ExternalURL: m.ExternalURL,
		GroupKey:    fmt.Sprintf("{}:{alertname=%q, kafka_cluster=%q, severity=%q}", first.Name, first.Cluster, first.Severity),
		GroupLabels: group.LabelSet(), CommonLabels: first.LabelSet(), CommonAnnotations: first.annotations(),
	}
	for _, a := range m.Alerts {
		wire := a.wire()
		p.Alerts = append(p.Alerts, payloadAlert{status(a.firing()), wire, a.fingerprint()})
		maps.DeleteFunc(p.CommonLabels, func(key, value string) bool { return wire.Labels[key] != value })
		maps.DeleteFunc(p.CommonAnnotations, func(key, value string) bool { return wire.Annotations[key] != value })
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
	p := newPayload(m)
	if !w.Template.IsSet() {
		return json.Marshal(p)
	}
	source, err := w.Template.Reveal()
	if err != nil {
		return nil, err
	}
	body, err := template.New("body").Option("missingkey=zero").Funcs(template.FuncMap{"json": toJSON}).Parse(source)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	if err := body.Execute(&text, p); err != nil {
		return nil, permanentError{err}
	}
	return text.Bytes(), nil
}

func toJSON(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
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
