package alert

import (
	"slices"
	"strings"
	"time"
)

// Receipt is what one address of a receiver has accepted about a stage. The stages of one message
// share it, so it is replaced and never changed. Its JSON is part of the state file's format.
type Receipt struct {
	// Outbox is the key of the address's outbox, which a later receiver of the same name does not get.
	Outbox   string `json:"outbox"`
	Receiver string `json:"receiver"`
	// Address tells it from the receiver's other addresses, if it has any, as "to[1]" does.
	Address string `json:"address,omitempty"`

	Knows Knowledge `json:"knows,omitempty"`
	// InDoubt says that a firing or a resolve got no answer, so the receiver may know more than Knows says.
	InDoubt bool `json:"in_doubt,omitzero"`
	// Dropped says that lagwatch stopped trying, because the receiver was removed or the incident grew too old.
	Dropped bool `json:"dropped,omitzero"`
	// Thread is the id of the first message about the incident. It is PagerDuty's key, and what later emails reply to.
	Thread string `json:"thread,omitempty"`
	// Message is the id of the last message that was accepted, and Renewals the stage's count as of then.
	Message  string `json:"message,omitempty"`
	Renewals int    `json:"renewals,omitzero"`

	// These say when each kind of message was accepted. Repeated is the last firing or reminder.
	Fired      time.Time `json:"fired,omitzero"`
	Repeated   time.Time `json:"repeated,omitzero"`
	Resolved   time.Time `json:"resolved,omitzero"`
	Summarized time.Time `json:"summarized,omitzero"`

	// Attempt is the last message, if that has not been accepted.
	Attempt Attempt `json:"attempt,omitzero"`
}

// Knowledge is how far a receiver has got with a stage.
type Knowledge string

// What a receiver can know.
const (
	Unheard Knowledge = ""
	Heard   Knowledge = "firing" // It accepted the firing, and will be owed the resolve.
	Missed  Knowledge = "missed" // The stage ended unheard, and it is owed word of that.
	Done    Knowledge = "done"   // It is owed nothing more, unless the stage fires again.
)

// News is what a message says of a stage.
type News string

// The kinds of news.
const (
	FiringNews   News = "firing"
	ReminderNews News = "reminder"
	ResolveNews  News = "resolve"
	SummaryNews  News = "summary"
)

// Attempt is a message that has been tried. If the same news of the same stages is owed again, it keeps its id.
type Attempt struct {
	Message  string `json:"message,omitempty"`
	Stages   int    `json:"stages,omitzero"` // how many it held
	News     News   `json:"news,omitempty"`
	Renewals int    `json:"renewals,omitzero"`
	// SetAside says that it was refused or got no answer, so no other stage may join it.
	SetAside bool `json:"set_aside,omitzero"`
	// GivenUp is when the message itself was found to be at fault.
	GivenUp time.Time `json:"given_up,omitzero"`
	// Failure says why it was not accepted. It holds no secret.
	Failure string `json:"failure,omitempty"`
}

// IsOwed reports whether the receiver must still hear something once the stage has ended.
func (r *Receipt) IsOwed() bool { return r.Knows == Heard || r.Knows == Missed || r.InDoubt }

// Name is the receiver's, with its address if it has several.
func (r *Receipt) Name() string {
	if r.Address == "" {
		return r.Receiver
	}
	return r.Receiver + " (" + r.Address + ")"
}

// Receipts are sorted by outbox. A map would take several times the memory in a mass incident.
type Receipts []*Receipt

func (rs Receipts) search(outbox string) (index int, found bool) {
	return slices.BinarySearchFunc(rs, outbox, func(r *Receipt, key string) int { return strings.Compare(r.Outbox, key) })
}

// Of returns an outbox's receipt, or nil.
func (rs Receipts) Of(outbox string) *Receipt {
	if index, found := rs.search(outbox); found {
		return rs[index]
	}
	return nil
}

// Set adds a receipt, or replaces that of its outbox.
func (rs *Receipts) Set(r *Receipt) {
	if index, found := rs.search(r.Outbox); found {
		(*rs)[index] = r
	} else {
		*rs = slices.Insert(*rs, index, r)
	}
}

// ReceiptPool keeps one copy of equal receipts.
type ReceiptPool map[Receipt]*Receipt

// Get returns the pool's copy.
func (p ReceiptPool) Get(r Receipt) *Receipt {
	if p[r] == nil {
		p[r] = new(r)
	}
	return p[r]
}
