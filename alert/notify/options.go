package notify

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"lagwatch/internal/outbound"
	"lagwatch/internal/setting"
)

const defaultTimeout = 15 * time.Second

// Receiver is one entry of the receivers list. Exactly one kind is set.
type Receiver struct {
	Name        string        `koanf:"name"`
	MinSeverity Severity      `koanf:"min_severity"` // default info; critical for PagerDuty
	Timeout     time.Duration `koanf:"timeout"`      // of one attempt; default 15s
	CAFile      setting.Path  `koanf:"ca_file"`      // PEM authorities to trust beside the system's
	Team        string        `koanf:"-"`            // that it belongs to; empty for a top-level one
	TeamFile    string        `koanf:"-"`            // that it is in; empty for the main file

	Slack        *Slack        `koanf:"slack"`
	Webhook      *Webhook      `koanf:"webhook"`
	Alertmanager *Alertmanager `koanf:"alertmanager"`
	PagerDuty    *PagerDuty    `koanf:"pagerduty"`
	Teams        *Teams        `koanf:"teams"`
	Discord      *Discord      `koanf:"discord"`
	Email        *Email        `koanf:"email"`
}

// service is the options of one kind of receiver.
type service interface {
	validate() error
	traits() Traits
	// notifiers has one for each of the receiver's addresses.
	notifiers(*network) []notifier
}

// services has the kinds that are set, by their keys.
func (r Receiver) services() map[string]service {
	services := map[string]service{
		"slack": r.Slack, "webhook": r.Webhook, "alertmanager": r.Alertmanager, "pagerduty": r.PagerDuty,
		"teams": r.Teams, "discord": r.Discord, "email": r.Email,
	}
	maps.DeleteFunc(services, func(_ string, s service) bool { return reflect.ValueOf(s).IsNil() })
	return services
}

// Kind returns the key that a valid receiver is configured under, such as "slack".
func (r Receiver) Kind() string { return slices.Collect(maps.Keys(r.services()))[0] }

func (r Receiver) service() service { return r.services()[r.Kind()] }

// Traits returns the traits of a valid receiver.
func (r Receiver) Traits() Traits { return r.service().traits() }

// Addresses returns the addresses of a valid receiver. Each is sent every message, and has receipts of its own.
func (r Receiver) Addresses() []Address {
	addresses := make([]Address, 1)
	switch {
	case r.Email != nil:
		addresses = r.Email.addresses()
	case r.Alertmanager != nil:
		addresses = r.Alertmanager.addresses()
	}
	if len(addresses) == 1 {
		addresses[0].Label = ""
	}
	return addresses
}

// Threshold returns the least severity that the receiver takes.
func (r Receiver) Threshold() Severity {
	if r.PagerDuty != nil {
		return cmp.Or(r.MinSeverity, Critical)
	}
	return cmp.Or(r.MinSeverity, Info)
}

// Receivers is the receivers section of the configuration.
type Receivers []Receiver

// Names lists the receivers' names in order.
func (rs Receivers) Names() []string {
	names := make([]string, len(rs))
	for i, r := range rs {
		names[i] = r.Name
	}
	return names
}

// Addresses counts the receivers, and each further email address and Alertmanager URL.
func (rs Receivers) Addresses() (count int) {
	for _, r := range rs {
		switch {
		case r.Email != nil:
			count += max(1, len(r.Email.To))
		case r.Alertmanager != nil:
			count += len(r.Alertmanager.endpoints())
		default:
			count++
		}
	}
	return count
}

// Validate reports the first setting that cannot work. The key starts with the
// entry's index, as in "[1].slack.url: ...".
func (rs Receivers) Validate() error {
	for i, r := range rs {
		if slices.Contains(rs[:i].Names(), r.Name) {
			return fmt.Errorf("[%d].name: %q is taken; give each receiver its own name", i, r.Name)
		}
		if len(r.services()) != 1 {
			return fmt.Errorf("[%d]: give exactly one of slack, webhook, alertmanager, pagerduty, teams, discord and email", i)
		}
		if err := r.validate(); err != nil {
			return fmt.Errorf("[%d].%w", i, err)
		}
	}
	return nil
}

// Revalidate reports why receivers that were valid can no longer be set up. A
// secret that has gone is no reason, since it is read again for each message.
func (rs Receivers) Revalidate() error {
	for i, r := range rs {
		if _, err := outbound.Authorities(r.CAFile); err != nil {
			return fmt.Errorf("[%d].%w", i, err)
		}
	}
	return nil
}

func (r Receiver) validate() error {
	if r.Name == "" {
		return errors.New("name: missing; give the receiver a name, such as ops")
	}
	if r.Timeout < 0 {
		return errors.New("timeout: write a positive duration, such as 15s")
	}
	if r.CAFile != "" && r.Slack != nil && r.Slack.usesSharedApp() && r.Slack.shared.IsSet() {
		return errors.New("ca_file: the token of slack_app goes only to a server that the system trusts; leave this out, or give a bot_token here")
	}
	if _, err := outbound.Authorities(r.CAFile); err != nil {
		return err
	}
	if err := r.service().validate(); err != nil {
		return fmt.Errorf("%s.%w", r.Kind(), err)
	}
	return nil
}
