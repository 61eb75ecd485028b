package check

import (
	"context"
	"slices"
	"strings"
	"sync"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/app/config"
	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// Configuration sums up a configuration, which was validated as it was loaded.
func Configuration(c *config.Config) Section {
	s := Section{title: "Configuration"}
	rules, teams := len(c.Alerting.Rules), 0
	for _, t := range c.Teams {
		if rules += len(t.Rules); t.Fault == "" {
			teams++
		}
	}
	counts := []string{text.Plural(len(c.Clusters), "cluster"), text.Plural(len(c.AllReceivers()), "receiver"), text.Plural(rules, "rule")}
	if len(c.Teams) > 0 {
		counts = slices.Insert(counts, 1, text.Plural(teams, "team"))
	}
	s.addf(markOK, "valid: %s of your own", strings.Join(counts, ", "))
	if c.FileIsEmpty {
		s.addf(markWarn, "the configuration file is empty, so every setting has its default")
	}
	s.addIdleSwitches("alerting.", c.Alerting.Rules, nil)
	s.addUnheardWarnings("", c.Receivers)
	s.addTeams(c)
	for _, entry := range delayEntries(c) {
		s.addShortDelay(entry.String()+".", entry.MaxDelay, c.Collector.PollInterval)
	}
	return s
}

// Overrides warns in each cluster's section of the rules that lose its groups to an earlier rule.
func Overrides(c *config.Config, clusters []Section) {
	for i := range clusters {
		var subjects []health.Subject
		for _, group := range clusters[i].groups {
			subjects = append(subjects, health.Subject{Group: group})
		}
		for _, shadow := range alert.Shadows(c.Alerting.Rules, c.Clusters[i].Name, slices.Values(subjects)) {
			clusters[i].addf(markWarn, "%s", shadow)
		}
	}
}

// Receivers sends each receiver a test message.
func Receivers(ctx context.Context, receivers notify.Receivers) Section {
	s := Section{title: "Receivers"}
	if len(receivers) == 0 {
		s.addf(markFail, "there is none to notify; pass --slack-url or --webhook-url, or list receivers in the configuration")
	}
	failures := inParallel(receivers, func(r notify.Receiver) error { return notify.SendTest(ctx, r) })
	for i, r := range receivers {
		if failures[i] != nil {
			s.addf(markFail, "%s: %v", r.Name, failures[i])
		} else {
			s.addf(markOK, "%s took a test message", r.Name)
		}
	}
	return s
}

// inParallel keeps one silent server from delaying the rest. Results are in the order of the items.
func inParallel[Item, Result any](items []Item, do func(Item) Result) []Result {
	results := make([]Result, len(items))
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { results[i] = do(item) })
	}
	running.Wait()
	return results
}
