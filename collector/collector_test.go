package collector_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/alert/wording"
	"lagwatch/collector"
	"lagwatch/collector/health"
	"lagwatch/collector/kafka"
	"lagwatch/collector/logs"
	"lagwatch/internal/setting"
)

func TestOwnersAndUncommittedPartitions(t *testing.T) {
	r := newRig(t)
	r.CreateTopic("orders", 3)
	r.CreateTopic("left", 1)
	r.CreateTopic("untouched", 1)
	r.Produce("orders", 1, 10)
	r.Commit("billing", "left", 0)
	r.Join("billing", []string{"orders", "untouched"}, kgo.ClientID("biller")).Commit("orders", -1, 4)

	report := r.cleanPoll()
	c := r.wantLag(report, "billing", "orders", 6)
	for p := range c.Positions() {
		if p.Owner == nil || p.Owner.ClientID != "biller" || p.Uncommitted != (p.Partition != 1) {
			t.Errorf("%+v", p)
		}
	}
	left, untouched := r.consumption(report, "billing", "left"), r.consumption(report, "billing", "untouched")
	if c.Uncommitted != logs.Some(2) || c.Group.Members != logs.Some(1) || left.Status != health.Abandoned || untouched.Status != health.Uncommitted {
		t.Errorf("%+v uncommitted, %+v members, statuses %s and %s", c.Uncommitted, c.Group.Members, left.Status, untouched.Status)
	}
}

func TestAServerSideGroupHasItsMembers(t *testing.T) {
	r := newRig(t)
	r.CreateTopic("orders", 2)
	r.Produce("orders", 0, 10)
	r.Join("modern", []string{"orders"}, kgo.ServerSideBalancer()).Commit("orders", 3, 0)
	c := r.wantLag(r.cleanPoll(), "modern", "orders", 7)
	if positions := slices.Collect(c.Positions()); c.Group.Protocol != logs.Consumer || positions[0].Owner == nil || positions[1].Owner == nil {
		t.Errorf("a %s group has %+v", c.Group.Protocol, positions)
	}
}

func TestAColdStartFindsTheAgeAndTheForecast(t *testing.T) {
	r := newRig(t)
	r.CreateTopic("orders", 1, "retention.ms=3600000")
	now := time.Now()
	for minutes := 59; minutes >= 0; minutes-- {
		r.ProduceAt("orders", 0, 1+minutes%7*10, now.Add(-time.Duration(minutes)*time.Minute))
		if minutes == 50 {
			r.Commit("billing", "orders", r.Fake.PartitionInfo("orders", 0).HighWatermark-3)
		}
	}
	report := r.cleanPoll()
	c := r.consumption(report, "billing", "orders")
	age := report.Time.Sub(now) + 50*time.Minute
	if (c.Age.Value-age).Abs() > age/100 || (c.Headroom.Value-(time.Hour-age)).Abs() > age/100 || c.Status != health.AtRisk {
		t.Errorf("age %+v, headroom %+v, status %s", c.Age, c.Headroom, c.Status)
	}
}

func TestRetentionIsWhatTheBrokerMayDelete(t *testing.T) {
	r := newRig(t)
	hour := logs.Some(time.Hour)
	topics := map[string]logs.Retention{
		"retention.ms=3600000 retention.bytes=-1":                               {Known: true, Time: hour},
		"retention.ms=-1 retention.bytes=5000":                                  {Known: true, Bytes: logs.Some[int64](5000)},
		"retention.ms=9223372036854775807":                                      {Known: true},
		"retention.ms=3600000 retention.bytes=5000 cleanup.policy=compact":      {Known: true, Compacted: true},
		"retention.ms=3600000 retention.bytes=-1 cleanup.policy=compact,delete": {Known: true, Time: hour, Compacted: true},
	}
	name := strings.NewReplacer(" ", "_", "=", "_", ",", "_").Replace
	for settings := range topics {
		r.CreateTopic(name(settings), 1, strings.Fields(settings)...)
	}
	report := r.cleanPoll()
	for settings, want := range topics {
		if got := report.Topic(name(settings)).Retention; got != want {
			t.Errorf("%s gave %+v", settings, got)
		}
	}
}

func TestNewPartitionsShowAtOnceAndNewRetentionAtTheNextRefresh(t *testing.T) {
	r := newRig(t)
	r.options.PollInterval, r.options.RefreshInterval = 50*time.Millisecond, 100*time.Millisecond
	r.CreateTopic("orders", 1, "retention.ms=172800000")
	r.cleanPoll()
	_, growErr := r.Admin.UpdatePartitions(t.Context(), 4, "orders")
	_, alterErr := r.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: new("86400000")}}, "orders")
	if growErr != nil || alterErr != nil {
		t.Fatal(growErr, alterErr)
	}
	if topic := r.cleanPoll().Topic("orders"); len(topic.Partitions) != 4 || !topic.Size().Known {
		t.Errorf("%+v", topic)
	}
	r.pollUntil(func(report *health.Report) bool { return report.Topic("orders").Retention.Time.Value == 24*time.Hour })
}

func TestALogThatWasEmptyIsSizedAsSoonAsItsLimitMatters(t *testing.T) {
	r := newRig(t)
	r.CreateTopic("orders", 1, "retention.bytes=10000")
	r.Commit("billing", "orders", 0)
	r.cleanPoll()
	r.Produce("orders", 0, 100)
	report := r.cleanPoll()
	want := float64(report.Topic("orders").Size().Value) / 10_000
	if used := r.consumption(report, "billing", "orders").Used; want == 0 || math.Abs(used.Value-want) > 0.001 {
		t.Errorf("used is %+v, want %v", used, want)
	}
}

func TestAnOpenTransactionHoldsAGroupAndItsMarkerRests(t *testing.T) {
	r := newRig(t)
	r.CreateTopic("orders", 1)
	r.Commit("billing", "orders", 0)
	producer := r.client(kgo.TransactionalID("writer"), kgo.DefaultProduceTopic("orders"))
	if err := producer.BeginTransaction(); err != nil {
		t.Fatal(err)
	}
	if err := producer.ProduceSync(t.Context(), kgo.StringRecord("a"), kgo.StringRecord("b")).FirstErr(); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if c := r.wantLag(r.cleanPoll(), "billing", "orders", 2); !strings.Contains(wording.Evidence(c), "open transaction") {
			t.Error(wording.Evidence(c))
		}
	}
	if err := producer.EndTransaction(t.Context(), kgo.TryCommit); err != nil {
		t.Fatal(err)
	}
	r.Commit("billing", "orders", 2)
	r.cleanPoll()
	if c := r.wantLag(r.cleanPoll(), "billing", "orders", 1); !strings.Contains(wording.Evidence(c), "transaction marker") {
		t.Error(wording.Evidence(c))
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	if err := collector.DefaultOptions().Validate(); err != nil {
		t.Fatal(err)
	}
	for key, spoil := range map[string]func(*collector.Options){
		"poll_interval":     func(o *collector.Options) { o.PollInterval = 0 },
		"request_timeout":   func(o *collector.Options) { o.RequestTimeout = time.Hour },
		"stall_window":      func(o *collector.Options) { o.StallWindow = -time.Minute },
		"probes_per_second": func(o *collector.Options) { o.ProbesPerSecond = -1 },
	} {
		options := collector.DefaultOptions()
		spoil(&options)
		if err := options.Validate(); err == nil || !strings.HasPrefix(err.Error(), key+": ") {
			t.Errorf("%s: %v", key, err)
		}
	}
}

func TestAWeakConnectionIsWarnedOfOnce(t *testing.T) {
	r := newRig(t)
	r.watch.SASL = &kafka.SASLOptions{Mechanism: "PLAIN", Username: "monitor", Password: setting.InlineSecret("secret")}
	r.poll()
	if err := r.collector.Reconfigure(r.watch, r.options); err != nil {
		t.Fatal(err)
	}
	if logs := r.logs.String(); strings.Count(logs, "unencrypted") != 1 {
		t.Errorf("the log is\n%s", logs)
	}
}
