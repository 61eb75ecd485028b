package engine

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/internal/setting"
)

func TestAlertmanagerKeepsHearingOfAnAlertAtEveryReplica(t *testing.T) {
	rule := behind("lag > 50")
	rule.Severity = notify.Info
	inWorld(t, []alert.Rule{rule, {Name: "ConsumerStalled", Enabled: new(bool)}}, func(w *world) {
		w.receivers(notify.Receiver{Name: "am", Alertmanager: &notify.Alertmanager{URLs: []setting.Secret{address("up"), address("down")}}})
		w.answer(func(r *http.Request) int { return map[string]int{"up": 200, "down": 503}[r.URL.Host] })
		billing := w.healthy("billing")
		fired := w.poll(w.produce).Time
		w.silence(15*time.Minute, "topic=orders")
		w.run(10 * time.Minute)
		w.crash()
		w.run(10 * time.Minute)
		if queued := w.Receivers()[0].Queued; queued != 1 {
			t.Errorf("%d messages wait for the replica that is down, want only the firing", queued)
		}
		resolved := w.poll(func() { billing.CatchUp(w.orders) }).Time
		w.answer(nil)
		w.run(20 * time.Minute)

		endsAt := func(p post) time.Time {
			var alerts []heardAlert
			if must(t, json.Unmarshal(p.body, &alerts)); len(alerts) != 1 || !alerts[0].StartsAt.Equal(fired) {
				t.Fatalf("got %s", p.body)
			}
			return alerts[0].EndsAt
		}
		previous := fired
		for _, p := range w.accepted("up") {
			want := p.at.Add(4 * time.Minute)
			if p.at.After(resolved) {
				want = resolved
			}
			if p.at.Sub(previous) > time.Minute || !endsAt(p).Equal(want) && !p.at.Equal(resolved) {
				t.Errorf("at %v, %v after the last, it ends at %v", p.at, p.at.Sub(previous), endsAt(p))
			}
			previous = p.at
		}
		if after := previous.Sub(resolved); after < 4*time.Minute || after > 5*time.Minute {
			t.Errorf("the resolve was repeated for %v", after)
		}
		if late := w.accepted("down"); !endsAt(late[len(late)-1]).Equal(resolved) {
			t.Error("the replica that was down did not end up with the resolve")
		}
	})
}

func TestPagerDutyResolvesAnIncidentWithItsLastAlert(t *testing.T) {
	rule := behind("lag > 50")
	rule.Severity = notify.Critical
	inWorld(t, []alert.Rule{rule}, func(w *world) {
		w.config.GroupInterval = 0
		w.receivers(notify.Receiver{Name: "pager", PagerDuty: &notify.PagerDuty{URL: address("pager"), RoutingKey: setting.InlineSecret("key")}})
		a, b, late := w.healthy("a"), w.healthy("b"), w.healthy("late")
		w.run(time.Minute, w.produce, func() { late.CatchUp(w.orders) })
		w.run(time.Minute, w.produce)
		w.run(time.Minute, func() { a.CatchUp(w.orders) })
		w.crash()
		w.run(time.Minute, func() { late.CatchUp(w.orders) })
		w.run(time.Minute, func() { b.CatchUp(w.orders) })

		var actions, keys []string
		for _, p := range w.accepted("pager") {
			var event map[string]any
			must(t, json.Unmarshal(p.body, &event))
			actions, keys = append(actions, event["event_action"].(string)), append(keys, event["dedup_key"].(string))
		}
		if !slices.Equal(actions, []string{"trigger", "trigger", "resolve", "resolve"}) || keys[0] == keys[1] || keys[2] != keys[1] || keys[3] != keys[0] {
			t.Errorf("got %q with %q", actions, keys)
		}
	})
}
