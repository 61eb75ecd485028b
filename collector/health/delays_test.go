package health_test

import (
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/internal/setting"
)

func TestDelaysComeInTheOrderThatTheManualGives(t *testing.T) {
	patterns := setting.MustPatterns
	c := lagtest.New()
	topics := []*lagtest.Topic{c.Topic("orders", 1), c.Topic("orders-retry", 1), c.Topic("refunds", 1)}
	for _, name := range []string{"pay-api", "pay-archiver", "audit", "audit-archiver"} {
		for _, topic := range topics {
			c.Group(name).CatchUp(topic)
		}
	}
	c.SetTeams(health.Team{Name: "payments", Groups: patterns("pay-.*"), MaxDelay: 2 * time.Minute, Delays: []health.Delay{
		{Groups: patterns("pay-api"), Topics: patterns("refunds"), MaxDelay: 20 * time.Minute},
		{Topics: patterns("refunds"), MaxDelay: 30 * time.Minute},
	}})
	c.SetDelays(
		health.Delay{Groups: patterns(".*-archiver"), MaxDelay: 4 * time.Hour},
		health.Delay{Topics: patterns(".*-retry"), MaxDelay: 45 * time.Minute},
	)
	report := c.Poll()
	for _, test := range []struct {
		rule, group, topic string
		want               time.Duration
		source             health.Source
	}{
		{"the first of a team's entries wins", "pay-api", "refunds", 20 * time.Minute, health.FromMaxDelay},
		{"a team's entry comes before the main file's", "pay-archiver", "refunds", 30 * time.Minute, health.FromMaxDelay},
		{"the first of the main file's entries wins", "audit-archiver", "orders-retry", 4 * time.Hour, health.FromMaxDelay},
		{"the main file's entry comes before the team's max_delay", "pay-api", "orders-retry", 45 * time.Minute, health.FromMaxDelay},
		{"an entry must match both the group and the topic", "pay-api", "orders", 2 * time.Minute, health.FromMaxDelay},
		{"a team's entry is only for its own groups", "audit", "refunds", c.Options.StallWindow, health.FromStallWindow},
	} {
		if got := report.Group(test.group).Topic(test.topic); got.Allowance != test.want || got.AllowanceSource != test.source {
			t.Errorf("%s, but %s on %s has %s from %s, want %s from %s", test.rule, test.group, test.topic, got.Allowance, got.AllowanceSource, test.want, test.source)
		}
	}
}

func TestDelaysNeedNoTeamAndFollowAReload(t *testing.T) {
	p := hung()
	p.SetDelays(health.Delay{Groups: setting.MustPatterns("billing"), MaxDelay: time.Hour})
	if got := p.run(59 * time.Minute).Status; got != health.OK {
		t.Errorf("within its delay the group is %s", got)
	}
	p.SetTeams()
	if got := p.run(p.Options.PollInterval).Status; got != health.Stalled {
		t.Errorf("with its delay removed the group is %s", got)
	}
}
