package engine

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/internal/setting"
)

func slack(name string) notify.Receiver {
	return notify.Receiver{Name: name, Slack: &notify.Slack{URL: address(name)}}
}

func pagerDuty(name string) notify.Receiver {
	return notify.Receiver{Name: name, PagerDuty: &notify.PagerDuty{URL: address(name), RoutingKey: setting.InlineSecret("key")}}
}

// revoke makes one receiver answer 404 to everything.
func (w *world) revoke(receiver string) {
	w.answer(func(r *http.Request) int {
		if r.URL.Host == receiver {
			return http.StatusNotFound
		}
		return http.StatusOK
	})
}

func TestTheOthersAreToldOnceOfAReceiverThatKeepsFailing(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		w.receivers(webhook("ops"), slack("chat"), pagerDuty("pager"))
		w.revoke("chat")
		billing := w.healthy("billing")
		w.run(time.Minute, w.produce)
		billing.CatchUp(w.orders)
		w.run(4 * time.Minute)
		w.expect("warning Behind +billing")
		w.run(2 * time.Minute)
		w.expect("warning Behind +billing", "warning Behind -billing", "warning ReceiverFailing +")
		if got := w.last(); got.Labels["receiver"] != "chat" || !strings.HasPrefix(got.Annotations["summary"], "receiver `chat`: `No message gets through: HTTP 404") {
			t.Errorf("got %+v", got)
		}

		w.crash()
		w.reload()
		w.wait(w.config.RepeatInterval)
		w.poll()
		w.expectAlerts("firing warning ReceiverFailing")
		w.answer(nil)
		w.run(2 * time.Minute)
		w.expect("warning Behind +billing", "warning Behind -billing", "warning ReceiverFailing +", "warning ReceiverFailing -")
		if chat := w.accepted("chat"); len(chat) != 1 || !strings.Contains(string(chat[0].body), "1 alert began and ended") || len(w.accepted("pager")) > 0 {
			t.Errorf("chat got %d messages, and the pager %d", len(chat), len(w.accepted("pager")))
		}
	})
}

func TestAPagerIsToldOfAFailingReceiverWhenNobodyElseCanBe(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		w.receivers(slack("chat"), pagerDuty("pager"))
		w.revoke("chat")
		w.healthy("billing")
		w.run(7*time.Minute, w.produce)
		w.receivers(pagerDuty("pager"))
		w.run(6 * time.Minute)
		events := w.accepted("pager")
		if len(events) != 2 {
			t.Fatalf("the pager got %d events", len(events))
		}
		w.contains(string(events[0].body), `"trigger"`, "Critical: ReceiverFailing: receiver `chat`", `"source":"lagwatch"`)
		w.contains(string(events[1].body), `"resolve"`)
	})
}

func TestAReceiverThatWasMendedWhileWeWereDownRaisesNothing(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		w.receivers(webhook("ops"), slack("chat"))
		w.revoke("chat")
		w.healthy("billing")
		w.run(time.Minute, w.produce)
		w.stop()
		w.wait(time.Hour)
		w.answer(func(*http.Request) int { time.Sleep(time.Second); return http.StatusOK })
		w.start()
		w.run(time.Minute)
		if strings.Contains(w.logs.String(), "ReceiverFailing") {
			t.Errorf("the log is %s", &w.logs)
		}
	})
}

func TestTheAlertOnAFailingReceiverCanBeOverridden(t *testing.T) {
	override := alert.Rule{Name: "ReceiverFailing", For: new(time.Minute), Severity: notify.Critical, Labels: map[string]string{"team": "sre"}}
	inWorld(t, []alert.Rule{behind("lag > 50"), override}, func(w *world) {
		w.receivers(webhook("ops"), slack("chat"))
		w.revoke("chat")
		w.healthy("billing")
		w.run(2*time.Minute, w.produce)
		w.reload()
		w.expect("warning Behind +billing", "critical ReceiverFailing +")
		w.contains(w.last().Labels["team"], "sre")
		w.config.Rules[1] = alert.Rule{Name: "ReceiverFailing", Enabled: new(bool)}
		w.reload()
		w.poll()
		w.expectAlerts("firing warning Behind billing")
	})
}

func TestTheHeartbeatComesOnlyWhileEveryClusterIsReadAndDeliveryWorks(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		expectBeats := func(when string, want int, each ...func()) {
			t.Helper()
			before := len(w.accepted("heartbeat"))
			for range 4 {
				w.poll(each...)
			}
			if got := len(w.accepted("heartbeat")) - before; got != want {
				t.Errorf("%s, 4 polls gave %d beats, want %d", when, got, want)
			}
		}
		w.healthy("billing")
		w.config.Heartbeat = &notify.HeartbeatOptions{URL: address("heartbeat")}
		w.reload()
		expectBeats("with all well", 4)

		w.Down = errors.New("connection refused")
		expectBeats("with Kafka down", 0)
		w.Down = nil
		w.config.Clusters = []string{w.Name, "hanging"}
		w.reload()
		expectBeats("with a cluster whose polls never end", 0)
		w.config.Clusters = []string{w.Name}
		w.reload()

		w.revoke("ops")
		w.run(time.Minute, w.produce)
		expectBeats("with a receiver failing", 0)
		w.answer(nil)
		w.run(time.Minute)
		expectBeats("with an alert firing and delivered", 4)

		w.config.Heartbeat = nil
		w.reload()
		expectBeats("with none configured", 0)
	})
}

func TestTheLogNamesTheGroupsThatAnEarlierOverrideTakes(t *testing.T) {
	rules := []alert.Rule{
		{Name: "ConsumerStopped", Groups: setting.MustPatterns("team.*"), Enabled: new(bool)},
		{Name: "ConsumerStopped", Groups: setting.MustPatterns("team01-.*"), Severity: notify.Critical},
	}
	inWorld(t, rules, func(w *world) {
		w.healthy("team02-a")
		w.healthy("team01-a")
		w.run(3 * warningInterval)
		if want := "rules[1] (ConsumerStopped) does not apply to team01-a, since rules[0]"; strings.Count(w.logs.String(), want) != 1 {
			t.Errorf("the log is %s", &w.logs)
		}
	})
}

func TestAReceiverThatRejectsEveryMessageIsFailing(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		w.receivers(webhook("ops"), webhook("strict"))
		w.answer(func(r *http.Request) int {
			if r.URL.Host == "strict" {
				return http.StatusUnprocessableEntity
			}
			return http.StatusOK
		})
		w.healthy("billing")
		w.run(time.Minute, w.produce)
		w.run(7 * time.Minute)
		w.expect("warning Behind +billing", "warning ReceiverFailing +")
	})
}
