package connect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"lagwatch/collector/logs"
)

// Watcher asks the Connect clusters of one Kafka cluster in the background, so that no poll waits for them.
// Its methods are for one goroutine.
type Watcher struct {
	clusters []*cluster
	maxAge   time.Duration

	ctx    context.Context
	cancel context.CancelFunc
}

// cluster is one Connect cluster and its last answer.
type cluster struct {
	*Client
	ended chan struct{} // It is closed unless a request is under way.

	mu      sync.Mutex
	sinks   []logs.Connector
	err     error
	endedAt time.Time // of the last request; zero if none has ended
}

// NewWatcher uses no network yet. The timeout is for one request.
func NewWatcher(clusters []Options, pollInterval, timeout time.Duration) *Watcher {
	// A slow request ends after its poll, so its answer has to last until the next one.
	w := &Watcher{maxAge: 2*pollInterval + timeout}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	for _, options := range clusters {
		c := &cluster{Client: NewClient(options, timeout), ended: make(chan struct{})}
		close(c.ended)
		w.clusters = append(w.clusters, c)
	}
	return w
}

// Ask sends a request to each cluster that has none under way, and returns at once.
func (w *Watcher) Ask() {
	for _, c := range w.clusters {
		select {
		case <-c.ended:
			c.ended = make(chan struct{})
			go c.ask(w.ctx, c.ended)
		default:
		}
	}
}

func (c *cluster) ask(ctx context.Context, ended chan<- struct{}) {
	defer close(ended)
	sinks, err := c.Sinks(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sinks, c.err, c.endedAt = sinks, err, time.Now()
}

// Wait returns once the requests under way have ended, or after a time.
func (w *Watcher) Wait(ctx context.Context, patience time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, c := range w.clusters {
		select {
		case <-c.ended:
		case <-ctx.Done():
		}
	}
}

// Latest returns what the clusters last answered, or nil if none is configured.
func (w *Watcher) Latest() *logs.Connect {
	if len(w.clusters) == 0 {
		return nil
	}
	latest := &logs.Connect{Answered: make([]bool, len(w.clusters))}
	for i, c := range w.clusters {
		c.mu.Lock()
		switch {
		case c.err != nil:
			latest.Problems = append(latest.Problems, fmt.Sprintf("Could not read Kafka Connect at connect[%d]: %s", i, c.err))
		case time.Since(c.endedAt) <= w.maxAge:
			latest.Answered[i], latest.Sinks = true, append(latest.Sinks, c.sinks...)
		}
		c.mu.Unlock()
	}
	// Two clusters can have a sink of one name, as when one stands by for the other. The busier one is the group's.
	running := func(sink *logs.Connector) int { return len(sink.TasksThatAre(logs.ConnectRunning)) }
	slices.SortStableFunc(latest.Sinks, func(a, b logs.Connector) int {
		if a.Name != b.Name {
			return cmp.Compare(a.Name, b.Name)
		}
		return cmp.Compare(running(&b), running(&a))
	})
	latest.Sinks = slices.CompactFunc(latest.Sinks, func(a, b logs.Connector) bool { return a.Name == b.Name })
	return latest
}

// Close ends the requests under way, and closes the sockets.
func (w *Watcher) Close() {
	w.cancel()
	for _, c := range w.clusters {
		<-c.ended
		c.Close()
	}
}
