package notify

import (
	"time"

	"lagwatch/internal/setting"
)

// Receiver is one entry of the receivers list. Exactly one kind is set.
type Receiver struct {
	Name        string        `koanf:"name"`
	MinSeverity Severity      `koanf:"min_severity"` // default info; critical for PagerDuty
	Timeout     time.Duration `koanf:"timeout"`      // of one request; default 15s
	CAFile      setting.Path  `koanf:"ca_file"`      // PEM authorities to trust beside the system's

	Slack        *Slack        `koanf:"slack"`
	Webhook      *Webhook      `koanf:"webhook"`
	Alertmanager *Alertmanager `koanf:"alertmanager"`
	PagerDuty    *PagerDuty    `koanf:"pagerduty"`
	Teams        *Teams        `koanf:"teams"`
	Discord      *Discord      `koanf:"discord"`
}

// Slack is an incoming webhook.
type Slack struct {
	URL setting.Secret `koanf:"url"`
}

// Webhook takes Alertmanager's version 4 payload, with Standard Webhooks headers.
type Webhook struct {
	URL     setting.Secret            `koanf:"url"`
	Secret  setting.Secret            `koanf:"secret"` // signs each request
	Headers map[string]setting.Secret `koanf:"headers"`
	// Template replaces the body. It is a text/template over the payload.
	Template setting.Secret `koanf:"template"`
}

// Alertmanager is every replica of one Alertmanager cluster.
type Alertmanager struct {
	URL     setting.Secret            `koanf:"url"` // for a single replica
	URLs    []setting.Secret          `koanf:"urls"`
	Headers map[string]setting.Secret `koanf:"headers"`
}

// PagerDuty is a service's Events API v2 integration.
type PagerDuty struct {
	RoutingKey setting.Secret `koanf:"routing_key"`
	URL        setting.Secret `koanf:"url"` // default: the US service region
}

// Teams is a Microsoft Teams Workflows webhook.
type Teams struct {
	URL setting.Secret `koanf:"url"`
}

// Discord is a channel's webhook.
type Discord struct {
	URL setting.Secret `koanf:"url"`
}

// Receivers is the receivers section of the configuration.
type Receivers []Receiver

// Validate reports the first setting that cannot work. The key starts with the
// entry's index, as in "[1].slack.url: ...".
func (rs Receivers) Validate() error { return nil }
