package check

import (
	"context"
	"fmt"
	"slices"

	"lagwatch/collector"
	"lagwatch/internal/text"
)

// checkTails says on which topics tails are read. It fetches nothing. It never fails and
// suggests no command, since Read opens the data itself and is fairly withheld.
func (c *clusterCheck) checkTails(ctx context.Context, b *broker, topics []string) {
	state, reason := c.tailsStatus(ctx, b, topics)
	c.addf(state, "reading tails: %s", reason)
}

func (c *clusterCheck) tailsStatus(ctx context.Context, b *broker, topics []string) (mark, string) {
	if !c.cluster.ReadsTails() {
		return markOff, "read_tails is false, so no record is fetched"
	}
	if len(topics) == 0 {
		return markOff, errNoTopic.Error()
	}
	grants, err := collector.ReadGrants(ctx, b, topics)
	if err != nil {
		return markOff, "cannot tell where Read is granted: " + err.Error()
	}
	granted := slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return !grants[topic] })
	switch len(granted) {
	case 0:
		return markOff, "Read, which is optional, is granted on no topic, so no record is fetched"
	case len(topics):
		return markOn, "Read is granted on every topic"
	}
	slices.Sort(granted)
	return markPart, fmt.Sprintf("Read is granted on %d of %s: %s", len(granted), text.Plural(len(topics), "topic"), text.Few(granted, maxNamed))
}
