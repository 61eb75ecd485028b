package route

import (
	"testing"
	"time"

	"lagwatch/alert/notify"
)

// loseAgain has a group that lost data catch up, stall again and lose more, within the same incident.
func (d *desk) loseAgain(group string) {
	d.t.Helper()
	stage := d.incident(group).Stages[0]
	before := stage.Renewals
	d.catchUp(group)
	d.pass(15 * time.Minute) // Any sooner, it would be the same loss.
	d.loseData(group)
	d.pass(5 * time.Minute) // The group now commits seldom, so it takes longer to count as stuck.
	if stage.Renewals != before+1 {
		d.t.Fatalf("the further losses went from %d to %d", before, stage.Renewals)
	}
}

// newLoser returns a desk at which a group has lost data, and its receiver has been told.
func newLoser(t *testing.T, kind string) *desk {
	d := newDesk(t, kind)
	d.config.Rules[2].KeepFiringFor = new(30 * time.Minute)
	d.reload()
	d.watch("loser")
	d.loseData("loser")
	d.expect("+loser")
	return d
}

func TestAFurtherLossDuringAnOutageIsToldEvenAfterTheIncidentHasEnded(t *testing.T) {
	for _, kind := range kinds() {
		t.Run(kind, func(t *testing.T) {
			d := newLoser(t, kind)
			d.answerAll(notify.Retryable)
			d.loseAgain("loser")
			d.catchUp("loser")
			d.pass(time.Hour)
			d.answer = nil
			d.pass(time.Hour)
			d.expect("+loser", "+loser", "-loser")
			d.expectSettled()
		})
	}
}

func TestALossThatComesWhileAMessageIsOnItsWayGetsANewIDAfterAKill(t *testing.T) {
	d := newLoser(t, "webhook")
	stage, to := d.incident("loser").Stages[0], d.byReceiver["webhook"][0]
	stage.Renewals++
	batch, _ := d.Owed(to, d.now)
	d.Begin(to, batch, d.now)
	stage.Renewals++
	d.kill(time.Second)
	d.pass(2 * time.Minute)
	if last := d.expect("+loser", "+loser")[1]; last.ID == batch.ID {
		t.Error("a receiver that drops known ids would miss the last loss")
	}
}
