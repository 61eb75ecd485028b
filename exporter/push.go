package exporter

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/rs/zerolog"
)

// target is an OTLP endpoint for as long as its options stay the same.
type target struct {
	options *OTLPOptions
	current context.Context // ends when a reload changes them
	replace context.CancelFunc
}

func newTarget(options *OTLPOptions) *target {
	current, replace := context.WithCancel(context.Background())
	return &target{options, current, replace}
}

// pushCounts count series, and failed requests, over all targets.
type pushCounts struct{ sent, dropped, failures int }

// pusher sends to one target.
type pusher struct {
	*target
	exporter *Exporter
	log      zerolog.Logger
	next     time.Time // when a push is due
	failing  bool      // A request has failed, and the log has said so.
	ledger   ledger

	// Of the last push that got through.
	start      time.Time // of the counters
	firstPolls int
}

// Push sends the metrics to the OTLP endpoint, whenever one is configured, until
// ctx ends, and then ends their series. It holds no lock while it encodes or
// sends, so it delays no poll or scrape.
func (e *Exporter) Push(ctx context.Context, log zerolog.Logger) {
	p := pusher{target: newTarget(nil), exporter: e, log: log}
	for ctx.Err() == nil {
		s := e.current.Load()
		if p.target != s.target {
			p.retarget(ctx, s.target)
			continue // that can take seconds, in which the state may have changed
		}
		var due <-chan time.Time
		if p.options != nil && slices.ContainsFunc(s.clusters, func(c cluster) bool { return c.report != nil }) {
			due = time.After(time.Until(p.next))
		}
		select {
		case <-due:
			p.push(ctx, s)
		case <-e.changed:
		case <-ctx.Done():
		}
	}
	p.farewell(ctx)
}

// retarget takes up the options of a start-up or a reload.
func (p *pusher) retarget(ctx context.Context, next *target) {
	// An endpoint that is failing gets no farewell, which would only delay the one that replaces it.
	if p.leavesEndpoint(next) && !p.failing {
		p.farewell(ctx)
	}
	// The ledger stays even for a new endpoint, since it may lead to the same backend.
	*p = pusher{target: next, exporter: p.exporter, log: p.log, ledger: p.ledger}
	if next.options == nil {
		p.count(0, p.ledger.live.count()+p.ledger.ended.count()) // their end markers have nowhere to go
		p.ledger = ledger{}
		return
	}
	for _, err := range p.exporter.resource.ignored {
		p.log.Error().Err(err).Msg("the OTLP push ignores a malformed environment variable")
	}
}

func (t *target) leavesEndpoint(next *target) bool {
	if t.options == nil {
		return false
	}
	return next.options == nil || !reflect.DeepEqual(t.options.Endpoint, next.options.Endpoint)
}

func (p *pusher) push(ctx context.Context, s *state) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.current, cancel)()

	p.next = time.Now().Add(p.options.interval())
	now := p.ledger.stamp(time.Now())
	// Some counters outlive a restart. A point that starts at its own time tells
	// the receiver that its value is no increase, so a cluster's first points do.
	start, firstPolls := p.start, s.firstPolls
	if firstPolls != p.firstPolls {
		start = now
	}
	// All are made first, so that a slow endpoint holds these few bytes and not an old report.
	batches, current := p.exporter.batches(s, start, now)
	series := current.count()
	droppedEnds := p.ledger.advance(current)

	sent, settled := p.sendAll(ctx, batches)
	p.count(sent, series-sent+droppedEnds)
	if gotThrough := settled == series && sent > 0; !gotThrough {
		return // the end markers wait for a push that does
	}
	p.start, p.firstPolls = start, firstPolls
	// The end markers follow the values, so that a group is never without a status between two requests.
	allEnded := p.sendEnds(ctx, start, now)
	if p.failing && sent == series && allEnded {
		p.failing = false
		p.log.Info().Msg("the OTLP push works again")
	}
}

func (p *pusher) count(sent, dropped int) {
	p.exporter.change(func(next *state) {
		next.pushed.sent += sent
		next.pushed.dropped += dropped
	})
}

// failed counts a failed request, and warns of the first since a push that was whole.
func (p *pusher) failed(reason string) {
	p.exporter.change(func(next *state) { next.pushed.failures++ })
	level := zerolog.WarnLevel
	if p.failing {
		level = zerolog.DebugLevel
	}
	p.failing = true
	p.log.WithLevel(level).Str("reason", reason).Msg("the OTLP push failed")
}

// batches returns what a scrape of the state would hold, less go_gc_duration_seconds, which is neither a gauge nor a counter.
func (e *Exporter) batches(s *state, start, now time.Time) ([]batch, seriesSet) {
	out := newOTLPWriter(e.resource.encoded, start, now)
	e.write(out, s)
	for _, family := range e.gather() {
		empty := out.beginFamily(family.GetName(), family.GetHelp())
		for _, metric := range family.GetMetric() {
			of := empty
			for _, label := range metric.GetLabel() {
				of = out.label(of, label.GetName(), label.GetValue())
			}
			switch {
			case metric.Gauge != nil:
				out.decimal(of, metric.GetGauge().GetValue())
			case metric.Counter != nil:
				out.decimal(of, metric.GetCounter().GetValue())
			}
		}
		out.endFamily()
	}
	out.endBatch()
	return out.batches, out.valued
}
