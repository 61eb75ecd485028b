package health_test

import (
	"testing"
	"time"

	"lagwatch/collector/health"
)

// aLittleBehind returns a group that paused hours ago, and has kept pace since without catching up.
func aLittleBehind() *pipeline {
	p := afterFault(func(p *pipeline) { set(p.reads, 0) }).then(4 * time.Minute)
	set(p.reads, usualInput)
	return p.then(3 * time.Hour)
}

func expectOnset(t *testing.T, c *health.Consumption, want time.Time, within time.Duration) {
	t.Helper()
	if got := c.Diagnosis.Since; got.Sub(want).Abs() > within {
		t.Errorf("the onset is %s, want %s", got.Format(time.TimeOnly), want.Format(time.TimeOnly))
	}
}

func TestAHangIsDatedFromItsLastCommitAndNotFromAnOldBacklog(t *testing.T) {
	p := afterFault(causeScripts["every member slows"].fault).then(time.Hour)
	hungAt := p.Now
	set(p.reads, 0)
	c := p.run(11 * time.Minute)
	expectCause(t, c, health.AllStuck)
	expectOnset(t, c, hungAt, time.Second)
}

func TestAHangKeepsItsTimeThroughARestartAfterAStepOfTheClock(t *testing.T) {
	p := keepingUp(4, 2)
	p.StepClock(-time.Hour)
	p.run(5 * time.Minute)
	set(p.reads, 0)
	p.run(8 * time.Minute)
	p.Restart()
	c := p.run(8 * time.Minute)
	expectOnset(t, c, c.Group.Now().Add(-16*time.Minute), time.Minute)
}

func TestASlowdownIsComparedWithWhatTheGroupLatelyKeptPaceWith(t *testing.T) {
	p := aLittleBehind()
	set(p.input, 3*usualInput)
	set(p.reads, 3*usualInput)
	slowedAt := p.then(3 * time.Hour).Now
	set(p.reads, 3*usualInput/2)
	c := p.run(30 * time.Minute)
	expectCause(t, c, health.ConsumerSlowdown)
	expectOnset(t, c, slowedAt, 3*time.Minute)
}

func TestMembersThatReturnKeepTheOnset(t *testing.T) {
	p := afterFault(causeScripts["the members die"].fault)
	diedAt := p.Now
	p.run(30 * time.Minute)
	p.billing.Join(p.orders)
	p.resize(4)
	p.run(time.Minute)
	set(p.reads, usualInput/5)
	c := p.run(20 * time.Minute)
	expectCause(t, c, health.ConsumerSlowdown)
	expectOnset(t, c, diedAt, time.Minute)
}
