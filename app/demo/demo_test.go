//go:build long

package demo

import (
	"bufio"
	"context"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/exporter/exportertest"
)

func TestLongDemoShowsEveryScenarioWithinTwoMinutes(t *testing.T) {
	cfg := Defaults()
	cfg.Web.ListenAddress = "127.0.0.1:0"
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	printed, out := io.Pipe()
	var running sync.WaitGroup
	running.Go(func() {
		out.CloseWithError(Run(ctx, &cfg, Options{TempDir: t.TempDir(), Out: out, Log: zerolog.Nop()}))
	})
	defer running.Wait()
	defer printed.Close()
	defer cancel()

	awaited := map[string]bool{
		"RetentionRisk: warehouse-loader": true, "RetentionImminent: click-analytics": true, "DataLost: click-analytics": true,
		"ConsumerStalled: email-sender": true, "ConsumerStopped: billing-export": true, "ConsumerLagging: fraud-scoring": true,
		"TopicAbandoned: shipping": true, "NeverCommits: audit-trail": true, "RESOLVED  SearchIndexStale: search-indexer": true,
		"ConsumerStalled: bookkeeper": true, "ConsumerLagging: recommender": true, "ConsumerLagging: geo-enricher": true,
	}
	var metricsURL string
	lines := bufio.NewScanner(printed)
	for len(awaited) > 0 && lines.Scan() {
		t.Log(lines.Text())
		line := strings.ReplaceAll(lines.Text(), "`", "")
		if url := regexp.MustCompile(`http://\S+/metrics`).FindString(line); url != "" {
			metricsURL = url
		}
		if strings.Contains(line, ": checkout ") {
			t.Errorf("the healthy group has an alert: %s", line)
		}
		maps.DeleteFunc(awaited, func(alert string, _ bool) bool { return strings.Contains(line, alert) })
	}
	if len(awaited) > 0 {
		t.Fatalf("never printed: %q (%v)", slices.Sorted(maps.Keys(awaited)), lines.Err())
	}

	response, err := http.Get(metricsURL)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	scrape, err := exportertest.Parse(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	for group, status := range map[string]string{
		"checkout": "ok", "search-indexer": "catching_up", "fraud-scoring": "falling_behind", "email-sender": "stalled",
		"billing-export": "stopped", "warehouse-loader": "at_risk", "click-analytics": "losing_data", "audit-trail": "uncommitted",
	} {
		if got := scrape.With("kafka_consumergroup_status{", group); len(got.With(status)) != 1 {
			t.Errorf("want %s, got %v", status, got)
		}
	}
	for group, cause := range map[string]string{
		"billing-export": "no_members", "email-sender": "stuck_member", "bookkeeper": "stuck_partition", "recommender": "hot_partition",
		"geo-enricher": "consumer_slowdown", "fraud-scoring": "under_capacity", "warehouse-loader": "steady_delay",
	} {
		if got := scrape.With("_cause{", group); len(got.With(cause)) != 1 {
			t.Errorf("want %s to have the cause %s, got %v", group, cause, got)
		}
	}
	if rewinds := exportertest.Key("kafka_consumergroup_rewinds_total", "kafka_cluster", "demo", "consumergroup", "search-indexer", "topic", "orders"); scrape[rewinds] != 1 {
		t.Errorf("%s is %v", rewinds, scrape[rewinds])
	}
}
