package exporter

import (
	"context"
	"time"
)

const (
	// spareEnds is how many end markers may wait beyond those that would end a
	// whole push. It bounds what series that come and go in an outage can pile up.
	spareEnds = 100_000
	// farewellTimeout is how long an endpoint may hold up a shutdown. Docker kills a process after 10 s.
	farewellTimeout = 5 * time.Second
)

// ledger holds the series that a backend may be showing. A backend cannot tell a
// series that has ended from one that is late, so it shows the last value for
// minutes unless it gets an end marker: a point with the flag NO_RECORDED_VALUE.
type ledger struct {
	// live are the series of the latest push, even if it failed, since only the reply may have been lost.
	live seriesSet
	// ended are the series of earlier pushes whose end markers have yet to be delivered.
	ended seriesSet

	largestPush int // in series
	lastStamp   time.Time
}

// stamp returns the time for the next points. Prometheus keeps milliseconds,
// and refuses a whole request if it gives a series two values at one time.
func (l *ledger) stamp(now time.Time) time.Time {
	if earliest := l.lastStamp.Add(time.Millisecond); now.Before(earliest) {
		now = earliest
	}
	l.lastStamp = now
	return now
}

// advance takes the series of a new push, and returns how many end markers it had no room
// for. It drops the newest, since an outage has kept their series from the backend too.
func (l *ledger) advance(current seriesSet) (dropped int) {
	l.largestPush = max(l.largestPush, current.count())
	l.ended = l.ended.without(current) // a series that is back must not be ended
	gone := l.live.without(current)
	room := l.largestPush + spareEnds - l.ended.count()
	l.ended.addRange(gone, 0, room)
	l.live = current
	return max(0, gone.count()-room)
}

// settle forgets the first so many of the series that have ended.
func (l *ledger) settle(series int) {
	waiting := seriesSet{}
	waiting.addRange(l.ended, series, l.ended.count())
	l.ended = waiting
}

// sendEnds sends the end markers that wait, and returns whether all were accepted. They have
// requests of their own, so that an endpoint that rejects them rejects no value with them.
func (p *pusher) sendEnds(ctx context.Context, start, now time.Time) (whole bool) {
	waiting := p.ledger.ended.count()
	if waiting == 0 {
		return true
	}
	accepted, settled := p.sendAll(ctx, p.exporter.endBatches(p.ledger.ended, start, now))
	p.ledger.settle(settled)
	p.count(0, settled-accepted)
	return accepted == waiting
}

// endBatches returns an end marker for each series, in the order in which settle counts them.
func (e *Exporter) endBatches(ended seriesSet, start, now time.Time) []batch {
	out := newOTLPWriter(e.resource.encoded, start, now)
	for _, list := range ended.lists() {
		empty := out.beginFamily(list.name, list.help)
		for of := range list.all() {
			out.endMarker(append(empty, of...))
		}
		out.endFamily()
	}
	out.endBatch()
	return out.batches
}

// farewell ends every series, as Prometheus does those of a target that it can no longer scrape.
// It runs even if ctx has ended, since that is how a shutdown begins.
func (p *pusher) farewell(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
	defer cancel()
	p.next = time.Now().Add(farewellTimeout) // retries go on until then
	p.count(0, p.ledger.advance(seriesSet{}))
	now := p.ledger.stamp(time.Now())
	start := p.start
	if start.IsZero() {
		start = now
	}
	if !p.sendEnds(ctx, start, now) {
		p.log.Warn().Msg("some series could not be ended over OTLP, so the backend shows them until they expire")
	}
}
