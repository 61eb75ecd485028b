package route

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
)

// assignOutboxes gives each address the outbox that it had, if its receiver has kept its name and
// its team. An outbox that is left over is removed, unless its team's file is broken.
func (r *Router) assignOutboxes(now time.Time) {
	broken, byName := r.config.Teams.Broken(), map[string][]*Outbox{}
	oldestFirst := func(a, b *Outbox) int { return a.Since.Compare(b.Since) }
	for _, o := range slices.SortedFunc(maps.Values(r.outboxes), oldestFirst) {
		o.receiver, byName[o.Receiver] = nil, append(byName[o.Receiver], o)
	}
	r.byReceiver = map[string][]*Outbox{}
	for name, to := range r.receivers {
		belongsToOthers := func(o *Outbox) bool { return !o.Owner.PassesTo(ownerOf(to), broken) }
		addresses, own := to.Addresses(), slices.DeleteFunc(byName[name], belongsToOthers)
		outboxes := matchOutboxes(own, addresses)
		for position, address := range addresses {
			if outboxes[position] == nil {
				outboxes[position] = r.newOutbox(name, own, now)
			}
			r.connect(outboxes[position], to, address, position, now)
		}
		r.byReceiver[name] = outboxes
	}
	for _, o := range r.outboxes {
		switch {
		case o.IsActive():
		case o.Position == otherAddresses && (r.hasHeir(o, broken) || !o.Owner.MayReturn(broken)):
			r.forgetReceipts(o)
			r.remove(o)
		case !o.Owner.MayReturn(broken):
			r.remove(o)
		case !o.Paused:
			o.Paused = true
			r.touch(o)
		}
	}
}

func (r *Router) remove(o *Outbox) {
	o.Removed = true
	delete(r.outboxes, o.Key)
	r.touch(o)
}

// hasHeir reports whether the receiver of an outbox is configured, so that its addresses have taken over what it held.
func (r *Router) hasHeir(o *Outbox, broken []Owner) bool {
	to := r.receivers[o.Receiver]
	return to != nil && o.Owner.PassesTo(ownerOf(to), broken)
}

// otherAddresses is the position of an outbox that was converted from a state file which did not list a receiver's
// addresses. It has the receipts of each address that has no outbox of its own.
const otherAddresses = -1

// newOutbox adds an outbox. It starts with the receipts of the receiver's earlier outbox for otherAddresses, if there is one.
func (r *Router) newOutbox(receiver string, earlier []*Outbox, now time.Time) *Outbox {
	const keyLength = 10
	o := &Outbox{Key: strings.ToLower(rand.Text()[:keyLength]), Receiver: receiver, Since: now}
	r.outboxes[o.Key] = o
	if i := slices.IndexFunc(earlier, func(other *Outbox) bool { return other.Position == otherAddresses }); i >= 0 {
		r.copyReceipts(earlier[i], o)
	}
	return o
}

func (r *Router) copyReceipts(from, to *Outbox) {
	pool := alert.ReceiptPool{}
	for i := range r.incidents.All() {
		for _, s := range i.Stages {
			if receipt := s.Receipts.Of(from.Key); receipt != nil {
				copied := *receipt
				copied.Outbox = to.Key
				s.Receipts.Set(pool.Get(copied))
				r.incidents.Touch(i)
			}
		}
	}
}

// forgetReceipts leaves no trace of an outbox.
func (r *Router) forgetReceipts(o *Outbox) {
	for i := range r.incidents.All() {
		for _, s := range i.Stages {
			s.Receipts = slices.DeleteFunc(s.Receipts, func(receipt *alert.Receipt) bool { return receipt.Outbox == o.Key })
		}
		r.incidents.Touch(i)
	}
}

// matchOutboxes returns each address's outbox, or nil: the one with its hash,
// or else the one at its position that no other address has.
func matchOutboxes(outboxes []*Outbox, addresses []notify.Address) []*Outbox {
	matched := make([]*Outbox, len(addresses))
	find := func(fits func(*Outbox) bool) *Outbox {
		for _, o := range outboxes {
			if fits(o) && !slices.Contains(matched, o) {
				return o
			}
		}
		return nil
	}
	for i, address := range addresses {
		if address.Hash != "" {
			matched[i] = find(func(o *Outbox) bool { return o.Hash == address.Hash })
		}
	}
	for i := range addresses {
		if matched[i] == nil {
			matched[i] = find(func(o *Outbox) bool { return o.Position == i })
		}
	}
	return matched
}

// connect lets the outbox try again at once, since the address may have been corrected.
func (r *Router) connect(o *Outbox, to *notify.Receiver, address notify.Address, position int, now time.Time) {
	if o.Paused {
		o.Paused, o.Since = false, now
		r.touch(o)
	}
	owner := ownerOf(to)
	if o.Owner == nil || *o.Owner != *owner || o.Hash != address.Hash || o.Position != position {
		o.Owner, o.Hash, o.Position = owner, address.Hash, position
		r.touch(o)
	}
	o.receiver, o.traits, o.label = to, to.Traits(), address.Label
	o.retries.retryAt, o.retries.refusals = time.Time{}, nil
}

// reviseReceipts writes off what was owed to an outbox that is gone, and lets a firing that was given up be tried again.
func (r *Router) reviseReceipts(now time.Time) {
	pool, dropped := alert.ReceiptPool{}, map[string]bool{}
	for i := range r.incidents.All() {
		for _, s := range i.Stages {
			for _, receipt := range s.Receipts {
				switch {
				case r.outboxes[receipt.Outbox] == nil:
					if receipt.Knows != alert.Done && (s.End != nil || receipt.Attempt.Message != "") {
						dropped[receipt.Receiver] = true
					}
					r.writeOff(s, receipt, "it is no longer in the configuration", pool, now)
				case s.End == nil && !receipt.Attempt.GivenUp.IsZero():
					again := *receipt
					again.Attempt.GivenUp = time.Time{}
					s.Receipts.Set(pool.Get(again))
				}
			}
		}
	}
	for name := range dropped {
		r.noteDropped(name)
	}
}

// noteDropped counts, if the receiver is still there, that some of its messages will never be sent.
func (r *Router) noteDropped(receiver string) {
	r.changes.DroppedFor = append(r.changes.DroppedFor, receiver)
	if outboxes := r.byReceiver[receiver]; len(outboxes) > 0 {
		outboxes[0].counts.dropped++
	}
}
