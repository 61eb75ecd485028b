package web

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/internal/setting"
)

const (
	defaultAllowance = "Data may wait 10m, which is stall_window."
	tailInDoubt      = "The last offsets on 1 partition are in doubt"
	readWouldTell    = "With Read on the topic, lagwatch could tell"
)

// expectOnce returns the page at target, which must hold each text exactly once.
func (r rig) expectOnce(target string, texts ...string) string {
	r.Helper()
	page := r.expect(target, 200)
	for _, text := range texts {
		if n := strings.Count(page, text); n != 1 {
			r.Errorf("%s has %q %d times:\n%s", target, text, n, page)
		}
	}
	return page
}

func TestGroupPageSaysWhereEachAllowanceComesFrom(t *testing.T) {
	r, c := newRig(t, nil, "prod"), newCluster("prod", 4*time.Hour)
	orders, refunds, retries := c.Topic("orders", 1), c.Topic("refunds", 1), c.Topic("retries", 1)
	export := c.Group("export").Join(orders, refunds, retries).CatchUp(orders).CatchUp(refunds).CatchUp(retries)
	c.SetDelays(health.Delay{Topics: setting.MustPatterns("retries"), MaxDelay: 45 * time.Minute})
	for range 4 {
		c.Run(time.Hour, func() { orders.Produce(0, 100) })
		export.CatchUp(orders)
	}
	r.poll(c)
	for topic, defaults := range map[string]int{"orders": 0, "refunds": 1, "retries": 0} {
		page := r.expectOnce("/group?name=export&topic="+topic, "that it has usually waited. A crash loop would look the same", "Data may wait 45m, which is the max_delay set for it.")
		if n := strings.Count(page, defaultAllowance); n != defaults {
			t.Errorf("the page of %s gives the default allowance %d times, want %d", topic, n, defaults)
		}
	}
}

func TestGroupPageSaysWhyAGroupIsDormant(t *testing.T) {
	r, _ := shop(t)
	// The group's alert gives the reason too, once the engine has raised it, so this looks at the notice alone.
	notice := matches(`(?s)id="dormancy"(.*?)</p>`, r.expectOnce("/group?name=ancient", "It is dormant, so the built-in rules give it at most a warning."))[0]
	if !strings.Contains(notice, "its unread records were already being deleted at first sight") {
		t.Errorf("the notice gives no reason: %s", notice)
	}
	if page := r.expect("/group?name=checkout", 200); strings.Contains(page, "dormant") {
		t.Errorf("a group that runs is called dormant:\n%s", page)
	}
}

func TestGroupPagePromisesNoWarningForAGroupWithASuccessor(t *testing.T) {
	for reason, seenToRun := range map[string]bool{"taken as replaced": true, "taken as left behind": false} {
		r, c := newRig(t, nil, "prod"), newCluster("prod", time.Hour)
		orders := c.Topic("orders", 1)
		old := c.Group("cache-9f86d081884c").CatchUp(orders)
		if seenToRun {
			old.Join(orders)
			c.Run(30 * time.Minute)
			old.Leave()
		}
		c.Group("cache-a3f5c2d47e10").Join(orders).CatchUp(orders)
		c.Run(30 * time.Minute)
		r.poll(c)
		if page := r.expectOnce("/group?name="+old.Name, reason, "the built-in rules send nothing about it"); strings.Contains(withoutGlossary(page), "at most a warning") {
			t.Errorf("a group that is %s is promised a warning:\n%s", reason, page)
		}
	}
}

func TestGroupPageNamesAReplacementAsText(t *testing.T) {
	const stem = "`<script>\x1b-"
	r, c := newRig(t, nil, "prod"), newCluster("prod", time.Hour)
	orders := c.Topic("orders", 1)
	old := c.Group(stem + "9f86d081884c").Join(orders).CatchUp(orders)
	c.Run(time.Hour - time.Minute)
	old.Leave()
	c.Group(stem + "a3f5c2d47e10").Join(orders).CatchUp(orders)
	c.Run(time.Minute)
	r.poll(c)
	r.expectOnce(scope{}.Group("prod", old.Name).String()[1:],
		`It is taken as replaced: <code class="name">\x60&lt;script&gt;\x1b-a3f5c2d47e10</code>`, "<script")
}

// inDoubt has billing rest five offsets short of the end on partition 0 of each topic, with no Read to tell what they are.
func inDoubt(tb testing.TB, names ...string) (rig, *lagtest.Cluster) {
	r, c := newRig(tb, nil, "prod"), newCluster("prod", 15*time.Minute)
	billing := c.Group("billing")
	var topics []*lagtest.Topic
	for _, name := range names {
		topic := c.Topic(name, 2)
		topic.Produce(0, 100)
		topic.ProduceHidden(0, 5)
		billing.Commit(topic, 0, 100).Commit(topic, 1, 0)
		topics = append(topics, topic)
	}
	billing.Join(topics...)
	c.Run(15 * time.Minute)
	r.poll(c)
	return r, c
}

func TestGroupPageGivesAnUnsureTailOnceWhateverItsStatusSays(t *testing.T) {
	r, c := inDoubt(t, "orders")
	r.expectOnce("/group?name=billing", tailInDoubt, readWouldTell, defaultAllowance)

	c.Run(11*time.Minute, func() { c.Topics["orders"].Produce(1, 100) })
	r.poll(c)
	r.expectOnce("/group?name=billing", tailInDoubt, readWouldTell, "The group has members, but")

	c.MayRead = true
	c.Run(6 * time.Minute)
	r.poll(c)
	if page := r.expect("/group?name=billing", 200); strings.Contains(page, tailInDoubt) {
		t.Errorf("the tail is still in doubt after it was read:\n%s", page)
	}
}

func TestGroupPageGivesTheUnsureTailOfATopicThatIsNotOnItsPageOfTheList(t *testing.T) {
	var names []string
	for i := range sideRows + 1 {
		names = append(names, fmt.Sprintf("orders-%03d", i))
	}
	r, _ := inDoubt(t, names...)
	for topic, want := range map[string]bool{names[1]: false, names[sideRows]: true} {
		guesses := matches(`(?s)id="guesses"(.*?)</div>`, r.expect("/group?name=billing&topic="+topic, 200))[0]
		if got := strings.Contains(guesses, tailInDoubt); got != want {
			t.Errorf("the guesses of %s are %q", topic, guesses)
		}
	}
}

func TestGroupPageGivesNoAllowanceOnAnAbandonedTopic(t *testing.T) {
	r, c := newRig(t, nil, "prod"), newCluster("prod", 0)
	orders, next := c.Topic("orders", 1), c.Topic("orders-v2", 1)
	c.Group("billing").Join(next).CatchUp(orders).CatchUp(next)
	r.poll(c)
	if page := r.expect("/group?name=billing&topic=orders", 200, "no longer subscribes"); strings.Contains(page, "Data may wait") {
		t.Errorf("it has an allowance:\n%s", page)
	}
}
