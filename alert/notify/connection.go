package notify

import (
	"context"
	"net/http"
	"time"
)

// Traits are the ways in which kinds of receiver differ, to whoever decides what they are sent.
type Traits struct {
	// MaxAlerts is the most that one message may hold. Zero sets no limit.
	MaxAlerts int
	// MixesTeams says that people read its messages, so that one may cover several teams.
	MixesTeams bool
	// Pages says that each thread is one alert there. A message opens or repeats one thread, or else closes it.
	Pages bool
	// Edits says that each thread is one post there, which later messages edit and reply to.
	Edits bool
	// Leases says that it ends an alert which it stops hearing of, and that it does its own grouping.
	Leases bool
	// LossOpenFor is how long a loss that is already over must stay open there, for anyone to be told of it.
	LossOpenFor time.Duration
	Pace        Pace
}

// Pace allows one message each Interval, and Burst more at once after a quiet time.
type Pace struct {
	Interval time.Duration
	Burst    int
}

// Next takes the time that it returned for the previous message, and returns
// when the message after the one sent now may go.
func (p Pace) Next(previous, now time.Time) time.Time {
	rested := now.Add(-time.Duration(p.Burst) * p.Interval)
	return latest(previous, rested).Add(p.Interval)
}

// Address is one of a receiver's email recipients or Alertmanager URLs. Any other receiver has just one.
type Address struct {
	// Label tells it from the receiver's other addresses, as "to[1]" does. It is empty if there are none.
	Label string
	// Hash is that of an email recipient, which finds it again when the list is reordered.
	Hash string
}

// Outcome is how an attempt went.
type Outcome struct {
	Result Result
	Reason string        // of a failure; it holds no secret
	Pause  time.Duration // that the receiver asks for, even after a success
	// Interrupted says that a reload or a shutdown cut the attempt short, which is no fault of the receiver's.
	Interrupted bool

	// Post is the one that stands for the thread of a message that was delivered, at a receiver that edits.
	Post Post
	// Edit is about the message's edit, if it had one. The other fields are about its news alone.
	Edit EditOutcome
}

// Result says whether a message arrived.
type Result uint8

// The results.
const (
	Delivered   Result = iota
	Retryable          // The receiver is down or busy.
	Unconfirmed        // There was no answer, so the message may have arrived.
	Refused            // That is probably for the address or the credentials, but perhaps for the message.
	Permanent          // The message can never be delivered.
)

// Connector connects to receivers. Keep one for all of them and through reloads, since
// mail servers limit connections and failed logins. The zero value uses the network.
type Connector struct {
	// Transport stands in for the network, if it is not nil. One that also has a DialContext method carries email too.
	Transport    http.RoundTripper
	smtpAccounts smtpAccounts
}

// Connection reaches the addresses of one receiver. It is safe for concurrent use.
type Connection struct {
	network   *network
	addresses []Address
	notifiers []notifier // one for each address
}

// Connect takes a valid receiver. It opens no socket yet.
func (c *Connector) Connect(r Receiver) (*Connection, error) {
	n, err := newNetwork(r, c.Transport, &c.smtpAccounts)
	if err != nil {
		return nil, err
	}
	return &Connection{n, r.Addresses(), r.service().notifiers(n)}, nil
}

// Send makes one attempt to deliver a message to the address at a position.
func (c *Connection) Send(ctx context.Context, position int, m *Message) Outcome {
	o := c.notifiers[position].notify(ctx, m)
	if o.Result == Delivered {
		return o
	}
	if label := c.addresses[position].Label; label != "" {
		o.Reason = label + ": " + o.Reason
	}
	o.Interrupted = o.Interrupted || ctx.Err() != nil
	return o
}

// Close closes the idle sockets, and interrupts the emails that wait for their turn. Other attempts go on.
func (c *Connection) Close() {
	c.network.client.CloseIdleConnections()
	close(c.network.retired)
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
