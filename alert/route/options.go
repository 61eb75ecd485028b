package route

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
)

// Options are the alerting section of the configuration.
type Options struct {
	GroupWait      time.Duration `koanf:"group_wait"`
	GroupInterval  time.Duration `koanf:"group_interval"`
	RepeatInterval time.Duration `koanf:"repeat_interval"`
	Rules          []alert.Rule  `koanf:"rules"`
}

// DefaultOptions returns the documented defaults.
func DefaultOptions() Options {
	return Options{GroupWait: 10 * time.Second, GroupInterval: 5 * time.Minute, RepeatInterval: 4 * time.Hour}
}

// Compile returns the rules to run, or the first setting that cannot work with
// these top-level receivers. The teams must be valid.
func (o Options) Compile(receivers notify.Receivers, teams Teams) (*alert.RuleSet, error) {
	switch {
	case o.GroupWait < 0:
		return nil, errors.New("group_wait: it cannot be negative; write a duration such as 10s")
	case o.GroupInterval < 0:
		return nil, errors.New("group_interval: it cannot be negative; write a duration such as 5m")
	case o.RepeatInterval <= 0:
		return nil, errors.New("repeat_interval: write a positive duration such as 4h, or 1y for next to never")
	}
	rules, err := alert.Compile(o.Rules, teams.alerting(), o.GroupWait, o.GroupInterval)
	return rules, cmp.Or(err, checkNotify(o.Rules, receivers))
}

// Validate reports the first setting that cannot work with these receivers.
func (o Options) Validate(receivers notify.Receivers) error {
	_, err := o.Compile(receivers, nil)
	return err
}

// checkNotify looks only at receivers that a rule names, since its author plainly expects those to hear.
func checkNotify(rules []alert.Rule, receivers notify.Receivers) error {
	for i := range rules {
		r := &rules[i]
		for _, name := range r.Notify {
			to, err := findReceiver(name, receivers)
			if err != nil {
				return fmt.Errorf("rules[%d].notify: %w", i, err)
			}
			if least, severity := to.Threshold(), r.FullSeverity(); r.IsEnabled() && severity < least {
				return fmt.Errorf("rules[%d].notify: %s takes nothing below %s, and this rule is %s; raise its severity or lower that receiver's min_severity", i, name, least, severity)
			}
		}
	}
	return nil
}

func findReceiver(name string, receivers notify.Receivers) (*notify.Receiver, error) {
	i := slices.IndexFunc(receivers, func(to notify.Receiver) bool { return to.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("there is no receiver %q; add it under receivers, or choose from [%s]", name, strings.Join(receivers.Names(), ", "))
	}
	return &receivers[i], nil
}
