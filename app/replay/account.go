package replay

import (
	"math"
	"slices"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/alert/wording"
	"lagwatch/collector/health"
)

// Account says why a group on a topic had or had not alerted, as of the last poll.
func (r *Replay) Account(cluster string, c *health.Consumption) (sentences []string) {
	a := r.alerting
	isOfIt := func(id *notify.Identity, _ alert.State) bool {
		return id.Cluster == cluster && id.Group == c.Group.Name && id.Topic == c.Topic && !id.PerTopic
	}
	views, _ := a.router.Find(isOfIt, 0, math.MaxInt32)
	for _, view := range views {
		sentences = append(sentences, a.accountOf(&view, c.Group.Team))
	}
	if len(views) == 0 {
		return []string{wording.NoAlert(c)}
	}
	return sentences
}

func (a *alerting) accountOf(view *route.View, team string) string {
	if view.State == alert.Pending {
		return wording.AlertPending(view.Name, view.Since)
	}
	told := wording.Telling{Name: view.Name, Severity: view.Severity.String(), FiredAt: view.FiredAt, HeldBackBy: view.HeldBackBy, Muted: view.Muted, Clearing: view.Clearing}
	for _, n := range view.Notified {
		told.Told = append(told.Told, n.Receiver)
	}
	for _, receiver := range a.receivers() {
		isOwn := receiver.Team == "" || receiver.Team == team
		if isOwn && receiver.Threshold() > view.Severity && !slices.Contains(told.Told, receiver.Name) {
			told.TooMildFor = append(told.TooMildFor, receiver.Name)
		}
	}
	return wording.AlertFiring(told)
}
