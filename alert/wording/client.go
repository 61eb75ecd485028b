package wording

import (
	"strings"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// Client is a kind of consumer, as far as its group shows. Advice that suits one can be wrong for another.
type Client string

// The kinds, as the API names them.
const (
	Subscriber Client = "subscriber" // It joins its group.
	Assigner   Client = "assigner"   // It commits without joining, as Flink and Spark do.
	Sink       Client = "connector"  // It is linked to a connector, or has the name that Connect gives its sinks' groups.
)

// ClientOf returns a group's kind of client.
func ClientOf(g *health.Group) Client {
	switch {
	case g.Connector != nil, strings.HasPrefix(g.Name, logs.SinkPrefix):
		return Sink
	case g.Standalone:
		return Assigner
	}
	return Subscriber
}
