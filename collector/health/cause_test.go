package health_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// pipeline is billing on orders. Member n owns every partition that leaves n when divided by the
// number of members, and broker n those that leave n when divided by three.
type pipeline struct {
	*lagtest.Cluster
	orders  *lagtest.Topic
	billing *lagtest.Group

	input []int64 // records a poll, by partition
	reads []int64 // the most that is read in a poll, by partition
	polls int
	each  func() // runs before each poll
}

// usualInput is ten records a second.
const usualInput = 150

func newPipeline(partitions, members int) *pipeline {
	p := &pipeline{
		Cluster: lagtest.New(), each: func() {},
		input: slices.Repeat([]int64{usualInput}, partitions), reads: slices.Repeat([]int64{2 * usualInput}, partitions),
	}
	p.orders = p.Topic("orders", partitions)
	p.billing = p.Group("billing").Join(p.orders).CatchUp(p.orders)
	p.resize(members)
	return p
}

// keepingUp returns a pipeline that has been watched for long enough to count as continuous.
func keepingUp(partitions, members int) *pipeline {
	return newPipeline(partitions, members).then(30 * time.Minute)
}

func (p *pipeline) resize(members int) {
	p.billing.Members = nil
	for i := range members {
		p.billing.Members = append(p.billing.Members, logs.Member{ID: fmt.Sprint(i, "-", p.polls), ClientID: fmt.Sprint("biller-", i)})
	}
}

// set changes the input or the reads of some partitions, or of all if none is named.
func set(rates []int64, to int64, partitions ...int) {
	for i := range rates {
		if len(partitions) == 0 || slices.Contains(partitions, i) {
			rates[i] = to
		}
	}
}

func (p *pipeline) run(d time.Duration) *health.Consumption {
	report := p.Run(d, func() {
		for i, log := range p.orders.Partitions {
			p.orders.Produce(i, p.input[i])
			limit := log.End
			if log.Open.Known {
				limit = log.Open.Value
			}
			p.billing.Commit(p.orders, i, min(limit, p.billing.Committed(p.orders, i)+p.reads[i]))
		}
		p.polls++
		p.each()
	})
	return report.Group("billing").Topic("orders")
}

// then runs the pipeline for a while, and returns it.
func (p *pipeline) then(d time.Duration) *pipeline {
	p.run(d)
	return p
}

// fill lets input arrive for a while, unread and unwatched.
func (p *pipeline) fill(d time.Duration) {
	for range d / p.Options.PollInterval {
		p.Advance(p.Options.PollInterval)
		for i, records := range p.input {
			p.orders.Produce(i, records)
		}
	}
}

func (p *pipeline) everyNthPoll(n int, do func()) {
	p.each = func() {
		if p.polls%n == 0 {
			do()
		}
	}
}

func (p *pipeline) useAssign() { p.billing.Leave().Standalone = true }

var causeScripts = map[string]struct {
	fault   func(*pipeline)
	want    health.Cause
	atFault []int32 // nil for all
}{
	"the members die": {func(p *pipeline) { set(p.reads, 0); p.billing.Leave() }, health.NoMembers, nil},
	"the listener fails": {func(p *pipeline) {
		refunds := p.Topic("refunds", 1)
		p.billing.Join(p.orders, refunds)
		p.run(5 * time.Minute)
		set(p.reads, 0)
		p.run(5 * time.Minute)
		p.billing.Join(refunds)
	}, health.TopicDropped, nil},
	"three members of four are evicted": {func(p *pipeline) { p.resize(1); set(p.reads, usualInput/3) }, health.FewerMembers, nil},
	"an owner does not subscribe":       {func(p *pipeline) { p.billing.Unsubscribed = []int32{1}; set(p.reads, 0, 1, 5, 9) }, health.Unassigned, []int32{1, 5, 9}},
	"members are evicted again and again": {func(p *pipeline) {
		set(p.reads, 0)
		p.everyNthPoll(16, func() { p.resize(4) })
	}, health.RebalanceLoop, nil},
	"each crash restores old offsets": {func(p *pipeline) {
		restored := p.orders.Partitions[0].End
		set(p.reads, usualInput)
		p.everyNthPoll(8, func() {
			p.resize(4)
			for i := range p.input {
				p.billing.Commit(p.orders, i, restored)
			}
		})
	}, health.RewindLoop, nil},
	"a transaction hangs": {func(p *pipeline) {
		p.orders.Partitions[5].Open = logs.Some(p.orders.Partitions[5].End)
	}, health.OpenTransaction, []int32{5}},
	"a leader is slow":                 {func(p *pipeline) { set(p.reads, 30, 1, 4, 7, 10) }, health.Broker, []int32{1, 4, 7, 10}},
	"a leader halts beside a poison":   {func(p *pipeline) { set(p.reads, 0, 0, 1, 4, 7, 10) }, health.Broker, []int32{1, 4, 7, 10}},
	"every member hangs":               {func(p *pipeline) { set(p.reads, 0) }, health.AllStuck, nil},
	"one member hangs":                 {func(p *pipeline) { set(p.reads, 0, 1, 5, 9) }, health.StuckMember, []int32{1, 5, 9}},
	"a record keeps failing":           {func(p *pipeline) { set(p.reads, 0, 3) }, health.StuckPartition, []int32{3}},
	"a record fails during a slowdown": {func(p *pipeline) { set(p.reads, 30); set(p.reads, 0, 3) }, health.StuckPartition, []int32{3}},
	"one key floods":                   {func(p *pipeline) { set(p.input, 3000, 2) }, health.HotPartition, []int32{2}},
	"one member is slow":               {func(p *pipeline) { set(p.reads, 30, 2, 6, 10) }, health.SlowMember, []int32{2, 6, 10}},
	"one member is slow in a surge":    {func(p *pipeline) { set(p.input, 900); set(p.reads, 30, 2, 6, 10) }, health.SlowMember, []int32{2, 6, 10}},
	"the input surges":                 {func(p *pipeline) { set(p.input, 900) }, health.ProducerSurge, nil},
	"every member slows":               {func(p *pipeline) { set(p.reads, 30) }, health.ConsumerSlowdown, nil},
}

// afterFault returns four members on twelve partitions, which kept up until the fault that has just begun.
func afterFault(fault func(*pipeline)) *pipeline {
	p := keepingUp(12, 4)
	fault(p)
	return p
}

func TestEachFaultGetsItsCause(t *testing.T) {
	for name, script := range causeScripts {
		t.Run(name, func(t *testing.T) {
			c := afterFault(script.fault).run(20 * time.Minute)
			if c.Cause() != script.want {
				t.Fatalf("the cause is %q, want %q", c.Cause(), script.want)
			}
			if got := c.Diagnosis.Partitions; !slices.Equal(got, script.atFault) && (script.atFault != nil || len(got) != 12) {
				t.Errorf("partitions %v are at fault, want %v", got, script.atFault)
			}
		})
	}
}

func expectCause(t *testing.T, c *health.Consumption, want health.Cause) {
	t.Helper()
	if c.Cause() != want {
		t.Fatalf("the cause is %q, want %q", c.Cause(), want)
	}
}

// anHourBehind returns a group that lagwatch has yet to see, which reads each record an hour after it arrives.
func anHourBehind() *pipeline {
	p := newPipeline(3, 1)
	p.fill(time.Hour)
	set(p.reads, usualInput)
	return p
}

func TestAReaderAFifthTooSlowNeverHasASteadyDelay(t *testing.T) {
	p := newPipeline(3, 1)
	p.fill(15 * time.Minute)
	set(p.reads, usualInput*4/5)
	for range 40 {
		if c := p.run(p.Options.PollInterval); c.Cause() == health.SteadyDelay {
			t.Fatalf("it has a steady delay after %d polls, and is %s", p.polls, c.Status)
		}
	}
	expectCause(t, p.run(time.Minute), health.UnderCapacity)
}

func TestAFixedDistanceIsASteadyDelayOnlyOnceADriftWouldShow(t *testing.T) {
	p := anHourBehind()
	expectCause(t, p.run(time.Minute), health.UnknownCause)
	expectCause(t, p.run(5*time.Minute), health.SteadyDelay)
}

func TestARestartKeepsWhatRulesOutALoop(t *testing.T) {
	p := newPipeline(12, 4)
	p.run(10 * time.Minute)
	set(p.reads, 0)
	p.run(9 * time.Minute)
	p.Restart()
	expectCause(t, p.run(2*time.Minute), health.AllStuck)
}

func TestAClientThatUsesAssignIsJudgedByItsCommits(t *testing.T) {
	for name, script := range map[string]struct {
		partitions int
		fault      func(*pipeline)
		want       health.Cause
	}{
		"all stand":                    {2, func(p *pipeline) { set(p.reads, 0) }, health.NoMembers},
		"one of two stands":            {2, func(p *pipeline) { set(p.reads, 0, 1) }, health.StuckPartition},
		"the only one stands":          {1, func(p *pipeline) { set(p.reads, 0) }, health.UnknownCause},
		"it is at an open transaction": {1, func(p *pipeline) { p.orders.Partitions[0].Open = logs.Some(p.orders.Partitions[0].End) }, health.OpenTransaction},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPipeline(script.partitions, 1)
			p.useAssign()
			p.run(10 * time.Minute)
			script.fault(p)
			expectCause(t, p.run(11*time.Minute), script.want)
		})
	}
}

func TestASlowReaderThatResetsAfterEachLossLearnsNoSchedule(t *testing.T) {
	p := newPipeline(1, 1)
	p.run(10 * time.Minute)
	set(p.reads, usualInput/5)
	for range 3 {
		p.run(25 * time.Minute)
		p.Restart()
		p.run(2 * time.Minute)
		p.orders.DeleteBefore(0, p.billing.Committed(p.orders, 0)+20*usualInput)
		p.Poll()
		p.billing.Commit(p.orders, 0, p.orders.Partitions[0].End-2*usualInput)
		p.run(5 * time.Minute)
	}
	if got := p.run(time.Minute).Allowance; got != p.Options.StallWindow {
		t.Errorf("the allowance is %v", got)
	}
}

func TestABrokerThatHaltedAGroupStaysItsCauseWhileItCatchesUp(t *testing.T) {
	p := afterFault(func(p *pipeline) { set(p.reads, 0, 1, 4, 7, 10) }).then(30 * time.Minute)
	set(p.reads, 3*usualInput)
	for range 20 {
		if c := p.run(p.Options.PollInterval); c.Cause() != health.Broker || !c.Diagnosis.Over {
			t.Fatalf("while it is %s the diagnosis is %+v", c.Status, c.Diagnosis)
		}
	}
}

func TestOneMemberFinishingABacklogExcusesNoOtherMember(t *testing.T) {
	p := keepingUp(2, 2)
	set(p.reads, 0)
	p.run(20 * time.Minute)
	set(p.reads, 5*usualInput, 0)
	for range 40 {
		if c := p.run(p.Options.PollInterval); c.Partition(1).Status != health.Stalled {
			t.Fatalf("the other member's partition is %s after %d polls", c.Partition(1).Status, p.polls)
		}
	}
}
