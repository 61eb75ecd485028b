package engine

import (
	"errors"
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/collector/logs"
	"lagwatch/internal/setting"
)

func perTopic(name, topics, when string) []alert.Rule {
	return []alert.Rule{{Name: name, Per: "topic", Topics: setting.MustPatterns(topics), When: []string{when}}}
}

func TestASilentProducerAlertsWithNoGroupAndResolvesAtItsNextRecord(t *testing.T) {
	inWorld(t, perTopic("Silent", "orders", "idle > 15m"), func(w *world) {
		w.Topic("other", 1).Produce(0, 1)
		w.run(20*time.Minute, w.produce)
		w.run(15 * time.Minute)
		w.expect()
		w.run(time.Minute)
		w.expect("warning Silent +")
		heard := w.last()
		if _, has := heard.Labels["consumergroup"]; has || heard.GeneratorURL != "http://lagwatch/topic?cluster=default&name=orders" {
			t.Errorf("heard %+v", heard)
		}
		w.contains(heard.Annotations["summary"], "topic `orders`: No record has arrived for 15m", "(the rule: idle > 15m).")
		w.run(7*time.Minute, w.produce)
		w.expect("warning Silent +", "warning Silent -")
		w.contains(w.last().Annotations["summary"], "Records are arriving.")
	})
}

func TestASilentTopicsAlertOutlastsAnOutageAndARestartOnAnEmptiedLog(t *testing.T) {
	inWorld(t, perTopic("Silent", "orders", "idle > 15m"), func(w *world) {
		w.orders.ProduceAt(0, 10, w.Now.Add(-time.Hour))
		w.run(time.Minute)
		w.expect("warning Silent +")
		w.orders.DeleteBefore(0, 10)
		w.crash()
		w.Down = errors.New("down")
		w.run(time.Minute)
		w.Down = nil
		w.run(30 * time.Minute)
		w.expect("warning Silent +")
		delete(w.Topics, "orders")
		w.run(2 * time.Minute)
		w.contains(w.last().Annotations["summary"], "The topic was deleted")
	})
}

func TestDeadLettersAlertFromTheRecordThatCreatesTheTopicUntilTheyStop(t *testing.T) {
	inWorld(t, perTopic("Dead", `.*\.dlq`, "produce_rate > 0"), func(w *world) {
		w.Topic("old.dlq", 1).ProduceAt(0, 5, w.Now.Add(-time.Hour))
		w.run(10*time.Minute, w.produce)
		w.expect()
		dead := w.Topic("orders.dlq", 2)
		dead.Produce(1, 1)
		w.run(time.Minute)
		w.expect("warning Dead +")
		w.crash()
		w.run(10 * time.Minute)
		w.expect("warning Dead +", "warning Dead -")
		dead.Produce(0, 1_000_000)
		w.run(11 * time.Minute)
		w.expect("warning Dead +", "warning Dead -", "warning Dead +", "warning Dead -")
	})
}

func TestATopicThatNoGroupConsumes(t *testing.T) {
	inWorld(t, perTopic("Unread", "orders", "groups == 0"), func(w *world) {
		w.healthy("billing")
		w.Group("billing").Unlisted = true
		w.run(2 * time.Minute)
		w.expect()
		delete(w.Groups, "billing")
		w.run(2 * time.Minute)
		w.expect("warning Unread +")
	})
}

func TestAShardSaysThatItCannotCountATopicsGroups(t *testing.T) {
	inWorld(t, perTopic("Unread", "orders", "groups == 0"), func(w *world) {
		w.Options.Shard = logs.Shard{Count: 2}
		if !w.Options.Shard.Owns("orders") {
			w.Options.Shard.Index = 1
		}
		w.run(5 * time.Minute)
		w.expect()
		w.contains(w.logs.String(), "this rule never fires")
	})
}

func TestATopicIsNotTheGroupWithAnEmptyName(t *testing.T) {
	inWorld(t, append(perTopic("Behind", "orders", "produce_rate > 0"), behind("lag > 0")), func(w *world) {
		w.healthy("")
		w.run(time.Minute, w.produce)
		w.crash()
		w.poll()
		if alerts := w.Alerts(); len(alerts) != 2 || alerts[0].PerTopic == alerts[1].PerTopic {
			t.Errorf("the alerts are %+v", alerts)
		}
	})
}

func TestATopicsAlertCanBeSilencedAndEndsWithItsRule(t *testing.T) {
	inWorld(t, perTopic("Silent", "orders", "idle > 1m"), func(w *world) {
		w.poll()
		_, err := w.AddSilence(route.Silence{Matchers: []route.Matcher{{Name: "topic", Op: "=", Value: "orders"}}, EndsAt: w.Now.Add(time.Hour)})
		must(t, err)
		w.run(5 * time.Minute)
		w.expectAlerts("firing warning Silent")
		w.config.Rules = perTopic("Silent", "other", "idle > 1m")
		w.reload()
		w.poll()
		w.expectAlerts()
		w.expect()
	})
}

func TestChatNamesTheTopicAndItsCommand(t *testing.T) {
	inWorld(t, perTopic("Dead", "orders", "produce_rate > 0"), func(w *world) {
		w.receivers(notify.Receiver{Name: "chat", Slack: &notify.Slack{URL: address("chat")}})
		w.run(time.Minute, w.produce)
		w.contains(string(w.accepted("chat")[0].body), "topic `orders`", "Records are arriving, at 6.7/s", "lagwatch topics --topic orders")
	})
}

func TestABadRulePerTopicIsRefusedWithItsFix(t *testing.T) {
	for want, rule := range map[string]alert.Rule{
		"per: write group or topic":         {Name: "Mine", Per: "partition", When: []string{"lag > 1"}},
		"add per: topic":                    behind("idle > 1m"),
		"are produce_rate, idle and groups": perTopic("Mine", "a", "lag > 1")[0],
		"such as 90s":                       perTopic("Mine", "a", "idle > 90")[0],
		"DataLost is a built-in rule":       perTopic("DataLost", "a", "idle > 1m")[0],
		"select with topics":                {Name: "Mine", Per: "topic", Groups: setting.MustPatterns("a"), When: []string{"idle > 1m"}},
	} {
		if _, err := alert.Compile([]alert.Rule{rule}, nil, 0, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
