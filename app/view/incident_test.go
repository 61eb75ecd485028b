package view

import (
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
)

func TestAReceiverThatMissedTheWorstStageIsNotSimplyTold(t *testing.T) {
	accepted := time.Now()
	stopped := Receipt{Receiver: "ops", Alert: "ConsumerStopped", Severity: notify.Warning, Firing: accepted}
	atRisk := Receipt{Receiver: "ops", Alert: "RetentionRisk", Severity: notify.Warning, Firing: accepted}
	lost := Receipt{Receiver: "ops", Alert: "DataLost", Severity: notify.Critical, Firing: accepted}
	lossRefused := Receipt{Receiver: "ops", Alert: "DataLost", Severity: notify.Critical, Error: "HTTP 503"}
	paged := Receipt{Receiver: "pager", Alert: "DataLost", Severity: notify.Critical, Firing: accepted}
	for name, c := range map[string]struct {
		receipts []Receipt
		want     string
	}{
		"it heard the worst":           {[]Receipt{stopped, lost, paged}, "ops, pager"},
		"it was not sent the worst":    {[]Receipt{stopped, atRisk, paged}, "ops (only ConsumerStopped and RetentionRisk), pager"},
		"it refused the worst":         {[]Receipt{stopped, lossRefused, paged}, "ops (only ConsumerStopped), pager"},
		"it has two addresses":         {[]Receipt{stopped, stopped, paged}, "ops (only ConsumerStopped), pager"},
		"the record keeps no receipts": {nil, "ops, pager"},
	} {
		incident := Incident{Record: alert.Record{Severity: notify.Critical, Told: []string{"ops", "pager"}}, Receipts: c.receipts}
		if got := incident.WhoWasTold(); got != c.want {
			t.Errorf("where %s, got %q, want %q", name, got, c.want)
		}
	}
}
