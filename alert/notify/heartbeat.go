package notify

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/internal/outbound"
	"lagwatch/internal/setting"
)

const minHeartbeatGap = time.Second

// HeartbeatOptions is the heartbeat section of the configuration.
type HeartbeatOptions struct {
	URL setting.Secret `koanf:"url"`
}

// Validate reports a setting that cannot work. Nil options are valid, and mean no heartbeat.
func (o *HeartbeatOptions) Validate() error {
	if o == nil {
		return nil
	}
	return urlEndpoint(o.URL).Validate()
}

// Heartbeat calls a URL, so that an outside service notices when the calls
// stop. It is safe for concurrent use.
type Heartbeat struct {
	log     zerolog.Logger
	network *network
	options atomic.Pointer[HeartbeatOptions]
	due     chan struct{}
}

// NewHeartbeat returns one that calls nothing until it is configured. A nil transport means the network.
func NewHeartbeat(log zerolog.Logger, transport http.RoundTripper) *Heartbeat {
	n, _ := newNetwork(Receiver{}, transport, nil) // only a ca_file can fail
	return &Heartbeat{log: log, network: n, due: make(chan struct{}, 1)}
}

// Configure sets what is called. Nil turns the heartbeat off.
func (h *Heartbeat) Configure(options *HeartbeatOptions) { h.options.Store(options) }

// Beat asks for a call and returns at once. Beats that come during a call make one more.
func (h *Heartbeat) Beat() {
	select {
	case h.due <- struct{}{}:
	default:
	}
}

// Run makes the calls until ctx ends. One that fails is not tried again, since the next beat is fresher.
func (h *Heartbeat) Run(ctx context.Context) {
	defer h.network.client.CloseIdleConnections()
	failing := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-h.due:
		}
		options := h.options.Load()
		if options == nil {
			continue
		}
		o := h.call(ctx, urlEndpoint(options.URL))
		switch failed := o.Result != Delivered; {
		case ctx.Err() != nil || failed == failing:
		case failed:
			failing = true
			h.log.Warn().Str("reason", o.Reason).Msg("the heartbeat cannot be sent; it is tried again after each poll")
		default:
			failing = false
			h.log.Info().Msg("the heartbeat is sent again")
		}
		select {
		case <-ctx.Done():
		case <-time.After(minHeartbeatGap):
		}
	}
}

func (h *Heartbeat) call(ctx context.Context, to outbound.Endpoint) Outcome {
	request, err := to.Request(ctx, http.MethodGet, nil)
	if err != nil {
		return Outcome{Result: Retryable, Reason: err.Error()}
	}
	o, _ := h.network.do(request)
	o.Reason = outbound.Redact(o.Reason, to.Secrets())
	return o
}
