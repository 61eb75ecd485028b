package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// outcome is what lagwatch did in a world.
type outcome struct {
	heard notices
	// ok has the polls at which the status was ok, and okOpen those at which lagwatch also listed an open incident.
	ok, okOpen map[*subscription][]time.Duration
}

// run watches a world from lagwatch's first start to the end, on a fake clock.
// It prints every poll of the traced group, if there is one.
func run(t *testing.T, w *world, traced *group) outcome {
	out := outcome{ok: map[*subscription][]time.Duration{}, okOpen: map[*subscription][]time.Duration{}}
	synctest.Test(t, func(t *testing.T) {
		hook, dir := &receiver{epoch: time.Now()}, t.TempDir()
		var d *daemon
		printed := 0
		for now := w.installed; now < w.end; now += pollInterval {
			w.runUntil(now)
			time.Sleep(now - time.Since(hook.epoch))
			if outage := slices.IndexFunc(w.outages, func(o span) bool { return o.from < now && now < o.to }); outage >= 0 {
				if d != nil {
					d.stop(outage%2 == 0)
					d = nil
				}
				continue
			}
			if d == nil {
				d = startDaemon(t, w, dir, hook)
			}
			d.poll()
			out.noteStatuses(w, d, now)
			if traced != nil {
				heard := hook.notices()
				trace(traced, d, now, heard[printed:])
				printed = len(heard)
			}
		}
		d.stop(false)
		out.heard = hook.notices()
	})
	return out
}

func (o *outcome) noteStatuses(w *world, d *daemon, now time.Duration) {
	for _, g := range w.groups {
		for _, s := range g.subscriptions {
			if d.status(g.id, s.topic.name) != "ok" {
				continue
			}
			o.ok[s] = append(o.ok[s], now)
			if d.incidentOpen(g.id, s.topic.name) {
				o.okOpen[s] = append(o.okOpen[s], now)
			}
		}
	}
}

// trace prints what was heard since the last poll, then a line for each of the group's topics.
// A partition reads index:start/commit/end, then the last stable offset if lower, and the true wait.
func trace(g *group, d *daemon, now time.Duration, heard notices) {
	for _, n := range heard {
		if strings.HasPrefix(n.group, g.app) {
			fmt.Printf("%s HEARD %s %s cause=%s: %s\n", n, n.group, n.topic, n.cause, n.summary)
		}
	}
	state := [...]string{down: "down", rebalancing: "rebalancing", frozen: "frozen", running: "running"}[g.state]
	for _, s := range g.subscriptions {
		fmt.Printf("%s %s %s", clock(now), s.topic.name, state)
		for _, r := range s.readers {
			fmt.Printf(" %d:%d/%d/%d", r.index, r.start, r.committed, r.end)
			if r.stable() < r.end {
				fmt.Printf("[%d]", r.stable())
			}
			if wait := r.wait(now); wait > pollInterval {
				fmt.Printf("(%s)", short(wait))
			}
		}
		fmt.Printf(" | %s | %s\n", d.status(g.id, s.topic.name), d.evidence(g.id, s.topic.name))
	}
}
