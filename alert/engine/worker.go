package engine

import (
	"context"
	"sync"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/alert/route"
)

// worker sends one outbox what it is owed, one message at a time.
type worker struct {
	*Engine
	outbox *route.Outbox
	owed   signal // What it is owed may have changed.
	stop   context.CancelFunc
}

// attempt is a message on its way.
type attempt struct {
	batch      *route.Batch
	message    *notify.Message // nil until it is sent
	connection *notify.Connection
	position   int
	saved      *save // nil if the message need not be stored
}

// runWorkers keeps one worker for each outbox, and wakes those whose debts may have changed.
func (e *Engine) runWorkers(ctx context.Context, running *sync.WaitGroup) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for outbox, w := range e.workers {
		if outbox.Removed {
			w.stop()
			delete(e.workers, outbox)
		}
	}
	for outbox := range e.router.Outboxes() {
		if e.workers[outbox] == nil {
			ctx, stop := context.WithCancel(ctx)
			w := &worker{Engine: e, outbox: outbox, owed: newSignal(), stop: stop}
			e.workers[outbox] = w
			running.Go(func() { w.run(ctx) })
		}
		if outbox.TakeOutdated() {
			e.workers[outbox].owed.raise()
		}
	}
}

func (w *worker) run(ctx context.Context) {
	for ctx.Err() == nil {
		a, wakeAt := w.begin()
		if a == nil {
			w.owed.wait(ctx, wakeAt)
			continue
		}
		w.finish(a, w.send(ctx, a))
	}
}

// begin picks the next message. With nothing to send, it returns when there will be, if it knows.
func (w *worker) begin() (*attempt, time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.outbox.IsActive() {
		return nil, time.Time{}
	}
	now, before := time.Now(), w.outbox.Backlog()
	batch, wakeAt := w.router.Owed(w.outbox, now)
	if batch != nil || w.outbox.Backlog() != before {
		w.wake.raise() // There is something to save, or to show.
	}
	if batch == nil {
		return nil, wakeAt
	}
	w.router.Begin(w.outbox, batch, now)
	a := &attempt{batch: batch, connection: w.connections[w.outbox.Receiver], position: w.outbox.Position}
	if w.outbox.Sending != nil {
		a.saved = w.nextSave()
	}
	return a, time.Time{}
}

// send waits for the state file, which then has all earlier receipts too. So a kill repeats this message and no other.
func (w *worker) send(ctx context.Context, a *attempt) notify.Outcome {
	if a.saved != nil {
		_ = a.saved.wait(ctx) // A disk that fails must not hold back an alert.
	}
	giveBack := w.turns.take(ctx, a.batch.Len())
	defer giveBack()
	a.message = w.compose(a.batch)
	if ctx.Err() != nil {
		return notify.Outcome{Result: notify.Retryable, Interrupted: true}
	}
	overtime := time.AfterFunc(longestTurn, giveBack)
	defer overtime.Stop()
	return a.connection.Send(ctx, a.position, a.message)
}

func (w *worker) compose(batch *route.Batch) *notify.Message {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.router.Compose(w.outbox, batch)
}

func (w *worker) finish(a *attempt, outcome notify.Outcome) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.logAttempt(a.message, outcome, w.router.Finish(w.outbox, a.batch, outcome, time.Now()))
	w.wake.raise()
}
