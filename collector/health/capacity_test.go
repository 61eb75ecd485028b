package health_test

import (
	"testing"
	"time"

	"lagwatch/collector/logs"
)

func TestMembersNeededClearsASurgeAndThenFalls(t *testing.T) {
	const speed = 1200 // of a member, in records a poll
	p := newPipeline(24, 4)
	scale := func(members int) {
		p.resize(members)
		set(p.reads, speed/int64((24+members-1)/members))
	}
	scale(4)
	if needed := p.run(30 * time.Minute).MembersNeeded; needed.Known {
		t.Fatalf("it needs %d members, though no backlog has shown their speed", needed.Value)
	}
	set(p.input, 320)
	needed := p.run(30 * time.Minute).MembersNeeded
	if needed.Value <= 8 || needed.Value > 24 {
		t.Fatalf("it needs %v members, want more than the 8 that keep pace, and at most 24", needed)
	}
	scale(needed.Value)
	if c := p.run(30 * time.Minute); c.Lag.Value > 0 || c.MembersNeeded != logs.Some(8) {
		t.Errorf("after 30 minutes the lag is %d and it needs %v members, want 0 and 8", c.Lag.Value, c.MembersNeeded)
	}
}

func TestMembersNeededNeverRisesWhereMoreWouldNotHelp(t *testing.T) {
	for _, name := range []string{"a record keeps failing", "one member hangs", "one key floods", "one member is slow", "a leader is slow"} {
		t.Run(name, func(t *testing.T) {
			p := newPipeline(12, 4)
			set(p.reads, 100) // a backlog shows their speed
			p.run(15 * time.Minute)
			set(p.reads, 2*usualInput)
			p.run(30 * time.Minute)
			causeScripts[name].fault(p)
			for range 80 {
				if needed := p.run(p.Options.PollInterval).MembersNeeded; needed.Value > 4 {
					t.Fatalf("it needs %d members, want at most today's 4", needed.Value)
				}
			}
			if needed := p.run(time.Minute).MembersNeeded; needed != logs.Some(4) {
				t.Errorf("it needs %v members, want today's 4", needed)
			}
		})
	}
}

// BenchmarkSlowGroup polls a topic all of whose partitions fall behind.
func BenchmarkSlowGroup(b *testing.B) {
	for name, partitions := range map[string]int{"2000": 2000, "20000": 20000} {
		b.Run(name, func(b *testing.B) {
			p := newPipeline(partitions, partitions/4)
			set(p.reads, 30)
			p.run(15 * time.Minute)
			for b.Loop() {
				p.run(p.Options.PollInterval)
			}
		})
	}
}

func TestAGroupThatCommitsRarelyAndStaysBehindGetsAFigure(t *testing.T) {
	p := newPipeline(12, 2)
	p.each = func() { // each member commits every five minutes, at a time of its own
		for i := range p.reads {
			set(p.reads, 0, i)
			if (p.polls+10*(i%2))%20 == 0 {
				set(p.reads, 1000, i)
			}
		}
	}
	p.run(25 * time.Minute)
	for range 20 {
		if c := p.run(p.Options.PollInterval); c.MembersNeeded.Value <= 2 {
			t.Fatalf("it needs %v members for the cause %q, want more than 2", c.MembersNeeded, c.Cause())
		}
	}
}
