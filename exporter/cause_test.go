package exporter

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
	"lagwatch/exporter/exportertest"
)

// poisoned has billing stuck on one partition of three since a member joined, and audit on time.
// Two of billing's members share a client id and a host.
func poisoned() *health.Report {
	cluster := lagtest.New()
	orders := cluster.Topic("orders", 3)
	billing, audit := cluster.Group("billing"), cluster.Group("audit").Join(orders)
	billing.Members = []logs.Member{{ID: "a", ClientID: "biller", Host: "/h1"}, {ID: "b", ClientID: "biller", Host: "/h2"}}
	billing.Join(orders)
	step := func() {
		for p := range orders.Partitions {
			orders.Produce(p, 100)
		}
		audit.CatchUp(orders)
		billing.CatchUp(orders)
	}
	cluster.Run(5*time.Minute, step)
	billing.Members = append(billing.Members, logs.Member{ID: "c", ClientID: "biller", Host: "/h1"})
	return cluster.Run(15*time.Minute, step, func() { billing.Commit(orders, 0, 2000).Commit(orders, 2, orders.Partitions[2].End-7) })
}

func keyOf(family, group string, labels ...string) string {
	return exportertest.Key("kafka_consumergroup_"+family, append(labels, "kafka_cluster", "default", "consumergroup", group)...)
}

func TestOnlyALateGroupHasACause(t *testing.T) {
	scrape := parsed(t, exporting(Options{}, poisoned()))
	for family, want := range map[string]exportertest.Scrape{
		"_cause{":            {keyOf("cause", "billing", "topic", "orders", "cause", "stuck_partition"): 1},
		"_members_needed{":   {keyOf("members_needed", "billing"): 3},
		"_rebalances_total{": {keyOf("rebalances_total", "billing"): 1, keyOf("rebalances_total", "audit"): 0},
	} {
		if diff := cmp.Diff(want, scrape.With(family)); diff != "" {
			t.Error(diff)
		}
	}
	late, onTime := scrape[keyOf("late_seconds_total", "billing", "topic", "orders")], scrape[keyOf("late_seconds_total", "audit", "topic", "orders")]
	if late < 270 || late > 315 || onTime != 0 {
		t.Errorf("billing has been late for %v s and audit for %v s, want about 300 and 0", late, onTime)
	}
}

func TestMembersHaveSeriesOnlyWhenAskedAndShareOneIfTheirLabelsAreAlike(t *testing.T) {
	report := poisoned()
	if got := parsed(t, exporting(Options{}, report)).With("_member_lag{"); len(got) > 0 {
		t.Errorf("by default there are %v", got)
	}
	want := exportertest.Scrape{
		keyOf("member_lag", "billing", "client_id", "biller", "host", "/h1"):         6007,
		keyOf("member_lag", "billing", "client_id", "biller", "host", "/h2"):         0,
		keyOf("member_lag", "audit", "client_id", "consumer-1", "host", "/10.0.0.7"): 0,
	}
	if diff := cmp.Diff(want, parsed(t, exporting(Options{Members: true}, report)).With("_member_lag{")); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyFaultsHaveConditionsAndOnlyLatePartitionsAStatus(t *testing.T) {
	scrape := parsed(t, exporting(Options{}, poisoned()))
	for family, want := range map[string]exportertest.Scrape{
		"_condition{":             {keyOf("condition", "billing", "topic", "orders", "status", "stalled"): 1},
		"_partition_status{":      {keyOf("partition_status", "billing", "topic", "orders", "partition", "0", "status", "stalled"): 1},
		"_partition_lag_seconds{": {},
	} {
		if diff := cmp.Diff(want, scrape.With(family)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestPartitionsHaveAgesWhenAsked(t *testing.T) {
	want := exportertest.Scrape{keyOf("partition_lag_seconds", "billing", "topic", "orders", "partition", "0"): 1800.5}
	if diff := cmp.Diff(want, parsed(t, exporting(Options{PartitionAges: true}, billing().PollNow())).With("_partition_lag_seconds{")); diff != "" {
		t.Error(diff)
	}
}
