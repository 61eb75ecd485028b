package alert

import (
	"maps"
	"slices"
	"time"

	"lagwatch/alert/notify"
)

// mirror is what an Alertmanager has lately been told has ended, by fingerprint.
// It is nil for any other kind of receiver.
type mirror map[string]notify.Alert

func (m mirror) note(a *instance, told notify.Alert) {
	switch {
	case m == nil:
	case a.state() == Resolved:
		m[a.fingerprint()] = told
	default:
		delete(m, a.fingerprint())
	}
}

// refreshMirrors restates every alert that an Alertmanager was told of, since it
// resolves one that it stops hearing about. That includes those silenced or held
// back since, which would otherwise read as recovered.
func (e *Engine) refreshMirrors(now time.Time) {
	if len(e.mirrors) == 0 {
		e.refreshAt = time.Time{}
		return
	}
	e.refreshAt = now.Add(notify.RefreshInterval)
	for receiver, ended := range e.mirrors {
		m := e.newMessage(receiver, 0)
		for a := range e.all() {
			if told := a.notice(receiver); told != nil {
				m.Alerts = append(m.Alerts, e.told(a, told.Incident))
			}
		}
		maps.DeleteFunc(ended, func(_ string, told notify.Alert) bool { return now.Sub(told.EndsAt) > notify.RefreshResolvedFor })
		if m.Alerts, m.Repeat = slices.AppendSeq(m.Alerts, maps.Values(ended)), true; len(m.Alerts) > 0 {
			e.outbox.Refresh(m)
		}
	}
}
