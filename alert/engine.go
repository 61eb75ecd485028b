// Package alert turns lag.Reports into alerts, and decides who is told of them and when.
package alert

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"lagwatch/alert/notify"
	"lagwatch/collector/lag"
	"lagwatch/internal/store"
)

// Config is all that a reload can change.
type Config struct {
	Options
	Receivers notify.Receivers
	// Clusters names those that are polled. The alerts of any other are resolved.
	Clusters []string
	// ExternalURL is where people reach the page. Without it messages have no link.
	ExternalURL string
	// OnChange, if set, is called as each alert fires or resolves, whatever
	// receivers there are. It must be quick, and must not call the Engine.
	OnChange func(Alert)
}

// Engine evaluates rules and delivers their messages. It is safe for concurrent use.
type Engine struct{}

// New returns an engine that carries on from the state in st. It sends nothing before Run.
func New(config Config, st *store.Store, log zerolog.Logger) (*Engine, error) { return &Engine{}, nil }

// Configure applies a reload. On an error nothing changes.
func (e *Engine) Configure(config Config) error { return nil }

// Observe hands over a poll's report, failed or not, and returns at once.
func (e *Engine) Observe(report *lag.Report) {}

// Run evaluates and delivers until ctx ends. Close the store only after it returns.
func (e *Engine) Run(ctx context.Context) { <-ctx.Done() }

// Alerts returns the pending and firing alerts, gravest first.
func (e *Engine) Alerts() []Alert { return nil }

// AlertsOf is Alerts for one group.
func (e *Engine) AlertsOf(cluster, group string) []Alert { return nil }

// Receivers says how delivery is going, in the configuration's order.
func (e *Engine) Receivers() []notify.Status { return nil }

// Collectors returns the engine's own metrics, to be registered once.
func (e *Engine) Collectors() []prometheus.Collector { return nil }

// Silences returns those that are active or still to start, the first to end first.
func (e *Engine) Silences() []Silence { return nil }

// AddSilence stores a silence and returns it with its id. It starts now unless
// StartsAt is later. Every error is the caller's fault.
func (e *Engine) AddSilence(silence Silence) (Silence, error) { return silence, nil }

// ExpireSilence ends a silence now and returns it. The only error is ErrNoSilence.
func (e *Engine) ExpireSilence(id string) (Silence, error) { return Silence{}, ErrNoSilence }
