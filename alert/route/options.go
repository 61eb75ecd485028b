package route

import (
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

// Compile returns the rules to run, or the first setting that cannot work with these receivers.
func (o Options) Compile(receivers notify.Receivers) (alert.Rules, error) {
	switch {
	case o.GroupWait < 0:
		return nil, errors.New("group_wait: it cannot be negative; write a duration such as 10s")
	case o.GroupInterval < 0:
		return nil, errors.New("group_interval: it cannot be negative; write a duration such as 5m")
	case o.RepeatInterval <= 0:
		return nil, errors.New("repeat_interval: write a positive duration such as 4h, or 1y for next to never")
	}
	rules, err := alert.Compile(o.Rules, o.GroupInterval)
	for i := 0; err == nil && i < len(o.Rules); i++ {
		if err = checkNotify(&o.Rules[i], receivers); err != nil {
			err = fmt.Errorf("rules[%d].notify: %w", i, err)
		}
	}
	return rules, err
}

// Validate reports the first setting that cannot work with these receivers.
func (o Options) Validate(receivers notify.Receivers) error {
	_, err := o.Compile(receivers)
	return err
}

// checkNotify looks only at receivers that a rule names, since its author plainly expects those to hear.
func checkNotify(r *alert.Rule, receivers notify.Receivers) error {
	for _, name := range r.Notify {
		i := slices.IndexFunc(receivers, func(to notify.Receiver) bool { return to.Name == name })
		if i < 0 {
			return fmt.Errorf("there is no receiver %q; add it under receivers, or choose from [%s]", name, strings.Join(receivers.Names(), ", "))
		}
		if least, severity := receivers[i].Threshold(), r.FullSeverity(); r.IsEnabled() && severity < least {
			return fmt.Errorf("%s takes nothing below %s, and this rule is %s; raise its severity or lower that receiver's min_severity", name, least, severity)
		}
	}
	return nil
}
