package bench

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"lagwatch/test/harness"
)

// warmUp is how many collections are not measured.
const warmUp = 2

// round is what each program cost on the same states of one cluster.
type round struct {
	ours  cost
	peers []cost
	notes string
}

// measureRound starts every program. They take turns to collect, and then the cluster moves a step.
func measureRound(b *testing.B, c *cluster) (result round) {
	c.wire.delay.Store(int64(c.delay))
	defer c.wire.delay.Store(0)
	running := startPeers(b, c)
	l := startSubject(b, c)
	l.storage = startStorage(b, c)
	l.storage.offer(l.latest)
	for _, p := range running {
		p.storage = startStorage(b, c)
	}
	for collection := 1; collection < warmUp+c.polls(); collection++ {
		l.betweenPolls(func() {
			if collection == warmUp {
				l.beginMeasuring()
			}
			l.checkLags()
			for _, p := range running {
				p.collect()
				if collection == warmUp {
					p.beginMeasuring()
				}
			}
			c.step()
		})
		l.collect()
	}
	result.ours, result.notes = l.finish()
	l.Kill()
	l.checkLags()
	for _, p := range running {
		p.collect()
		result.peers = append(result.peers, p.finish())
		p.process.Kill()
	}
	result.ours.prometheus = l.storage.finish()
	for i, p := range running {
		result.peers[i].prometheus = p.storage.finish()
	}
	return result
}

// suspendBefore suspends a program shortly before its next collection is due, unless resume is
// called first. However long the others take, each program so idles for one interval at most.
func suspendBefore(p *harness.Process, due time.Time, interval time.Duration) (resume func()) {
	margin := interval / 20 // A timer that is a little late must still come before lagwatch's poll.
	suspended := make(chan struct{})
	timer := time.AfterFunc(time.Until(due)-margin, func() {
		defer close(suspended)
		p.Freeze()
	})
	return sync.OnceFunc(func() {
		if !timer.Stop() {
			<-suspended
			p.Thaw()
		}
	})
}

func (r round) String() string {
	lines := []string{costHeader, r.ours.String()}
	for _, p := range r.peers {
		lines = append(lines, p.String())
	}
	return strings.Join(append(lines, r.notes), "\n") + "\n"
}

// summary gives lagwatch's figures, and its share of each peer's in the same round, as ranges.
func summary(results []round) string {
	alone := compare(results, func(c cost) usage { return c.usage })
	if results[0].ours.prometheus == (usage{}) {
		return alone
	}
	return alone + "\n  with Prometheus: " + compare(results, cost.together)
}

func compare(results []round, of func(cost) usage) string {
	over := func(format string, figure func(round) float64) string {
		var figures []float64
		for _, r := range results {
			figures = append(figures, figure(r))
		}
		return fmt.Sprintf(format+" to "+format, slices.Min(figures), slices.Max(figures))
	}
	parts := []string{fmt.Sprintf("%s ms, %s MiB of peak RSS and %s MiB of peak private memory",
		over("%.1f", func(r round) float64 { return of(r.ours).cpu.Seconds() * 1000 }),
		over("%.1f", func(r round) float64 { return of(r.ours).rssMiB }),
		over("%.1f", func(r round) float64 { return of(r.ours).privateMiB }))}
	for i, p := range results[0].peers {
		parts = append(parts, fmt.Sprintf("of %s's CPU %s, of its peak RSS %s, and of its peak private memory %s", p.program,
			over("1/%.1f", func(r round) float64 { return of(r.peers[i]).cpu.Seconds() / of(r.ours).cpu.Seconds() }),
			over("1/%.1f", func(r round) float64 { return of(r.peers[i]).rssMiB / of(r.ours).rssMiB }),
			over("1/%.1f", func(r round) float64 { return of(r.peers[i]).privateMiB / of(r.ours).privateMiB })))
	}
	return strings.Join(parts, "; ")
}
