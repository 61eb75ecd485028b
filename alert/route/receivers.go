package route

import (
	"slices"

	"lagwatch/alert"
	"lagwatch/alert/notify"
)

// directory says which receivers an alert is routed to.
type directory struct {
	receivers map[string]*notify.Receiver
	topLevel  []string
	teams     map[string]*team
	// blankStatuses has one for each receiver, in the configuration's order.
	blankStatuses []alert.ReceiverStatus
}

// team is a Team ready to route.
type team struct {
	receivers     []string // of its alerts
	selfReceivers []string // of alerts about its receivers and its file: its own, and all the top-level ones
	mutes         schedule
	muted         bool
}

func newDirectory(topLevel notify.Receivers, teams Teams) directory {
	d := directory{receivers: map[string]*notify.Receiver{}, topLevel: topLevel.Names(), teams: map[string]*team{}}
	for _, to := range teams.Receivers(topLevel) {
		d.receivers[to.Name] = &to
		d.blankStatuses = append(d.blankStatuses, alert.ReceiverStatus{Name: to.Name, Kind: to.Kind(), Team: to.Team, MinSeverity: to.Threshold()})
	}
	for i := range teams {
		source := &teams[i]
		own := source.Receivers.Names()
		t := &team{receivers: slices.Compact(slices.Sorted(slices.Values(slices.Concat(own, source.Notify)))), selfReceivers: slices.Concat(own, d.topLevel)}
		if len(t.receivers) == 0 {
			t.receivers = d.topLevel
		}
		t.mutes, _ = newSchedule(source.Mute) // the team is valid
		if source.Name != "" {
			d.teams[source.Name] = t
		}
	}
	return d
}

// receiversOf names the receivers of an alert, whatever its severity. Named is its rule's notify.
func (d *directory) receiversOf(id *notify.Identity, named []string) []string {
	switch t := d.teams[id.Team()]; {
	case named != nil:
		return named
	case t == nil:
		return d.topLevel
	case id.Cluster == "":
		return t.selfReceivers
	default:
		return t.receivers
	}
}

// takes reports whether an alert is routed to a receiver, and severe enough for it.
func (d *directory) takes(to *notify.Receiver, id *notify.Identity, named []string) bool {
	if to == anyone.receiver {
		return named == nil
	}
	return slices.Contains(d.receiversOf(id, named), to.Name) && accepts(to, id)
}

// accepts is false for an alert below a receiver's min_severity, and for the alert about that receiver itself.
func accepts(to *notify.Receiver, id *notify.Identity) bool {
	return id.Severity >= to.Threshold() && to.Name != id.FailingReceiver()
}

// anyone stands for an outbox that hears all and has been told nothing.
var anyone = &Outbox{receiver: &notify.Receiver{}}

// teamOf returns a stage's team. Where no team is configured, the label is like any other.
func (d *directory) teamOf(s *alert.Stage) string {
	if len(d.teams) == 0 {
		return ""
	}
	return s.Team()
}
