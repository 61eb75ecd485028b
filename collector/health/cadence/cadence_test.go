package cadence

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

var periods = Periods{LongWait: 5 * time.Minute, KeepUp: 20 * time.Minute, Slack: 30 * time.Second}

func TestTwoCyclesOfAnyPeriodAreAScheduleThatNoOutageStretches(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		period := time.Duration(rapid.IntRange(6, 7*24*60).Draw(t, "minutes")) * time.Minute
		partitions, now := rapid.IntRange(1, 50).Draw(t, "partitions"), time.Unix(0, 0)
		var c Cadence
		waitEverywhere := func(wait time.Duration) {
			now = now.Add(wait)
			for range partitions {
				c = c.AfterLongWait(wait, 0, now, periods)
			}
		}
		if waitEverywhere(period); c.Usual() != 0 {
			t.Fatalf("one wait on %d partitions is a schedule of %v", partitions, c.Usual())
		}
		waitEverywhere(period)
		for range 5 {
			if c.Usual() != period {
				t.Fatalf("a period of %v is taken for %v", period, c.Usual())
			}
			waitEverywhere(period * time.Duration(rapid.IntRange(2, 100).Draw(t, "outage")))
		}
	})
}

func TestKeepingUpDropsAScheduleForGood(t *testing.T) {
	now := time.Unix(0, 0)
	c := Cadence{}.AfterLongWait(time.Hour, 0, now, periods).AfterLongWait(time.Hour, 0, now.Add(time.Hour), periods)
	c = c.AfterPoll(0, 19*time.Minute, periods).AfterPoll(5*time.Minute, time.Minute, periods).AfterPoll(0, 19*time.Minute, periods)
	if c.Continuous || c.Usual() != time.Hour {
		t.Fatalf("a long wait did not start the count again: %+v", c)
	}
	c = c.AfterPoll(0, time.Minute, periods)
	for day := range 5 {
		c = c.AfterLongWait(time.Hour, 0, now.AddDate(0, 0, day+1), periods)
	}
	if !c.Continuous || c.Usual() != 0 {
		t.Errorf("a group that has kept up is %+v", c)
	}
}

func TestALimitIsRaisedOnlyForCommitsThatHaveNeverMetIt(t *testing.T) {
	commit := func(c Cadence, every time.Duration) Cadence {
		for range remembered {
			c = c.AfterCommit(every)
		}
		return c
	}
	rare := commit(Cadence{Continuous: true}, 3*time.Minute)
	if got := rare.LeastDelay(time.Minute, periods); got != 3*time.Minute+periods.Slack {
		t.Errorf("commits every three minutes need %v", got)
	}
	slowed := commit(commit(rare, 15*time.Second), 3*time.Minute)
	if got := slowed.LeastDelay(time.Minute, periods); got != 0 {
		t.Errorf("a group that has met its limit needs %v", got)
	}
}

func TestAWaitBesideOneThatIsPastTheLimitTeachesNothing(t *testing.T) {
	now := time.Unix(0, 0)
	learned := Cadence{}.AfterLongWait(time.Hour, 0, now, periods).AfterLongWait(time.Hour, 0, now.Add(time.Hour), periods)
	if c := learned.AfterLongWait(90*time.Minute, 3*time.Hour, now.Add(5*time.Hour), periods); c.Usual() != time.Hour {
		t.Errorf("the usual wait became %v while another partition was stuck", c.Usual())
	}
}
