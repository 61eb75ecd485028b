package notify

import (
	"context"
	"errors"
	"time"
)

// testConnector is shared by all calls of SendTest, since receivers are tested in parallel.
var testConnector Connector

// SendTest sends a valid receiver one test message now, with no retry. The
// error holds no URL or secret.
func SendTest(ctx context.Context, receiver Receiver) error {
	connection, err := testConnector.Connect(receiver)
	if err != nil {
		return err
	}
	defer connection.Close()
	var failures []error
	for position := range receiver.Addresses() {
		m := testMessage(receiver.Name)
		o := connection.Send(ctx, position, m)
		if o.Result == Delivered && receiver.Traits().Pages { // The test must leave no page open.
			m.Alerts[0].EndsAt = time.Now()
			o = connection.Send(ctx, position, m)
		}
		if o.Result != Delivered {
			failures = append(failures, errors.New(o.Reason))
		}
	}
	return errors.Join(failures...)
}

func testMessage(receiver string) *Message {
	id := NewID()
	return &Message{ID: id, Receiver: receiver, Alerts: []Alert{{
		Identity: Identity{Name: "LagwatchTest", Severity: Info, Cluster: "test", Group: "example-group", Topic: "example-topic"},
		Details:  Details{Summary: "This is a test from lagwatch check --notify. Nothing is wrong."},
		StartsAt: time.Now(), Thread: id,
	}}}
}
