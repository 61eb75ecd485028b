package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"lagwatch/alert/engine"
	"lagwatch/app/view"
	"lagwatch/app/web"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// daemonWith serves the real API on some reports. The cluster named "new" has not been polled.
func daemonWith(reports ...*health.Report) Daemon {
	site := web.NewSite(web.Sources{Metrics: http.NotFoundHandler(), Alerts: new(engine.Engine)}) // It is asked only whether a rule names a team.
	var clusters []web.Cluster
	for _, report := range reports {
		clusters = append(clusters, web.Cluster{Name: report.Cluster})
	}
	site.Configure(web.Options{}, clusters, 100*365*24*time.Hour/4) // so that the script's dates are not stale
	for _, report := range reports {
		if report.Cluster != "new" {
			site.Publish(report)
		}
	}
	return Daemon{Get: func(ctx context.Context, path string, answer any) error {
		response := httptest.NewRecorder()
		site.ServeHTTP(response, httptest.NewRequestWithContext(ctx, http.MethodGet, path, nil))
		if response.Code != http.StatusOK {
			return errors.New(response.Body.String())
		}
		return json.Unmarshal(response.Body.Bytes(), answer)
	}}
}

func TestDescribePrintsTheSameFromADaemonAsFromKafka(t *testing.T) {
	unread := shop()
	unread.Topics["orders"].Partitions[1].Unread = true
	for name, report := range map[string]*health.Report{"a loss": shop().PollNow(), "a dash": unread.PollNow(), "many pages": behind(45, 5)[0]} {
		for _, format := range []Format{Table, JSON, CSV} {
			t.Run(name+" as "+string(format), func(t *testing.T) {
				want, _ := describe(t, Console{}, report, format)
				got, _ := capture(t, Console{}, func(c Console) error { return c.Describe(t.Context(), daemonWith(report), format) })
				equalText(t, got, want)
			})
		}
	}
}

func TestExplainGivesTheDaemonsCause(t *testing.T) {
	scripted := lagtest.New()
	orders, refunds := scripted.Topic("orders", 3), scripted.Topic("refunds", 1)
	billing := scripted.Group("billing").Join(orders, refunds).CatchUp(orders).CatchUp(refunds)
	scripted.Group("audit").CatchUp(refunds)
	daemon := daemonWith(scripted.Run(14*time.Minute, func() {
		for p := range 3 {
			orders.Produce(p, 10)
		}
		billing.CatchUp(orders).Commit(orders, 1, 7)
	}))
	daemon.Groups, daemon.Topics = []string{"billing", "billing"}, []string{"orders"}
	stdout, _ := capture(t, Console{}, func(c Console) error { return c.Explain(t.Context(), daemon, true) })
	top, rest, _ := strings.Cut(stdout, "\n  auto.offset.reset")
	equalText(t, strings.ReplaceAll(top, "`", "'"), `
Group billing on cluster default: stalled
  Kafka lists it as Stable, with 1 member (classic protocol).

Topic orders: stalled
  The group has members, but the commit has not moved on 1 partition for at least 13m45s, where the
  oldest record has waited 13m45s.

  Cause: stuck_partition. Partition 1 has been stuck at or after offset 7 since 09:00 UTC. Its
  owner, 'consumer-1' on '10.0.0.7', keeps up elsewhere.
  Next: Read the log of 'consumer-1' on '10.0.0.7', for a record that keeps failing.

    # See the records from there (needs Read, beyond lagwatch's own rights)
    kafka-console-consumer.sh --bootstrap-server kafka-0:9092 --topic orders --partition 1 --offset 7 --max-messages 20 --timeout-ms 10000 --isolation-level read_committed --property print.offset=true

  Data may wait 10m, which is stall_window.

    LAG  LOST  READABLE  AGE  HEADROOM  RETENTION-USED
    553     0       553  14m     6d23h            0.1%

    PARTITION  LOG                                START  COMMIT  END  AGE  OWNER
            1  S=C.............................E      0       7  560  14m  consumer-1 on 10.0.0.7
    S start, C commit, E end   = before the commit   . unread
`)
	says(t, rest, "--to-earliest 1680 1127 0 0", "--bootstrap-server kafka-0:9092 --group billing --topic orders --reset-offsets", "add --command-config")
}

func TestWhatADaemonLacksIsAnError(t *testing.T) {
	down, unpolled, sharded := shop(), shop(), shop()
	down.Name, down.Down, unpolled.Name = "down", errors.New("no broker answers"), "new"
	sharded.Options.Shard.Count = 2
	for want, test := range map[string]struct {
		scripted       []*lagtest.Cluster
		groups, topics []string
		prints         bool
	}{
		"group biling is not among those that the daemon watches (did you mean billing?)": {scripted: []*lagtest.Cluster{shop()}, groups: []string{"biling"}},
		"topic order is not among those that the daemon watches (did you mean orders?)":   {scripted: []*lagtest.Cluster{shop()}, topics: []string{"order", "orders"}, prints: true},
		"watches as shard 0/2": {scripted: []*lagtest.Cluster{sharded}, groups: []string{"zebra"}},
		"the daemon cannot read cluster down: no broker answers": {scripted: []*lagtest.Cluster{down, shop()}, prints: true},
		"the daemon has not polled cluster new yet":              {scripted: []*lagtest.Cluster{unpolled}},
	} {
		var reports []*health.Report
		for _, scripted := range test.scripted {
			reports = append(reports, scripted.PollNow())
		}
		daemon := daemonWith(reports...)
		daemon.Groups, daemon.Topics = test.groups, test.topics
		var stdout, stderr output
		err := Console{Out: &stdout, Err: &stderr}.Describe(t.Context(), daemon, JSON)
		if err == nil || !strings.Contains(err.Error(), want) || (stdout.String() != "") != test.prints {
			t.Errorf("want %q, got %v after:\n%s", want, err, &stdout)
		}
	}
}

func TestAuditAndTopicsAskADaemon(t *testing.T) {
	c := lagtest.New()
	orders := c.Topic("orders", 2)
	orders.Retention.Time = logs.Some(2 * time.Hour)
	c.Group("billing").Join(orders).CatchUp(orders)
	c.Group("idle").CatchUp(orders)
	c.Run(time.Minute, func() { orders.Produce(0, 10); c.Groups["billing"].CatchUp(orders) })
	daemon := daemonWith(c.Run(5 * time.Minute))

	stdout, _ := capture(t, Console{}, func(c Console) error { return c.Topics(t.Context(), daemon) })
	if want := "Groups: billing (lag 0, last commit 5m ago), idle (lag 40, oldest 6m, no commit in 5m45s of watching)\n"; !strings.Contains(stdout, want) {
		t.Errorf("%q is not in:\n%s", want, stdout)
	}
	stdout, _ = capture(t, Console{}, func(c Console) error {
		if err := c.Audit(t.Context(), daemon, view.Scenario{Outage: 119 * time.Minute, Load: 1.5}, Table); !errors.Is(err, ErrAuditFailed) {
			return fmt.Errorf("the audit ended with %w", err)
		}
		return nil
	})
	if want := "1 of 2 subscriptions could lose data in an outage of 1h59m at 1.5 times today's input."; !strings.HasPrefix(stdout, want) {
		t.Errorf("%q does not begin:\n%s", want, stdout)
	}
}
