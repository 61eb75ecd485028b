package sim

import (
	"testing"
	"time"
)

func TestRetentionDeletesWholeSegments(t *testing.T) {
	topic := &topic{retention: time.Hour, segmentTime: 30 * time.Minute, segmentBytes: 1 << 20, recordBytes: 100}
	p := &partition{topic: topic, open: none, hung: none}
	for _, minute := range []int{0, 20, 40, 60} {
		p.append(time.Duration(minute)*time.Minute, records, 10)
	}
	for _, step := range []struct {
		minute      int
		start, size int64
	}{{75, 0, 4000}, {85, 20, 2000}, {125, 40, 0}} {
		p.checkRetention(time.Duration(step.minute) * time.Minute)
		if p.start != step.start || p.size() != step.size {
			t.Errorf("at minute %d the log starts at %d with %d bytes, want %d with %d", step.minute, p.start, p.size(), step.start, step.size)
		}
	}
}

func TestClientsRestWhereTheRealOnesDo(t *testing.T) {
	for c, want := range map[*client]int64{autoCommit: 10, perRecord: 5, offByOne: 4} {
		p := &partition{topic: &topic{}, open: none, hung: none}
		r := newReader(p, &subscription{group: &group{client: c}})
		p.append(0, records, 5)
		p.append(0, marker, 1)
		p.append(0, aborted, 3)
		p.append(0, marker, 1)
		r.fetch(tick, 100)
		r.commit(tick)
		if r.committed != want || r.wait(time.Hour) != 0 {
			t.Errorf("%s commits %d with a wait of %s, want %d with none", c.name, r.committed, r.wait(time.Hour), want)
		}
	}
}

func TestScoresCatchSilenceAndNoise(t *testing.T) {
	w := newWorld(1)
	w.runUntil(w.end)
	silent := score(w, outcome{})
	if due := silent.sum(faultsDue); due == 0 || silent.sum(neverTold)+silent.sum(faultsApart) != due {
		t.Errorf("silence does not miss every fault:\n%s", silent)
	}
	if losses := silent.sum(lossesSeen); losses == 0 || silent.sum(lossUnwarned)+silent.sum(lossesApart) != losses {
		t.Errorf("silence does not miss every loss:\n%s", silent)
	}

	// Every group has a critical that fires every ten minutes and resolves at once. One is ok meanwhile.
	flapping := outcome{ok: map[*subscription][]time.Duration{}}
	flapping.okOpen = flapping.ok
	g := w.groups[0]
	flapping.ok[g.subscriptions[0]] = []time.Duration{w.installed}
	for at := w.installed; at < w.end; at += 10 * time.Minute {
		for _, g := range w.groups {
			n := notice{at: at, severity: "critical", group: g.id, firing: true}
			flapping.heard = append(flapping.heard, n)
			n.at, n.firing = at+pollInterval, false
			flapping.heard = append(flapping.heard, n)
		}
	}
	noisy := score(w, flapping)
	if noisy.sum(toldCritical) != healthyPerWorld || noisy.sum(resolvedEarly) == 0 || noisy.sum(okWhileOpen) != 1 {
		t.Errorf("flapping criticals are not all missed:\n%s", noisy)
	}
}
