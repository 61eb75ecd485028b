package web

import (
	"time"

	"lagwatch/collector/logs"
)

// Data is stale once this many polls are overdue, but a slow poll at a very
// short interval is not worth a warning.
const (
	stalePolls    = 3
	minStaleAfter = 10 * time.Second
)

// freshness says how far a cluster's figures can be trusted.
type freshness struct {
	Name     string                `json:"name"`
	PolledAt logs.Maybe[time.Time] `json:"polled_at"` // the last poll, failed or not
	ReadAt   logs.Maybe[time.Time] `json:"read_at"`   // the last that did not fail
	Stale    bool                  `json:"stale"`
	Error    logs.Maybe[string]    `json:"error"`
	Problems []string              `json:"problems"`
	Vanished bool                  `json:"groups_vanished"`
	Shard    logs.Maybe[string]    `json:"shard"`
	// Bootstrap is a broker's address, for the commands of Kafka's own tools.
	Bootstrap logs.Maybe[string] `json:"bootstrap_server"`
}

func (req request) freshness() []freshness {
	return present(req.chosen, func(c cluster) freshness {
		f := freshness{Name: c.name, Stale: true, Problems: []string{}}
		report := c.report
		if report == nil {
			return f
		}
		f.PolledAt = logs.Some(report.Time)
		f.ReadAt = logs.Maybe[time.Time]{Value: c.lastRead, Known: !c.lastRead.IsZero()}
		f.Stale = report.Err != nil || req.now.Sub(report.Time) > max(stalePolls*req.pollInterval, minStaleAfter)
		f.Problems, f.Vanished = append(f.Problems, report.Problems...), report.Vanished
		f.Shard = logs.Maybe[string]{Value: report.Shard.String(), Known: report.Shard.Count > 1}
		if len(report.Brokers) > 0 {
			f.Bootstrap = logs.Some(report.Brokers[0].Address)
		}
		if report.Err != nil {
			f.Error = logs.Some(report.Err.Error())
		}
		return f
	})
}
