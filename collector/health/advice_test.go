package health_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

func expectText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want %q in it", got, want)
	}
}

func expectNoAdvice(t *testing.T, c *health.Consumption) {
	t.Helper()
	if cause, advice, steps := wording.Cause(c), wording.Advice(c), wording.Steps(c); cause != "" || advice != "" || steps != nil {
		t.Errorf("got %q, %q and %v, want nothing", cause, advice, steps)
	}
}

func TestAFixedFaultKeepsItsCauseAndLosesItsAdvice(t *testing.T) {
	for _, name := range []string{
		"the members die", "the listener fails", "members are evicted again and again", "a transaction hangs",
		"every member hangs", "one member hangs", "a record keeps failing",
	} {
		t.Run(name, func(t *testing.T) {
			p, script := newPipeline(12, 4), causeScripts[name]
			p.run(30 * time.Minute)
			script.fault(p)
			halted := p.run(20 * time.Minute)

			p.each, p.orders.Partitions[5].Open.Known = func() {}, false
			p.billing.Join(p.orders)
			p.resize(4)
			set(p.reads, 200)
			c := p.run(10 * time.Minute)
			expectCause(t, c, script.want)
			expectNoAdvice(t, c)
			if wording.Cause(halted) == "" || wording.Action(halted) == "" {
				t.Error("the report from before the fix has no sentence or no action")
			}
		})
	}
}

func TestAGroupWithMembersIsNotToldToStart(t *testing.T) {
	p := newPipeline(12, 4)
	p.run(30 * time.Minute)
	causeScripts["the members die"].fault(p)
	expectText(t, wording.Action(p.run(20*time.Minute)), "See whether the application is running")
	p.billing.Join(p.orders)
	expectNoAdvice(t, p.run(time.Minute))
}

func TestTheRecordsAreShownOnlyFromTheStuckOffset(t *testing.T) {
	p := newPipeline(12, 4)
	p.run(30 * time.Minute)
	set(p.reads, 0, 3)
	c := *p.run(20 * time.Minute)
	expectText(t, fmt.Sprint(wording.Steps(&c)), "--partition 3 --offset 18000")

	earlier := *c.Diagnosis
	earlier.Offset, c.Diagnosis = 17000, &earlier
	if steps := wording.Steps(&c); steps != nil {
		t.Errorf("the steps are %v, want none", steps)
	}
}

func TestAStuckPartitionBelowTheLogStartNamesItsCommit(t *testing.T) {
	p := newPipeline(12, 4)
	p.run(30 * time.Minute)
	set(p.reads, 0, 3)
	p.run(20 * time.Minute)
	p.orders.DeleteBefore(3, 20000)
	c := p.run(time.Minute)
	expectText(t, wording.Cause(c), "Partition 3 has been stuck at or after offset 18,000")
	if steps := wording.Steps(c); len(steps) != 1 || !strings.Contains(steps[0].Command, "--to-earliest") {
		t.Errorf("the steps are %v, want only the reset to earliest", steps)
	}
}

func TestALateGroupIsNotShrunkToANarrowTopic(t *testing.T) {
	p := newPipeline(2, 12)
	p.run(30 * time.Minute)
	set(p.input, 900)
	c := p.run(20 * time.Minute)
	if want := logs.Some(12); c.MembersNeeded != want || c.Group.MembersNeeded() != want {
		t.Errorf("the topic needs %v members and the group %v, want 12", c.MembersNeeded, c.Group.MembersNeeded())
	}
	expectText(t, wording.Action(c), "Every partition already has a member of its own")
}

// newListeners has eight members, of which four read orders and four read refunds.
func newListeners() *pipeline {
	p := newPipeline(8, 8)
	refunds := p.Topic("refunds", 8)
	p.billing.Join(p.orders, refunds).CatchUp(refunds)
	p.resize(8)
	p.billing.Owner = func(topic string, partition int32) int32 {
		if topic == "refunds" {
			return 4 + partition%4
		}
		return partition % 4
	}
	p.run(30 * time.Minute)
	return p
}

func TestSentencesCountTheTopicsOwners(t *testing.T) {
	p := newListeners()
	set(p.input, 900)
	expectText(t, wording.Action(p.run(20*time.Minute)), "not even one for each partition")

	p = newListeners()
	set(p.reads, 0)
	expectText(t, wording.Cause(p.run(20*time.Minute)), "None of its 4 members has made progress")
}

func TestAGroupWhoseTopicsHaveDifferentOwnersKeepsItsMembers(t *testing.T) {
	p := newListeners()
	set(p.input, 900)
	p.run(10 * time.Minute)
	set(p.input, 10)
	c := p.run(time.Hour)
	if c.MembersNeeded != logs.Some(1) || c.Group.MembersNeeded() != logs.Some(8) {
		t.Errorf("the topic needs %v members and the group %v, want 1 and 8", c.MembersNeeded, c.Group.MembersNeeded())
	}
}
