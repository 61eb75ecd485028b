package notify

import (
	"context"
	"errors"
	"time"
)

// sendTestAccounts is shared by all calls of SendTest, since receivers are tested in parallel.
var sendTestAccounts smtpAccounts

// SendTest sends a valid receiver one test message now, with no retry. The
// error holds no URL or secret.
func SendTest(ctx context.Context, receiver Receiver) error {
	n, err := newNetwork(receiver, nil, &sendTestAccounts)
	if err != nil {
		return err
	}
	defer n.client.CloseIdleConnections()
	message := testMessage(receiver.Name)
	var failures []error
	for _, d := range receiver.service().destinations(n) {
		if o := d.sendOnce(ctx, message); o.result != delivered {
			failures = append(failures, errors.New(o.reason))
		}
	}
	return errors.Join(failures...)
}

// sendOnce sends a message's parts until one fails.
func (d *destination) sendOnce(ctx context.Context, m *Message) outcome {
	for _, part := range d.parts(m) {
		if o := d.attempt(ctx, part); o.result != delivered {
			return o
		}
	}
	return outcome{}
}

// testMessage closes its own incident, so that it leaves nothing open in PagerDuty.
func testMessage(receiver string) *Message {
	id := NewID()
	return &Message{ID: id, Receiver: receiver, Closed: []string{id}, Alerts: []Alert{{
		Identity: Identity{Name: "LagwatchTest", Severity: Info, Cluster: "test", Group: "example-group", Topic: "example-topic"},
		Details:  Details{Summary: "This is a test from lagwatch check --notify. Nothing is wrong."},
		StartsAt: time.Now(), Incident: id,
	}}}
}
