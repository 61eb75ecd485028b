package alert

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"lagwatch/alert/notify"
)

// Config is all that a reload can change.
type Config struct {
	Options
	Receivers notify.Receivers
	// Clusters names those that are polled. The alerts of any other are resolved.
	Clusters []string
	// ExternalURL is where people reach the page. Without it messages have no link.
	ExternalURL string
}

// Configure applies a reload. On an error nothing changes. An alert keeps its
// state as long as a rule would raise it with the same labels.
func (e *Engine) Configure(config Config) error {
	if err := config.Receivers.Validate(); err != nil {
		return fmt.Errorf("receivers%w", err)
	}
	if err := config.Validate(config.Receivers); err != nil {
		return fmt.Errorf("alerting.%w", err)
	}
	rules, err := compile(config.Options)
	if err != nil {
		return err
	}
	config.ExternalURL = strings.TrimRight(config.ExternalURL, "/")

	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.outbox.Configure(config.Receivers); err != nil {
		return err
	}
	e.config, e.rules = config, rules
	// No error, since one set of rules may serve deployments with different clusters.
	for _, r := range config.Rules {
		if len(r.Clusters) > 0 && !slices.ContainsFunc(config.Clusters, r.Clusters.Match) {
			e.log.Warn().Str("rule", r.Name).Strs("clusters", config.Clusters).Msg("this rule matches none of the clusters, so it cannot fire")
		}
	}
	for _, name := range config.Clusters {
		e.cluster(name)
	}
	for name, c := range e.clusters {
		if !slices.Contains(config.Clusters, name) {
			c.report = nil
		}
	}
	mirrors := map[string]mirror{}
	for _, to := range config.Receivers {
		if to.Alertmanager != nil {
			if mirrors[to.Name] = e.mirrors[to.Name]; mirrors[to.Name] == nil {
				mirrors[to.Name] = mirror{}
			}
		}
	}
	e.mirrors = mirrors

	now := time.Now()
	e.noteLosses()
	for a := range e.all() {
		e.reviewNotices(a)
		if a.state() != Resolved {
			e.rebind(a, now)
		}
	}
	e.dueAt, e.refreshAt = now, now
	e.count()
	e.nudge()
	return nil
}

// reviewNotices forgets receivers that are gone. One that refused a message is
// told again, since this may be the reload that mends it.
func (e *Engine) reviewNotices(a *instance) {
	before := len(a.Notices)
	a.Notices = slices.DeleteFunc(a.Notices, func(n notice) bool {
		return !slices.ContainsFunc(e.config.Receivers, func(to notify.Receiver) bool { return to.Name == n.Receiver })
	})
	for i := range a.Notices {
		a.Notices[i].again = a.Notices[i].Failure != ""
	}
	if len(a.Notices) != before {
		e.touch(a)
	}
}

// rebind hands an alert to the rule that now stands for it, or ends it.
func (e *Engine) rebind(a *instance, now time.Time) {
	a.rule = nil
	if !slices.Contains(e.config.Clusters, a.Cluster) {
		e.end(a, now, "The cluster was removed from the configuration.", false)
		return
	}
	reason := "Its rule was removed or turned off."
	for _, r := range e.rules {
		if r.name != a.Name || !r.selects(a.Cluster, a.subject()) {
			continue
		}
		reason = "Its rule now has another severity or other labels. If the condition holds, it fires under those."
		// Of two that would do, the one that it was raised by is better.
		if r.raises(&a.Identity) && (a.Dormant || !r.onlyDormant) && (a.rule == nil || r.when == a.When) {
			a.rule = r
		}
	}
	switch {
	case a.rule == nil:
		e.end(a, now, reason, false)
	case a.rule.when == a.When:
	case a.state() == Pending:
		e.discard(a) // how long the old condition held says nothing of the new one
	default:
		a.When, a.verdict = a.rule.when, unknown
		e.touch(a)
	}
}
