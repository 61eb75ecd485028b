package verdicts

import (
	"crypto/sha256"
	"fmt"
	"testing"
	"time"

	"lagwatch/collector/lagtest"
)

// twoListeners starts billing with one member on orders and one on refunds. Hang stops the second.
func (w *world) twoListeners(retention time.Duration) (orders, refunds *lagtest.Topic, billing *lagtest.Group, hang func()) {
	orders, refunds = w.Topic("orders", 1), w.Topic("refunds", 1)
	billing = w.Group("billing")
	billing.Members = members(2)
	billing.Join(orders, refunds)
	w.retain(refunds, retention)
	w.traffic(orders, 600)
	w.traffic(refunds, 60)
	w.keepUp(billing, orders)
	hang = w.keepUp(billing, refunds)
	w.run(5 * time.Minute)
	return orders, refunds, billing, hang
}

func TestEvictedListenerIsToldAndSoIsItsLoss(t *testing.T) {
	forEach(t, map[string]time.Duration{
		"evicted after five minutes": 5 * time.Minute, "evicted after a minute": time.Minute, "evicted once its stall fires": 20 * time.Minute,
	}, func(w *world, eviction time.Duration) {
		const retention = 2 * time.Hour
		orders, _, billing, hang := w.twoListeners(retention)
		hang()
		w.run(eviction)
		billing.Members = members(1)
		billing.Join(orders)
		w.await(anyAlert, max(0, allowance-eviction))
		w.run(5 * time.Minute)
		w.expectStatus("billing", "refunds", "stopped")

		lost := w.await("DataLost", retention)
		w.expectSeverity(lost, "critical")
		w.expectText(lost.Labels["topic"], "refunds")
		w.expectNoResolve()
		w.expectOnly("billing", "orders", "ok")
		if w.verdict("billing", "refunds").lostTotal == 0 {
			w.fatalf("no loss is recorded")
		}
	})
}

func TestGroupThatMovesToAnotherTopicIsQuiet(t *testing.T) {
	forEach(t, map[string]time.Duration{"at once": 0, "in a deploy of two minutes": 2 * time.Minute}, func(w *world, gap time.Duration) {
		next := w.Topic("orders-v2", 1)
		w.traffic(next, 600)
		orders, billing, hang := w.healthy(1)
		w.retain(orders, time.Hour)

		hang()
		billing.Leave()
		w.run(gap)
		w.keepUp(billing.Join(next), next)
		w.run(2 * time.Hour)
		w.expectQuiet()
		w.expectStatus("billing", "orders", "abandoned")
		w.expectLost("billing", "orders", 0)
	})
}

func TestTopicLeftCaughtUpGetsOneWarning(t *testing.T) {
	inWorld(t, func(w *world) {
		w.pollEvery(time.Minute)
		orders, _, billing, hang := w.twoListeners(2 * time.Hour)
		hang()
		billing.Members = members(1)
		billing.Join(orders)
		w.run(2*repeatInterval + time.Hour)
		w.expectTold("TopicAbandoned")
		w.expectSeverity(w.told()[0], "warning")
	})
}

func TestRecordsThatReachALeftTopicWhileWeAreDownAreTold(t *testing.T) {
	inWorld(t, func(w *world) {
		orders, refunds := w.Topic("orders", 1), w.Topic("refunds", 1)
		billing := w.Group("billing").Join(orders, refunds).CatchUp(orders).CatchUp(refunds)
		w.run(2 * time.Hour)
		billing.Join(orders)
		w.run(30 * time.Minute)
		w.expectQuiet()

		refunds.Produce(0, 1000)
		w.restart()
		w.await("TopicAbandoned", 10*time.Minute)
	})
}

func hexToken(n int) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, n)))[:32] }

func uuid(n int) string {
	h := hexToken(n)
	return fmt.Sprintf("%s-%s-4%s-a%s-%s", h[:8], h[8:12], h[13:16], h[17:20], h[20:])
}

// podSuffix is what Kubernetes adds to the name of a Deployment's pod.
func podSuffix(n int) string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	sum := sha256.Sum256(fmt.Append(nil, n))
	for i, b := range sum {
		sum[i] = alphabet[int(b)%len(alphabet)]
	}
	return fmt.Sprintf("%s-%s", sum[:10], sum[10:15])
}

// pod starts a group that keeps up with the topic.
func (w *world) pod(name string, topic *lagtest.Topic) (kill func()) {
	group := w.Group(name).Join(topic)
	stop := w.keepUp(group, topic)
	return func() {
		stop()
		group.Leave()
	}
}

func TestGroupsLeftBehindByDeploysAreQuiet(t *testing.T) {
	type variant struct {
		token        func(int) string
		overlap, gap time.Duration // between the old pod and the new
	}
	forEach(t, map[string]variant{
		"a UUID":                       {uuid, 0, 0},
		"a hex string, new pod first":  {hexToken, 2 * time.Minute, 0},
		"a pod's suffix, new pod last": {podSuffix, 0, 2 * time.Minute},
	}, func(w *world, v variant) {
		const pods = 3
		w.pollEvery(time.Minute)
		prices := w.Topic("prices", 1)
		w.retain(prices, 2*time.Hour)
		w.traffic(prices, 600)
		var kill [pods]func()
		for i := range pods {
			kill[i] = w.pod("cache-"+v.token(i), prices)
		}
		for deploy := 1; deploy <= 3; deploy++ {
			w.run(time.Hour)
			for i, killOld := range kill {
				if v.gap > 0 {
					killOld()
					w.run(v.gap)
				}
				kill[i] = w.pod("cache-"+v.token(deploy*pods+i), prices)
				w.run(v.overlap)
				killOld()
			}
		}
		w.restart()
		w.run(3 * time.Hour)
		w.expectQuiet()
	})
}

func TestGroupThatStopsBesideItsNextVersionIsTold(t *testing.T) {
	forEach(t, map[string][2]string{
		"a version": {"payments-v1", "payments-v2"}, "an ordinal": {"payments-0", "payments-1"},
	}, func(w *world, names [2]string) {
		orders := w.Topic("orders", 1)
		w.traffic(orders, 600)
		kill := w.pod(names[0], orders)
		w.run(30 * time.Minute)
		w.pod(names[1], orders)
		kill()
		w.expectText(w.await("ConsumerStopped", allowance).Labels["consumergroup"], names[0])
	})
}

func TestTenantThatDiesBesideLongLivedTenantsIsTold(t *testing.T) {
	forEach(t, map[string]time.Duration{
		"hours after our start": 3 * time.Hour, "a minute after our start": time.Minute,
	}, func(w *world, uptime time.Duration) {
		orders := w.Topic("orders", 1)
		w.traffic(orders, 600)
		for tenant := range 3 {
			w.pod("billing-"+uuid(tenant), orders)
		}
		name := "billing-" + uuid(3)
		kill := w.pod(name, orders)
		w.run(uptime)
		kill()
		w.expectText(w.await("ConsumerStopped", allowance).Labels["consumergroup"], name)
	})
}
