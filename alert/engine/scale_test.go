package engine

import (
	"fmt"
	"math"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/route"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
)

// platform is an engine that is never run, on a cluster of which a tenth of the groups are stalled.
type platform struct {
	*Engine
	config  Config
	cluster *lagtest.Cluster
	traffic func()
}

// newPlatform gives each prefix of 20 groups a team, an override or nothing, and with either of the first two silences.
func newPlatform(tb testing.TB, kind string, prefixes int) *platform {
	p := &platform{Engine: idleEngine(tb), config: idleConfig(), cluster: lagtest.New()}
	p.cluster.Now = time.Now().Add(-time.Hour)
	orders := p.cluster.Topic("orders", 1)
	var running []*lagtest.Group
	for i := range prefixes {
		name := fmt.Sprint("team", i)
		for j := range 20 {
			if group := p.cluster.Group(fmt.Sprint(name, "-", j)).Join(orders).CatchUp(orders); j >= 2 {
				running = append(running, group)
			}
		}
		override := alert.Rule{Name: "ConsumerStalled", RunbookURL: "https://wiki/" + name}
		switch owner := team(name, webhook(name)); kind {
		case "teams":
			owner.Rules = []alert.Rule{override}
			p.config.Teams = append(p.config.Teams, owner)
		case "overrides":
			override.Groups = owner.Groups
			p.config.Rules = append(p.config.Rules, override)
		}
	}
	p.config.GroupWait = 0
	must(tb, p.Configure(p.config))
	p.cluster.SetTeams(p.config.Teams.Owners().All()...)
	for i := 0; kind != "none" && i < 2*prefixes-1; i++ {
		_, err := p.router.AddSilences(time.Now(), silenceOf(fmt.Sprintf("team%d-%d.*", i/2, 1+i%2)))
		must(tb, err)
	}
	p.traffic = func() {
		orders.Produce(0, 100)
		for _, group := range running {
			group.CatchUp(orders)
		}
	}
	p.cluster.Options.PollInterval = 6 * time.Minute
	for range 5 {
		p.poll(p.next())
	}
	p.settle()
	if firing := len(p.Alerts()); firing != 2*prefixes {
		tb.Fatalf("%d alerts", firing)
	}
	return p
}

func (p *platform) next() *health.Report {
	p.traffic()
	return p.cluster.Poll()
}

func silenceOf(groups string) route.Silence {
	return route.Silence{Matchers: []route.Matcher{{Name: "consumergroup", Op: "=~", Value: groups}}, EndsAt: time.Now().Add(time.Hour)}
}

func TestTeamsAndOverridesAddNoAllocationToAPoll(t *testing.T) {
	for _, kind := range []string{"teams", "overrides"} {
		p := newPlatform(t, kind, 50)
		report := p.next()
		if allocations := fewestAllocations(func() { p.poll(report) }); allocations > 20 {
			t.Errorf("%s: %v allocations", kind, allocations)
		}
	}
}

// fewestAllocations leaves out those of the store, which works beside the poll.
func fewestAllocations(f func()) float64 {
	fewest := math.Inf(1)
	for range 20 {
		fewest = min(fewest, testing.AllocsPerRun(1, f))
		time.Sleep(time.Millisecond)
	}
	return fewest
}
