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
	sinks   []logs.Connector // of the last request that succeeded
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
	c.err, c.endedAt = err, time.Now()
	if err == nil {
		c.sinks = sinks
	}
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
	latest, unheardOf := &logs.Connect{Answered: make([]bool, len(w.clusters))}, map[string]bool{}
	for i, c := range w.clusters {
		c.mu.Lock()
		latest.Answered[i] = c.err == nil && time.Since(c.endedAt) <= w.maxAge
		if c.err != nil {
			latest.Problems = append(latest.Problems, fmt.Sprintf("Could not read Kafka Connect at connect[%d]: %s", i, c.err))
		}
		for _, sink := range c.sinks {
			if latest.Answered[i] {
				latest.Sinks = append(latest.Sinks, sink)
			} else {
				unheardOf[sink.Name] = true
			}
		}
		c.mu.Unlock()
	}
	latest.Sinks = withoutStandbys(latest.Sinks, unheardOf)
	return latest
}

// withoutStandbys sorts the sinks, and keeps one of each name. A cluster that stands by for another has the same
// sinks, paused or stopped. Such a copy speaks neither for the active one, nor for one whose cluster is silent.
func withoutStandbys(sinks []logs.Connector, unheardOf map[string]bool) []logs.Connector {
	sinks = slices.DeleteFunc(sinks, func(sink logs.Connector) bool { return sink.Paused() && unheardOf[sink.Name] })
	slices.SortStableFunc(sinks, func(a, b logs.Connector) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), logs.FalseFirst(a.Paused(), b.Paused()))
	})
	return slices.CompactFunc(sinks, func(a, b logs.Connector) bool { return a.Name == b.Name })
}

// Close ends the requests under way, and closes the sockets.
func (w *Watcher) Close() {
	w.cancel()
	for _, c := range w.clusters {
		<-c.ended
		c.Close()
	}
}
