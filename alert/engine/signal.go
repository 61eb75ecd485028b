package engine

import (
	"context"
	"time"
)

// signal wakes one goroutine, now or when it next waits.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait returns at the signal, when ctx ends, or at the given time unless that is zero.
func (s signal) wait(ctx context.Context, until time.Time) {
	var timeout <-chan time.Time
	if !until.IsZero() {
		timeout = time.After(time.Until(until))
	}
	select {
	case <-s:
	case <-timeout:
	case <-ctx.Done():
	}
}
