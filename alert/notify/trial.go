package notify

import (
	"context"
	"errors"
	"time"
)

// SendTest sends a valid receiver one test message now, with no retry. The
// error holds no URL or secret.
func SendTest(ctx context.Context, receiver Receiver) error {
	senders, err := newSenders(receiver, nil)
	if err != nil {
		return err
	}
	message := testMessage(receiver.Name)
	var failures []error
	for _, s := range senders {
		if f := s.send(ctx, message, &progress{}); f != nil {
			failures = append(failures, f)
		}
		s.client.CloseIdleConnections()
	}
	return errors.Join(failures...)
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
