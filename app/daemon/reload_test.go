package daemon

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lagwatch/exporter/exportertest"
)

const reloadSuccess = "lagwatch_config_reload_success{}"

func TestBadReloadChangesNothingButTheGauge(t *testing.T) {
	t.Parallel()
	kafka := behind(t)
	p := start(t, watching(kafka))
	expect(t, p.scrape(), exportertest.Scrape{reloadSuccess: 1})

	p.reload("clusters: [{name: renamed, brokers: '" + kafka.Brokers() + "'}]\npoll_interval: 15")
	kafka.Produce("orders", 0, 1)
	expect(t, p.afterPolls(2), exportertest.Scrape{reloadSuccess: 0, ofBilling("lag_sum"): 61})
	if log := p.log.String(); !strings.Contains(log, "write 15s") {
		t.Errorf("the log lacks the fix: %s", log)
	}

	p.reload(watching(kafka))
	expect(t, p.scrape(), exportertest.Scrape{reloadSuccess: 1})
}

func TestReloadAddsRemovesAndChangesClusters(t *testing.T) {
	t.Parallel()
	kept, other := behind(t), behind(t)
	kept.Commit("tmp-1", "orders", 0)
	p := start(t, fmt.Sprintf("clusters: [{name: default, brokers: '%s'}, {name: old, brokers: '%s'}]", kept.Brokers(), other.Brokers()))
	p.awaitValue(`lagwatch_up{kafka_cluster="old"}`, 1)
	p.afterPolls(1)
	kept.Commit("billing", "orders", 10)
	p.awaitValue(ofBilling("rewinds_total"), 1)

	p.reload(fmt.Sprintf("metrics: {granularity: topic}\nclusters: [{name: new, brokers: '%s'}, {name: default, brokers: '%s', groups: {exclude: tmp-.*}}]", other.Brokers(), kept.Brokers()))
	expectNone(t, p.scrape(), `kafka_cluster="old"`)
	p.awaitValue(`kafka_consumergroup_lag_sum{consumergroup="billing",kafka_cluster="new",topic="orders"}`, 60)
	scrape := p.afterPolls(2)
	expect(t, scrape, exportertest.Scrape{ofBilling("rewinds_total"): 1, ofBilling("lag_sum"): 90})
	expectNone(t, scrape, "tmp-1")
	expectNone(t, scrape, "partition=")
}

func TestReloadedIntervalAppliesWithoutWaitingOutTheOld(t *testing.T) {
	t.Parallel()
	kafka := behind(t)
	p := start(t, watching(kafka)+"poll_interval: 1h")
	p.await("readiness", p.ready)
	p.reload(watching(kafka))
	expect(t, p.afterPolls(2), exportertest.Scrape{series("lagwatch_poll_interval_seconds"): 0.1})
}

func TestReloadThatCuresAClusterPollsAtOnce(t *testing.T) {
	t.Parallel()
	outage := gate{hangUp: true}
	outage.shut.Store(true)
	p := start(t, watching(startKafka(t, outage.before(3)))+"poll_interval: 1h")
	p.awaitValue(series("lagwatch_poll_failures_total"), 1)
	p.reload(watching(behind(t)) + "poll_interval: 1h")
	p.awaitValue(ofBilling("lag_sum"), 60)
}

func TestReloadKeepsAlertsAndAppliesRules(t *testing.T) {
	t.Parallel()
	kafka, in := behind(t), newInbox(t)
	p := start(t, watching(kafka)+in.receiver+behindRule)
	p.awaitAlert(in, "firing Behind")
	p.reload(watching(kafka) + in.receiver + behindRule)
	p.afterPolls(2)
	p.reload(watching(kafka) + in.receiver)
	p.awaitAlert(in, "resolved Behind")
	if got := in.sorted(); len(got) != 2 {
		t.Errorf("want one firing and one resolve, got %q", got)
	}
}

func TestReloadNamesTheSettingsThatNeedARestart(t *testing.T) {
	t.Parallel()
	kafka := behind(t)
	p := start(t, watching(kafka))
	p.reload(watching(kafka) + "shard: 1/1000\nweb: {listen_address: '127.0.0.1:1'}")
	if log := p.log.String(); !strings.Contains(log, `["shard","web.listen_address"]`) {
		t.Errorf("no warning in %s", log)
	}
	expect(t, p.afterPolls(2), exportertest.Scrape{reloadSuccess: 1, ofBilling("lag_sum"): 60})
}

func TestThreeShardsAreExactlyOneProcess(t *testing.T) {
	t.Parallel()
	kafka := startKafka(t)
	const topics, groups = 9, 24
	for i := range topics {
		kafka.CreateTopic(fmt.Sprint("topic-", i), 2)
		kafka.Produce(fmt.Sprint("topic-", i), 0, 100+i)
	}
	for i := range groups {
		kafka.Commit(fmt.Sprint("group-", i), fmt.Sprint("topic-", i%topics), int64(i), 0)
		kafka.Commit(fmt.Sprint("group-", i), fmt.Sprint("topic-", (i+4)%topics), int64(i), 0)
	}
	kafka.Purge("topic-0", 0, 50)

	const rulesAtOnce = "alerting: {rules: [{name: Behind, when: lag > 0}, {name: DormantGroup, for: 0s}]}\n"
	wholeInbox, shardsInbox := newInbox(t), newInbox(t)
	whole := start(t, watching(kafka)+wholeInbox.receiver+rulesAtOnce)
	var shards []*process
	for i := range 3 {
		shards = append(shards, start(t, watching(kafka)+shardsInbox.receiver+rulesAtOnce+fmt.Sprintf("shard: %d/3", i)))
	}
	together := exportertest.Scrape{}
	for i, shard := range shards {
		share := timeless(shard.dated())
		if len(share.With("consumergroup=")) == 0 || len(share.With("kafka_topic_")) == 0 {
			t.Errorf("shard %d has no share", i)
		}
		for key, value := range share {
			if _, twice := together[key]; twice {
				t.Errorf("%s is exported twice", key)
			}
			together[key] = value
		}
	}
	if diff := cmp.Diff(timeless(whole.dated()), together); diff != "" {
		t.Error(diff)
	}
	whole.await("every alert", func() bool {
		const dormant = 6 // These groups read the purged topic, and get a DormantGroup on both of theirs.
		const alerts = 2 * (groups + dormant)
		return len(wholeInbox.sorted()) >= alerts && len(shardsInbox.sorted()) >= alerts
	})
	if diff := cmp.Diff(wholeInbox.sorted(), shardsInbox.sorted()); diff != "" {
		t.Error(diff)
	}
}

// timeless returns the Kafka series, with 0 for the values that depend on the moment of the poll.
func timeless(scrape exportertest.Scrape) exportertest.Scrape {
	scrape = scrape.Kafka()
	for key := range scrape {
		if strings.HasPrefix(key, "kafka_consumergroup_") && (strings.Contains(key, "_seconds{") || strings.Contains(key, "_ratio{")) {
			scrape[key] = 0
		}
	}
	return scrape
}

func TestDocsListExactlyTheSelfMetricsServed(t *testing.T) {
	t.Parallel()
	connect := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(connect.Close)
	p := start(t, fmt.Sprintf("clusters: [{brokers: '%s', connect: {url: '%s'}}]\nrecording: {max_size: 1MiB}\n", behind(t).Brokers(), connect.URL)+newInbox(t).receiver)
	p.await("the failure of Connect to show", func() bool {
		_, served := p.get("/metrics")
		return strings.Contains(served, `lagwatch_connect_up{kafka_cluster="default"} 0`)
	})
	names := func(pattern, text string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
		return slices.Sorted(slices.Values(found))
	}
	_, served := p.get("/metrics")
	if diff := cmp.Diff(names(`# TYPE (lagwatch_\w+)`, served), names("(?m)^\\| `(lagwatch_\\w+)`", readFile(t, "../../docs/metrics.md"))); diff != "" {
		t.Errorf("served (-) and documented (+):\n%s", diff)
	}
}
