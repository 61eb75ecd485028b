package web

import (
	"time"

	"lagwatch/collector/lag"
)

// Data is stale once this many polls are overdue, but a slow poll at a very
// short interval is not worth a warning.
const (
	stalePolls    = 3
	minStaleAfter = 10 * time.Second
)

// freshness says how far a cluster's figures can be trusted.
type freshness struct {
	Name     string               `json:"name"`
	PolledAt lag.Maybe[time.Time] `json:"polled_at"` // the last poll, failed or not
	ReadAt   lag.Maybe[time.Time] `json:"read_at"`   // the last that did not fail
	Stale    bool                 `json:"stale"`
	Error    lag.Maybe[string]    `json:"error"`
	Problems []string             `json:"problems"`
	Vanished bool                 `json:"groups_vanished"`
	Shard    lag.Maybe[string]    `json:"shard"`
	// Bootstrap is a broker's address, for the commands of Kafka's own tools.
	Bootstrap lag.Maybe[string] `json:"bootstrap_server"`
}

func (req request) freshness() []freshness {
	return present(req.scope, func(c cluster) freshness {
		f := freshness{Name: c.name, Stale: true, Problems: []string{}}
		report := c.report
		if report == nil {
			return f
		}
		f.PolledAt = lag.Some(report.Time)
		f.ReadAt = lag.Maybe[time.Time]{Value: c.lastRead, Known: !c.lastRead.IsZero()}
		f.Stale = report.Err != nil || req.now.Sub(report.Time) > max(stalePolls*req.pollInterval, minStaleAfter)
		f.Problems, f.Vanished = append(f.Problems, report.Problems...), report.Vanished
		f.Shard = lag.Maybe[string]{Value: report.Shard.String(), Known: report.Shard.Count > 1}
		if len(report.Brokers) > 0 {
			f.Bootstrap = lag.Some(report.Brokers[0].Address)
		}
		if report.Err != nil {
			f.Error = lag.Some(report.Err.Error())
		}
		return f
	})
}
