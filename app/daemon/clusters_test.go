package daemon

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/exporter/exportertest"
	"lagwatch/internal/fake"
)

// blueAndGreen returns a cluster on which billing stands at 40 of 500, and one on which it is caught up.
func blueAndGreen(t *testing.T) (blue, green *fake.Cluster) {
	blue, green = behind(t, kfake.ClusterID("blue")), behind(t, kfake.ClusterID("green"))
	blue.Produce("orders", 0, 400)
	blue.Join("billing", []string{"orders"})
	green.Commit("billing", "orders", 100)
	return blue, green
}

func (p *process) awaitAlerts(in *inbox, line string, times int) {
	p.t.Helper()
	p.await(fmt.Sprint(line, " ", times, " times"), func() bool { return strings.Count(in.lines.String(), line) >= times })
}

func (p *process) expectLoss(lag, lost float64) {
	p.t.Helper()
	p.awaitValue(ofBilling("lag_sum"), lag)
	p.awaitValue(ofBilling("lost_records_total"), lost)
	got := p.afterPolls(3)[ofBilling("lost_records_total")]
	if _, events := p.get("/api/v1/events"); got != lost || strings.Contains(events, "billing") != (lost > 0) {
		p.t.Errorf("%v are lost, want %v; the events are %s", got, lost, events)
	}
}

func TestEachClusterBehindANameKeepsItsOwnState(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"the address moves", "a reload", "a restart"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			blue, green := blueAndGreen(t)
			proxy, in := fake.StartProxy(func(err error) { t.Fatal(err) }, blue.Fake.ListenAddrs()[0]), newInbox(t)
			t.Cleanup(proxy.Close)
			rest := in.receiver + behindRule
			p := start(t, fmt.Sprintf("clusters: [{brokers: '%s'}]\n", proxy.Address())+rest)
			moveTo := func(kafka *fake.Cluster) {
				switch way {
				case "the address moves":
					proxy.MoveTo(kafka.Fake.ListenAddrs()[0])
				case "a reload":
					p.reload(watching(kafka) + rest)
				default:
					p.stop()
					p = startIn(t, p.dir, watching(kafka)+rest)
				}
			}
			p.afterPolls(1)
			blue.Purge("orders", 0, 100)
			p.expectLoss(460, 60)
			p.awaitAlert(in, "firing Behind")
			if strings.Contains(in.lines.String(), "ClusterChanged") {
				t.Error("the first cluster is no change")
			}

			moveTo(green)
			p.expectLoss(0, 0)
			p.awaitAlert(in, "firing ClusterChanged warning")
			p.awaitAlert(in, "resolved Behind")
			if log := p.log.String(); strings.Contains(log, "was deleted") || !strings.Contains(log, "leads to another cluster now") {
				t.Errorf("the log is\n%s", log)
			}

			moveTo(blue)
			p.expectLoss(460, 60)
			p.awaitAlerts(in, "firing ClusterChanged warning", 2)
			p.awaitAlerts(in, "firing Behind", 2)
		})
	}
}

func TestStateWithoutAnIDIsAdoptedByTheFirstCluster(t *testing.T) {
	t.Parallel()
	blue, green := blueAndGreen(t)
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), requestor(t, blue))
	if err != nil {
		t.Fatal(err)
	}
	var givesID atomic.Bool
	fake.Answer(blue, func(request *kmsg.MetadataRequest, response *kmsg.MetadataResponse) {
		if *response, response.Version = *metadata, request.Version; !givesID.Load() {
			response.ClusterID = nil
		}
	})
	in := newInbox(t)
	p := start(t, watching(blue)+in.receiver)
	p.afterPolls(1)
	blue.Purge("orders", 0, 100)
	p.expectLoss(460, 60)
	p.stop()

	givesID.Store(true)
	p = startIn(t, p.dir, watching(blue)+in.receiver)
	p.expectLoss(460, 60)
	if log := p.log.String(); strings.Contains(log, "ClusterChanged") || strings.Contains(log, "alert resolved") {
		t.Errorf("the log is\n%s", log)
	}
	p.reload(watching(green) + in.receiver)
	p.expectLoss(0, 0)
	p.reload(watching(blue) + in.receiver)
	p.expectLoss(460, 60)
}

func requestor(t *testing.T, kafka *fake.Cluster) kmsg.Requestor {
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.Fake.ListenAddrs()...))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestADeletedGroupsAlertEndsThoughNoListingIsEverComplete(t *testing.T) {
	t.Parallel()
	kafka, in := behind(t), newInbox(t)
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), requestor(t, kafka))
	if err != nil {
		t.Fatal(err)
	}
	fake.Answer(kafka, func(request *kmsg.MetadataRequest, response *kmsg.MetadataResponse) {
		*response, response.Version = *metadata, request.Version
		leaderless := kmsg.MetadataResponseTopic{Topic: new("excluded"), Partitions: []kmsg.MetadataResponseTopicPartition{{Leader: -1}}}
		response.Topics = append(slices.Clip(response.Topics), leaderless)
	})
	p := start(t, fmt.Sprintf("clusters: [{brokers: '%s', topics: {exclude: excluded}}]\n", kafka.Brokers())+in.receiver+behindRule)
	p.awaitAlert(in, "firing Behind")
	kafka.DeleteGroups("billing")
	p.awaitAlert(in, "resolved Behind")
	expectNone(t, p.afterPolls(1), "billing")
	if log := p.log.String(); !strings.Contains(log, "Could not read some groups") {
		t.Errorf("the listing was complete:\n%s", log)
	}
}

func TestADeadConsumerIsToldWhereEmptyGroupsAreNotListed(t *testing.T) {
	t.Parallel()
	hubs, in := fake.StartEventHubs(func(err error) { t.Error(err) }), newInbox(t)
	t.Cleanup(hubs.Close)
	hubs.CreateTopic("orders", 1)
	hubs.Produce("orders", 0, 10)
	member := hubs.Join("billing", []string{"orders"})
	member.Commit("orders", 10)
	configuration := watching(hubs) + in.receiver + "stall_window: 1s\n"
	p := start(t, configuration)
	p.afterPolls(2)

	hubs.ListOnly(func() []string { return nil })
	member.Leave()
	hubs.Produce("orders", 0, 50)
	p.awaitAlert(in, "firing ConsumerStopped warning billing orders")
	p.stop()
	p = startIn(t, p.dir, configuration)
	expect(t, p.afterPolls(6), exportertest.Scrape{ofBilling("lag_sum"): 50})
	if heard := in.lines.String(); strings.Contains(heard, "resolved") {
		t.Errorf("it heard\n%s", heard)
	}
}

func TestChartShowsOnlyTheClusterThatANameLeadsTo(t *testing.T) {
	t.Parallel()
	blue, green := blueAndGreen(t)
	p := start(t, watching(blue))
	readings := func(lag string) int {
		_, page := p.get("/group?name=billing")
		return strings.Count(page, ": lag "+lag+",")
	}
	p.await("an earlier poll of blue in the chart", func() bool { return readings("460") > 1 })
	p.reload(watching(green))
	p.await("an earlier poll of green in the chart", func() bool { return readings("0") > 1 })
	if got := readings("460"); got > 0 {
		t.Errorf("%d readings of blue are left", got)
	}
}
