package check

import (
	"context"
	"fmt"
	"slices"
	"time"

	"lagwatch/collector/connect"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// checkConnect tries each Kafka Connect of the cluster. KafkaID is the cluster's own, or "" if that is not known.
func (c *clusterCheck) checkConnect(ctx context.Context, kafkaID string, timeout time.Duration) {
	findings := inParallel(c.cluster.Connect, func(options connect.Options) line { return tryConnect(ctx, options, kafkaID, timeout) })
	for i, found := range findings {
		c.addf(found.mark, "Kafka Connect at connect[%d]: %s", i, found.text)
	}
}

func tryConnect(ctx context.Context, options connect.Options, kafkaID string, timeout time.Duration) line {
	client := connect.NewClient(options, timeout)
	defer client.Close()
	sinks, err := client.Sinks(ctx)
	if err != nil {
		return line{markFail, err.Error()}
	}
	var failed []string
	for i := range sinks {
		if sinks[i].AnyFailed() || sinks[i].State == logs.ConnectFailed {
			failed = append(failed, sinks[i].Name)
		}
	}
	found := text.Plural(len(sinks), "sink connector")
	if slices.Sort(failed); len(failed) > 0 {
		found += ", with a failure in " + text.Few(failed, maxNamed)
	}
	// The daemon never asks for this, so a proxy that withholds it is no fault.
	workersID, _ := client.KafkaClusterID(ctx)
	if workersID != "" && kafkaID != "" && workersID != kafkaID {
		return line{markWarn, fmt.Sprintf("%s, but its workers use the Kafka cluster %s, and this is %s; list it under the cluster that its sinks read", found, workersID, kafkaID)}
	}
	return line{markOK, found}
}
