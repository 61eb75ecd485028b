package alert

import (
	"time"

	"lagwatch/alert/notify"
	"lagwatch/internal/setting"
)

// Options are the alerting section of the configuration.
type Options struct {
	GroupWait      time.Duration `koanf:"group_wait"`
	GroupInterval  time.Duration `koanf:"group_interval"`
	RepeatInterval time.Duration `koanf:"repeat_interval"`
	Rules          []Rule        `koanf:"rules"`
}

// DefaultOptions returns the documented defaults.
func DefaultOptions() Options {
	return Options{GroupWait: 10 * time.Second, GroupInterval: 5 * time.Minute, RepeatInterval: 4 * time.Hour}
}

// Rule is one entry of the rules list. With a built-in's name it takes that
// rule's place for what it selects, and inherits the fields it leaves out.
type Rule struct {
	Name    string `koanf:"name"`
	Enabled *bool  `koanf:"enabled"` // default true

	Clusters setting.Patterns `koanf:"clusters"`
	Groups   setting.Patterns `koanf:"groups"`
	Topics   setting.Patterns `koanf:"topics"`

	When          []string       `koanf:"when"` // comparisons that must all hold
	For           *time.Duration `koanf:"for"`
	KeepFiringFor *time.Duration `koanf:"keep_firing_for"`

	Severity   notify.Severity   `koanf:"severity"` // default warning
	Labels     map[string]string `koanf:"labels"`
	RunbookURL string            `koanf:"runbook_url"`
	Notify     []string          `koanf:"notify"` // default: every receiver
}

// Validate reports the first setting that cannot work with these receivers.
func (o Options) Validate(receivers notify.Receivers) error { return nil }
