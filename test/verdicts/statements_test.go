package verdicts

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/setting"
)

// said is all that a person reads of an alert.
func (h heard) said() string {
	return h.text() + "\n" + h.Annotations["advice"] + "\n" + h.Annotations["commands"]
}

// nextTold forgets what has been told, and returns the next alert about a group.
func (w *world) nextTold(group string) (found heard) {
	w.t.Helper()
	w.forget()
	w.runUntil("a message about "+group, repeatInterval+time.Hour, func() bool {
		for _, found = range w.told() {
			if found.Labels["consumergroup"] == group {
				return true
			}
		}
		return false
	})
	return found
}

func (w *world) expectSays(said string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(said, part) {
			w.t.Errorf("%q is not in:\n%s", part, said)
		}
	}
}

func (w *world) expectNeverSays(said string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if strings.Contains(said, part) {
			w.t.Errorf("%q is in:\n%s", part, said)
		}
	}
}

func (a *app) shown() *health.Consumption { return a.w.report.Group(a.Name).Topic(a.topic.Name) }

// minute returns the time of the next poll, as a message has it.
func (w *world) minute() string { return w.Now.Add(w.Options.PollInterval).UTC().Format("15:04 UTC") }

func TestEvictedMembersAreTheCauseAcrossARestart(t *testing.T) {
	inWorld(t, func(w *world) {
		a, at := w.billing(4), w.minute()
		a.resize(1)
		w.run(5 * time.Minute)
		w.restart()
		told := w.nextTold("billing")
		w.expectSays(told.Annotations["cause"]+" "+told.said(), "fewer_members", "At "+at+" the group went from 4 members to 1.", "Reading fell from a usual 80/s to 40/s")
	})
}

func TestMembersThatAreAddedLaterHaveATimeOfTheirOwn(t *testing.T) {
	inWorld(t, func(w *world) {
		a := w.billing(2)
		a.shared = 40
		w.run(17 * time.Minute)
		added := w.minute()
		a.resize(4)
		w.expectSays(w.nextTold("billing").said(), "has been behind since 01:01 UTC", "At "+added+" the group went from 2 members to 4.")
	})
}

func TestMembersNeededHoldsWhereNoNumberWouldCatchUp(t *testing.T) {
	inWorld(t, func(w *world) {
		a := w.billing(4)
		a.speed = 0.4
		w.expectSays(w.nextTold("billing").said(), "Each member now reads about 0.4/s", "used to keep up with 20/s", "no number of members would catch up")
		if needed := a.shown().MembersNeeded; needed != logs.Some(4) {
			w.fatalf("members_needed is %v", needed)
		}
	})
}

func TestMembersNeededHoldsOnceAddedMembersHaveNotHelped(t *testing.T) {
	inWorld(t, func(w *world) {
		a := w.newApp("billing", "orders", 24, 2)
		w.run(time.Hour)
		a.shared = 120
		w.expectSays(w.nextTold("billing").said(), "more will help only if they share no bottleneck")
		tried := a.shown().MembersNeeded.Value
		a.resize(tried)
		w.run(10 * time.Minute)
		w.restart()
		w.expectSays(w.nextTold("billing").said(), fmt.Sprintf("Going from 2 to %d members did not raise the rate", tried))
		if needed := a.shown().MembersNeeded; needed != logs.Some(tried) {
			w.fatalf("members_needed is %v, with %d members", needed, tried)
		}
	})
}

func TestTheNumberOfMembersInAMessageCatchesUp(t *testing.T) {
	inWorld(t, func(w *world) {
		a := w.billing(2)
		a.setInput(40)
		var needed int
		_, advice, _ := strings.Cut(w.nextTold("billing").Annotations["advice"], "the group needs ")
		_, err := fmt.Sscanf(advice, "%d members", &needed)
		w.must(err)
		a.resize(needed)
		w.runUntil("the resolve", time.Hour, func() bool { return len(w.resolved()) > 0 })
	})
}

func TestAPartitionThatSticksAgainAfterASkipIsStillStuck(t *testing.T) {
	inWorld(t, func(w *world) {
		a := w.billing(4)
		a.stuck[3] = true
		w.expectNeverSays(w.nextTold("billing").said(), "--to-offset", "--reset-offsets")
		for _, offsets := range []int64{1, 3} {
			read(a.Group, a.topic, 3, offsets)
			w.poll()
		}
		for range 60 {
			w.expectSays(wording.Cause(a.shown()), "Partition 3 has been stuck at or after offset")
			w.poll()
		}
	})
}

func TestGroupsThatStopTogetherSayHowManyAndNameOnlyTheirOwnTeams(t *testing.T) {
	inWorld(t, func(w *world) {
		var teams []health.Team
		for _, name := range []string{"pay", "ship", "data"} {
			teams = append(teams, health.Team{Name: name, Groups: setting.MustPatterns(name + "-.*")})
		}
		w.SetTeams(teams...)
		var apps []*app
		for i, name := range []string{"pay-a", "pay-b", "ship-a", "ship-b", "data-a"} {
			apps = append(apps, w.newApp(name, fmt.Sprint("topic-", i), 1+2*i, 1+i/2))
		}
		bystander := w.newApp("pay-c", "refunds", 4, 2)
		w.run(time.Hour)
		for _, a := range apps {
			a.speed = 0
		}
		apps[3].Leave()
		bystander.stuck[0] = true
		w.run(5 * time.Minute)
		w.restart()
		w.run(10 * time.Minute)
		for _, told := range w.told() {
			switch group := told.Labels["consumergroup"]; group {
			case "pay-c":
				w.expectNeverSays(told.said()+told.Annotations["together"], "together", "5\n")
			case "pay-a":
				w.expectSays(told.said(), "this one, `pay-b` and 3 others.")
				w.expectNeverSays(told.said(), "ship-", "data-")
				fallthrough
			default:
				w.expectSays(told.Annotations["together"]+" "+told.said(), "5 ", "5 groups stopped together at about 01:00 UTC", "something that these groups share")
			}
		}
		if len(w.told()) != 6 {
			w.fatalf("%d groups were told of", len(w.told()))
		}
	})
}

func TestAFloodFromAStageThatRecoveredIsComparedWithTheUsualRate(t *testing.T) {
	inWorld(t, func(w *world) {
		upstream, downstream := w.newApp("stage-a", "raw", 1, 1), w.newApp("stage-c", "clean", 1, 1)
		passedOn := int64(0)
		w.eachPoll(func() {
			committed := upstream.Committed(upstream.topic, 0)
			downstream.input[0], passedOn = float64(committed-passedOn)/w.Options.PollInterval.Seconds(), committed
		})
		w.run(time.Hour)
		upstream.speed = 0
		w.run(5 * time.Hour)
		recovered := w.minute()
		upstream.speed = 80
		w.expectSays(w.nextTold("stage-c").said(), "Input rose from a usual 10/s to 80/s", "`stage-a` recovered from a halt at "+recovered+", about when this group fell behind.")
	})
}

func TestRecordsOnPartitionsThatNobodyOwnsAreCountedAndMayBeSkipped(t *testing.T) {
	inWorld(t, func(w *world) {
		a, added := w.billing(4), w.minute()
		a.growUnnoticed()
		told := w.nextTold("billing")
		w.expectSays(told.said(), "no member owns partitions 8-9", "At "+added+" the topic went from 8 partitions to 10.", "auto.offset.reset=latest")
		w.expectNeverSays(told.said(), "lag is 0", "offset 0", "keeps failing")

		a.Owner = nil
		a.CatchUp(a.topic)
		w.runUntil("the resolve", settle, func() bool { return len(w.resolved()) > 0 })
		end := w.resolved()[0]
		w.expectSays(end.text()+end.Annotations["recovered"], "If its auto.offset.reset is latest it has skipped them", "false")
	})
}

func TestThePartitionThatHasBeenStuckLongestComesFirstWithItsOwnTime(t *testing.T) {
	inWorld(t, func(w *world) {
		a := w.newApp("billing", "orders", 200, 8)
		w.run(time.Hour)
		a.stuck[137] = true
		w.run(24 * time.Minute)
		a.stuck[12], a.stuck[190] = true, true
		w.run(5 * time.Minute)
		w.expectSays(wording.Cause(a.shown()), "Partition 137 has been stuck at or after offset 36,000 since 01:00 UTC.", "Partitions 12, 190 are stuck too, the latest since 01:24 UTC.")
		w.expectSays(fmt.Sprint(wording.Steps(a.shown())), "--partition 137 --offset 36000")
	})
}

func TestTheRetentionIsRaisedBeforeAnythingElseAndNeverLowered(t *testing.T) {
	forEach(t, map[string]struct {
		retention logs.Retention
		want      string
	}{
		"a short time": {logs.Retention{Known: true, Time: logs.Some(20 * time.Minute)}, "retention.ms=3600000"},
		"a long time":  {logs.Retention{Known: true, Time: logs.Some(2 * time.Hour)}, "retention.ms=14400000"},
		"a size":       {logs.Retention{Known: true, Time: logs.Some(week), Bytes: logs.Some[int64](2_000_000)}, "retention.bytes=4000000"},
	}, func(w *world, script struct {
		retention logs.Retention
		want      string
	},
	) {
		a := w.billing(4)
		a.topic.Retention = script.retention
		w.eachPoll(a.topic.ApplyRetention)
		a.stuck[3] = true
		w.runUntil("the loss", 3*time.Hour, func() bool { return len(named(w.told(), "DataLost")) > 0 })
		for _, name := range []string{"RetentionImminent", "DataLost"} {
			_, first, _ := strings.Cut(named(w.told(), name)[0].Annotations["commands"], "\n")
			first, _, _ = strings.Cut(first, "\n")
			w.expectSays(first, "kafka-configs.sh", "--alter --topic orders --add-config "+script.want)
		}
		w.expectSays(named(w.told(), "DataLost")[0].said(), "First raise the topic's retention", "beyond lagwatch's own rights")
	})
}

func TestWhatChangedNearTheOnsetIsInTheTimeline(t *testing.T) {
	inWorld(t, func(w *world) {
		a := w.billing(4)
		a.resize(5) // This is too early to matter.
		w.run(time.Hour)
		w.retain(a.topic, day)
		w.run(2 * time.Minute)
		a.speed = 0
		w.unwatched(time.Minute)
		told := w.nextTold("billing")
		w.expectSays(told.said(), "At 02:00 UTC the topic's retention.ms went from 7d to 1d.", "lagwatch has no readings from 02:02 to 02:03 UTC.")
		incident, err := w.engine.Incident(w.t.Context(), told.Annotations["incident"])
		w.must(err)
		var kinds []string
		for _, entry := range incident.Timeline {
			kinds = append(kinds, string(entry.Kind))
		}
		if got := strings.Join(kinds, " "); !strings.HasPrefix(got, "retention_changed not_watched began fired") || len(incident.Changes) != 2 {
			w.fatalf("the timeline is %s, and the changes are %v", got, incident.Changes)
		}
	})
}

func TestTheFiguresAndSentencesOfOnePollAgree(t *testing.T) {
	inWorld(t, func(w *world) {
		a := w.billing(2)
		for _, speed := range []float64{10, 42, 200, 0, 60} {
			a.speed = speed
			for range 80 {
				w.poll()
				c := a.shown()
				if said := wording.Evidence(c) + wording.Cause(c) + wording.Action(c); c.Status == health.CatchingUp {
					w.expectNeverSays(said, "too little", "needs", "Reading fell")
				}
				var sum logs.Total[float64]
				for p := range c.Positions() {
					sum.Include(c.ConsumeRateOf(&p))
				}
				if c.Late > 0 && sum.Whole().Known && math.Abs(sum.Value-c.ConsumeRate.Value) > 0.01 {
					w.fatalf("it reads %.1f/s, and its partitions %.1f/s", c.ConsumeRate.Value, sum.Value)
				}
			}
		}
	})
}
