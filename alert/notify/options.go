package notify

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"lagwatch/internal/setting"
)

const defaultTimeout = 15 * time.Second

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

// Headers are added to each request. Any of them may be a credential.
type Headers = map[string]setting.Secret

// protocols has one element for each kind that is set.
func (r Receiver) protocols() []protocol {
	var set []protocol
	for _, kind := range []struct {
		set      bool
		protocol func() protocol
	}{
		{r.Slack != nil, r.Slack.protocol},
		{r.Webhook != nil, r.Webhook.protocol},
		{r.Alertmanager != nil, r.Alertmanager.protocol},
		{r.PagerDuty != nil, r.PagerDuty.protocol},
		{r.Teams != nil, r.Teams.protocol},
		{r.Discord != nil, r.Discord.protocol},
	} {
		if kind.set {
			set = append(set, kind.protocol())
		}
	}
	return set
}

// Kind returns the key that a valid receiver is configured under, such as "slack".
func (r Receiver) Kind() string { return r.protocols()[0].kind }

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

// Validate reports the first setting that cannot work. The key starts with the
// entry's index, as in "[1].slack.url: ...".
func (rs Receivers) Validate() error {
	for i, r := range rs {
		if slices.Contains(rs[:i].Names(), r.Name) {
			return fmt.Errorf("[%d].name: %q is taken; give each receiver its own name", i, r.Name)
		}
		if len(r.protocols()) != 1 {
			return fmt.Errorf("[%d]: give exactly one of slack, webhook, alertmanager, pagerduty, teams and discord", i)
		}
		if err := r.validate(); err != nil {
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
	if _, err := r.authorities(); err != nil {
		return err
	}
	p := r.protocols()[0]
	if err := p.check(); err != nil {
		return fmt.Errorf("%s.%w", p.kind, err)
	}
	return nil
}

func (p protocol) check() error {
	for _, a := range p.addresses {
		if _, err := a.reveal(); err != nil {
			return err
		}
	}
	for _, header := range slices.Sorted(maps.Keys(p.headers)) {
		value, err := required("headers."+header, p.headers[header])
		if err != nil {
			return err
		}
		if !httpguts.ValidHeaderFieldName(header) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("headers.%s: a header's name cannot hold a space or a colon, nor its value a line break", header)
		}
	}
	if p.validate != nil {
		return p.validate()
	}
	return nil
}

// authorities is nil where the system's will do.
func (r Receiver) authorities() (*x509.CertPool, error) {
	if r.CAFile == "" {
		return nil, nil
	}
	content, err := r.CAFile.Read(setting.MaxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("ca_file: %w", err)
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	if !pool.AppendCertsFromPEM([]byte(setting.Text(content))) {
		return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", r.CAFile)
	}
	return pool, nil
}

// address is where one queue delivers.
type address struct {
	key string // in the configuration
	url setting.Secret
}

func (a address) reveal() (string, error) {
	text, err := required(a.key, a.url)
	if err != nil {
		return "", err
	}
	if !IsWebAddress(text) { // the value is a credential, so it is not quoted
		return "", fmt.Errorf("%s: not a web address; write one that starts with https:// or http://", a.key)
	}
	return text, nil
}

// IsWebAddress reports whether text is an absolute HTTP or HTTPS URL.
func IsWebAddress(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && !strings.Contains(text, " ")
}

func required(key string, secret setting.Secret) (string, error) {
	value, err := secret.Reveal()
	if err != nil {
		// A URL pasted under the _file key would be quoted as the file's name.
		if cause, ok := errors.AsType[*os.PathError](err); ok && strings.Contains(cause.Path, ":/") {
			return "", fmt.Errorf("%s_file: this takes the name of a file; put the address itself under %s", key, key)
		}
		return "", fmt.Errorf("%s_file: %w", key, err)
	}
	if value = strings.TrimSpace(value); value == "" {
		return "", fmt.Errorf("%s: missing; give it as %s or %s_file", key, key, key)
	}
	return value, nil
}
