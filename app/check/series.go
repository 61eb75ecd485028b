package check

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/app/config"
	"lagwatch/collector"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/exporter"
	"lagwatch/internal/text"
)

// ageTimeout is how long the count waits for the ages of unread records, each of which is a series.
const ageTimeout = 3 * time.Second

// Series polls each cluster that passed its check, and says how many series it would have at each granularity.
// It takes the sections that Clusters returned.
func Series(ctx context.Context, c *config.Config, clusters []Section) Section {
	var usable []collector.Cluster
	for i, section := range clusters {
		if !section.Failed() {
			usable = append(usable, c.Clusters[i])
		}
	}
	title := fmt.Sprintf("Series for Prometheus (metrics.granularity is %s)", c.Metrics.Granularity)
	return Section{title: title, lines: inParallel(usable, func(cluster collector.Cluster) line {
		report, err := pollOnce(ctx, c, cluster)
		if err != nil {
			return line{markOff, fmt.Sprintf("%s: cannot be counted: %v", cluster.Name, err)}
		}
		return line{markOK, cluster.Name + ": " + seriesCounts(report, c.Metrics)}
	})}
}

func pollOnce(ctx context.Context, c *config.Config, cluster collector.Cluster) (*health.Report, error) {
	options := c.Collector
	options.Shard, cluster.Connect = logs.Shard{}, nil // The count is that of all shards, and Connect adds no series.
	poller, err := collector.New(cluster, options, health.Memory{}, zerolog.Nop())
	if err != nil {
		return nil, err
	}
	defer poller.Close()
	poller.SetTeams(c.Owners())
	report := poller.Snapshot(ctx, ageTimeout)
	return report, report.Err
}

// seriesCounts says "about", since one poll shows neither rates nor which groups are late.
func seriesCounts(report *health.Report, options exporter.Options) string {
	var counts []string
	for _, granularity := range exporter.Granularities() {
		options.Granularity = granularity
		counts = append(counts, fmt.Sprintf("%s at %s", text.Count(int64(exporter.CountSeries(report, options))), granularity))
	}
	return "about " + strings.Join(counts, ", ")
}
