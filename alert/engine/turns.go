package engine

import (
	"context"
	"sync"
	"time"
)

// A message about hundreds of alerts takes megabytes while it is written and sent, and in a mass
// incident every receiver is owed one at the same moment. So large messages take turns.
const (
	largeMessage = 50 // alerts
	turnsAtOnce  = 8
	// longestTurn is how long a receiver that is slow to answer can hold up another.
	longestTurn = 250 * time.Millisecond
)

// turns holds one token for each turn that is taken.
type turns chan struct{}

// take waits for a turn, unless the message is small or ctx ends. The function that it returns may be called more than once.
func (t turns) take(ctx context.Context, alerts int) (giveBack func()) {
	if alerts < largeMessage {
		return func() {}
	}
	select {
	case t <- struct{}{}:
		return sync.OnceFunc(func() { <-t })
	case <-ctx.Done():
		return func() {}
	}
}
