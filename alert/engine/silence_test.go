package engine

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/route"
)

func (w *world) silence(span time.Duration, matchers ...string) route.Silence {
	w.t.Helper()
	wanted := route.Silence{EndsAt: time.Now().Add(span)}
	for _, text := range matchers {
		parsed, err := route.ParseMatchers(text)
		must(w.t, err)
		wanted.Matchers = append(wanted.Matchers, parsed...)
	}
	added, err := w.AddSilence(wanted)
	must(w.t, err)
	return added
}

func TestASilenceOutlivesARestartAndItsEndReleasesTheAlert(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		w.healthy("billing")
		w.healthy("billing-eu")
		silence := w.silence(8*time.Minute, "consumergroup=~bill.ng", "alertname!=DataLost")
		w.run(time.Minute, w.produce)
		w.crash()
		w.run(time.Minute)
		w.expect("warning Behind +billing-eu")
		w.contains(w.Alerts()[0].SilencedBy, silence.ID)

		w.wait(time.Until(silence.EndsAt))
		w.expect("warning Behind +billing-eu", "warning Behind +billing")
		if left := w.Silences(); len(left) > 0 {
			t.Errorf("%v has not ended", left)
		}
	})
}

func TestASilenceStopsRepeatsButNotTheResolve(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		billing := w.healthy("billing")
		w.run(time.Minute, w.produce)
		w.silence(24*time.Hour, "topic=orders")
		w.wait(9 * time.Hour)
		billing.CatchUp(w.orders)
		w.run(time.Minute)
		w.expect("warning Behind +billing", "warning Behind -billing")
	})
}

func TestASilenceWaitsForItsStartAndCanBeExpired(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		w.healthy("billing")
		later := time.Now().Add(time.Hour)
		_, err := w.AddSilence(route.Silence{Matchers: []route.Matcher{{Name: "topic", Value: "orders"}}, StartsAt: later, EndsAt: later.Add(time.Hour)})
		must(t, err)
		now := w.silence(time.Hour, "consumergroup=billing")
		w.run(time.Minute, w.produce)
		w.expect()
		_, err = w.ExpireSilence(now.ID)
		must(t, err)
		w.wait(0)
		w.expect("warning Behind +billing")
		w.crash()
		if _, err := w.ExpireSilence(now.ID); !errors.Is(err, route.ErrNoSilence) || len(w.Silences()) != 1 {
			t.Errorf("got %v with %v", err, w.Silences())
		}
	})
}

func TestAWellFormedSilenceIsKeptAsWrittenAndSaysHowManyAlertsItMatches(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		for _, group := range []string{"batch-1", "batch-2", "Billing", "twin", "TWIN"} {
			w.healthy(group)
		}
		w.run(time.Minute, w.produce)
		for matcher, want := range map[string]int{
			"severity=warning":        5,
			"kafka_cluster=" + w.Name: 5,
			"consumergroup=~batch-.*": 2,
			"consumergroup=twin":      1,

			// Letter case counts, unless a pattern says otherwise.
			"severity=Warning":        0,
			"Severity=warning":        0,
			"consumergroup=billing":   0,
			"consumergroup=~BATCH-.*": 0,
			"consumergroup=~(?i)twin": 2,

			// Another daemon, or this one after a reload, may have what these name.
			"kafka_cluster=elsewhere":        0,
			"alertname=NotWrittenYet":        0,
			"team=payments":                  0,
			"region=eu":                      0,
			"consumergroup=not-deployed-yet": 0,

			// These are mistakes, and the count shows it.
			"consumergroup=batch-*": 0,
			"topic=refunds":         0,
		} {
			added := w.silence(time.Hour, matcher, "topic=orders")
			if *added.Matches != want || added.Matchers[0].String() != matcher {
				t.Errorf("%s became %s and matches %d, want %d", matcher, added.Matchers[0], *added.Matches, want)
			}
		}
	})
}

func TestASilenceThatCannotWorkIsRefused(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		soon, topic := time.Now().Add(time.Hour), []route.Matcher{{Name: "topic", Op: "=", Value: "orders"}}
		for want, silence := range map[string]route.Silence{
			"give from 1 to 20":       {EndsAt: soon},
			"from 1 to 20":            {EndsAt: soon, Matchers: slices.Repeat(topic, 21)},
			"in the future":           {Matchers: topic},
			"within a year":           {Matchers: topic, EndsAt: soon.AddDate(2, 0, 0)},
			"at most 1000 bytes":      {Matchers: topic, EndsAt: soon, Comment: strings.Repeat("x", 1001)},
			"not an operator":         {EndsAt: soon, Matchers: []route.Matcher{{Name: "topic", Op: "~", Value: "a"}}},
			"regular expression":      {EndsAt: soon, Matchers: []route.Matcher{{Name: "topic", Op: "=~", Value: "("}}},
			"pattern may have":        {EndsAt: soon, Matchers: []route.Matcher{{Name: "topic", Op: "=~", Value: strings.Repeat("x", 1025)}}},
			"value may have":          {EndsAt: soon, Matchers: []route.Matcher{{Name: "topic", Op: "=", Value: strings.Repeat("x", 40_000)}}},
			"to silence everything":   {EndsAt: soon, Matchers: []route.Matcher{{Name: "topic", Op: "=~", Value: ".*"}, {Name: "severity", Op: "!=", Value: "info"}}},
			`"" cannot be a label`:    {EndsAt: soon, Matchers: []route.Matcher{{Value: "billing"}}},
			`"a b" cannot be a label`: {EndsAt: soon, Matchers: []route.Matcher{{Name: "a b", Value: "billing"}}},
			"need its label":          {EndsAt: soon, Matchers: []route.Matcher{{Name: "region", Op: "!=", Value: "eu"}}},
		} {
			if _, err := w.AddSilence(silence); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		w.mu.Lock()
		for range route.MaxSilences {
			_, err := w.router.AddSilences(time.Now(), route.Silence{Matchers: topic, EndsAt: soon})
			must(t, err)
		}
		w.mu.Unlock()
		if _, err := w.AddSilence(route.Silence{Matchers: topic, EndsAt: soon}); err == nil || !strings.Contains(err.Error(), "already 1000") {
			t.Errorf("got %v", err)
		}
	})
}

// AddSilence adds one.
func (e *Engine) AddSilence(wanted route.Silence) (route.Silence, error) {
	added, err := e.AddSilences(wanted)
	if err != nil {
		return route.Silence{}, err
	}
	return added[0], nil
}
