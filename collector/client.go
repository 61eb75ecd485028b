package collector

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/kafka"
)

// client is one connection to a broker, whose requests are counted.
type client struct {
	*kafka.Client
	counts    *requestCounts
	countAs   string      // in place of the API's name
	answering atomic.Bool // its last request succeeded
}

// Request gives a connection that was working a second try, since one can die unnoticed between polls.
func (c *client) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	for mayRetry := c.answering.Load(); ; mayRetry = false {
		response, err := c.Client.Request(ctx, request)
		if errors.Is(err, kafka.ErrNotOffered) {
			return nil, err // nothing was sent
		}
		failed := err != nil && ctx.Err() == nil
		c.counts.add(cmp.Or(c.countAs, kmsg.NameForKey(request.Key())), failed)
		c.answering.Store(err == nil)
		if !failed || !mayRetry || timedOut(err) {
			return response, err
		}
	}
}
