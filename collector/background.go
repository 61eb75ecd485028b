package collector

import (
	"context"
	"time"
)

// background runs one read at a time beside the polls, and holds its result
// until a poll takes it. The read must touch nothing that a poll does.
type background[T any] struct {
	done    chan struct{} // nil while there is neither a read nor a result
	began   time.Time
	result  T
	took    time.Duration
	wasSlow bool // The read before this one took longer than take would wait.
}

func (r *background[T]) busy() bool { return r.done != nil }

// start begins a read, which ends early if the pool drops the broker.
func (r *background[T]) start(b *broker, read func(context.Context) T) {
	r.done, r.began = make(chan struct{}), time.Now()
	b.background.Go(func() {
		defer close(r.done)
		r.result = read(b.ctx)
		r.took = time.Since(r.began)
	})
}

// take returns the result if it is there within wait of the read's start. It
// does not wait at all after a read that took longer.
func (r *background[T]) take(ctx context.Context, wait time.Duration) (result T, ok bool) {
	if r.busy() && !r.wasSlow {
		waitFor(ctx, r.done, wait-time.Since(r.began))
	}
	select {
	case <-r.done:
		result = r.result
		*r = background[T]{wasSlow: r.took > wait}
		return result, true
	default:
		return result, false
	}
}
