package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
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

func (w *Webhook) destinations(n *network) []*destination {
	var to notifier = &poster{Endpoint: w.endpoint(), network: n, encode: w.encode, prepare: w.sign}
	if w.Template.IsSet() {
		to = halving{to, w}
	}
	return []*destination{{
		notifier: to,
		split:    func(m *Message) []*Message { return inBatches(m.forPrograms(), cmp.Or(w.MaxAlerts, webhookBatch)) },
	}}
}

// halving sends a message in halves if the whole is over its template's budget. A template
// that gathers the alerts into one text does work that grows with the square of their number.
type halving struct {
	notifier
	webhook *Webhook
}

func (h halving) notify(ctx context.Context, m *Message) outcome {
	if len(m.Alerts) < 2 || !h.isOverBudget(m) {
		return h.notifier.notify(ctx, m)
	}
	for i, half := range inBatches(m, (len(m.Alerts)+1)/2) {
		half.ID = fmt.Sprintf("%s_half%d", m.ID, i+1)
		if o := h.notify(ctx, half); o.result != delivered {
			return o
		}
	}
	return outcome{result: delivered}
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
	Alerts            []payloadAlert    `json:"alerts,omitzero"`
}

type payloadAlert struct {
	Status string `json:"status"`
	wireAlert
	Fingerprint string `json:"fingerprint"`
}

// newPayload leaves the alerts out. It gives the status of the whole group and not of these
// alerts, since a handler written for Alertmanager closes the groupKey on "resolved".
func newPayload(m *Message, common *commonPairs) payload {
	first := &m.Alerts[0]
	group := Identity{Name: first.Name, Severity: first.Severity, Cluster: first.Cluster}
	return payload{
		Version: "4", Status: status(first.firing() || m.Others > 0), Receiver: m.Receiver, ExternalURL: m.ExternalURL,
		GroupKey:    fmt.Sprintf("{}:{alertname=%q, kafka_cluster=%q, severity=%q}", first.Name, first.Cluster, first.Severity),
		GroupLabels: group.LabelSet(), CommonLabels: common.labels, CommonAnnotations: common.annotations,
	}
}

// commonPairs are those that every alert so far has.
type commonPairs struct{ labels, annotations map[string]string }

// add returns an alert as the payload has it.
func (c *commonPairs) add(a *Alert) payloadAlert {
	wire := a.wire()
	if c.labels == nil {
		c.labels, c.annotations = maps.Clone(wire.Labels), maps.Clone(wire.Annotations)
	}
	maps.DeleteFunc(c.labels, func(key, value string) bool { return wire.Labels[key] != value })
	maps.DeleteFunc(c.annotations, func(key, value string) bool { return wire.Annotations[key] != value })
	return payloadAlert{status(a.firing()), wire, a.fingerprint()}
}

// encodedAlerts is the part of a payload that is the same for every receiver.
type encodedAlerts struct {
	commonPairs
	json []byte // without the list's brackets
}

func encodeAlerts(alerts []Alert) (*encodedAlerts, error) {
	var encoded encodedAlerts
	list := make([][]byte, len(alerts))
	for i := range alerts {
		var err error
		if list[i], err = json.Marshal(encoded.add(&alerts[i])); err != nil {
			return nil, err
		}
	}
	encoded.json = bytes.Join(list, []byte(","))
	return &encoded, nil
}

// encodeOnce encodes alerts that several receivers wait for only once, and keeps the result until they all have them.
func encodeOnce(m *Message) (*encodedAlerts, error) {
	encode := sync.OnceValues(func() (*encodedAlerts, error) { return encodeAlerts(m.Alerts) })
	if m.body != nil && m.body.shared.Load() {
		first, _ := m.body.webhookPayloads.LoadOrStore(idOf(m.Alerts), encode)
		encode = first.(func() (*encodedAlerts, error))
	}
	return encode()
}

func status(firing bool) string {
	if firing {
		return "firing"
	}
	return "resolved"
}

func (w *Webhook) encode(m *Message) (net.Buffers, error) {
	if w.Template.IsSet() {
		return w.encodeWithTemplate(m)
	}
	alerts, err := encodeOnce(m)
	if err != nil {
		return nil, err
	}
	head, err := json.Marshal(newPayload(m, &alerts.commonPairs))
	head = append(bytes.TrimSuffix(head, []byte("}")), `,"alerts":[`...)
	return net.Buffers{head, alerts.json, []byte("]}")}, err
}

func (w *Webhook) encodeWithTemplate(m *Message) (net.Buffers, error) {
	source, err := w.Template.Reveal()
	if err != nil {
		return nil, err
	}
	var common commonPairs
	alerts := make([]payloadAlert, len(m.Alerts))
	for i := range m.Alerts {
		alerts[i] = common.add(&m.Alerts[i])
	}
	p := newPayload(m, &common)
	p.Alerts = alerts
	body, err := executeTemplate(source, p)
	return net.Buffers{body}, err
}

func (w *Webhook) sign(request *http.Request, m *Message, body net.Buffers) error {
	now := time.Now()
	request.Header.Set(standardwebhooks.HeaderWebhookID, m.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	signer, err := w.signer()
	if signer == nil {
		return err
	}
	signature, err := signer.Sign(m.ID, now, bytes.Join(body, nil))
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
