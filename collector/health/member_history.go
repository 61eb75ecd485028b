package health

import (
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"lagwatch/collector/logs"
)

// memberHistory follows the comings and goings of a group's members. Its times are
// watched times, and its JSON is part of the state file's format.
type memberHistory struct {
	WatchedSince time.Duration `json:"watched_since"`
	OccupiedAt   time.Duration `json:"occupied_at"` // the last poll that showed a member
	EmptyAt      time.Duration `json:"empty_at"`    // the last poll that showed none
	// Rebalances are the latest polls that showed one, not too close together. The list is replaced, never changed.
	Rebalances []time.Duration `json:"rebalances,omitempty"`

	// These are of the last poll that described the group. They are stored, so that a restart hides no rebalance.
	Described bool   `json:"described,omitzero"`
	IDs       uint64 `json:"ids,omitzero"` // a sum of the hashes of the members' ids
	Epoch     int32  `json:"epoch,omitzero"`

	Roster roster `json:"roster,omitzero"`

	describedAt logs.Instant  // in this run
	assigning   bool          // Its state was then between assignments.
	newTopicAt  time.Duration // when it last took up a topic beside those that it had
	count       int64         // of the rebalances in this run; several between two polls count as one
}

const (
	// Rebalances are kept at least a stall window divided by this apart, and enough of them for two stall windows.
	rebalancesPerWindow = 10
	maxRebalances       = 2 * rebalancesPerWindow
	// loopRebalances make a loop. One restart, or one run of a job, is two.
	loopRebalances = 3
)

func newMemberHistory(now *Clock) memberHistory {
	return memberHistory{WatchedSince: now.Watched, OccupiedAt: never, EmptyAt: never, newTopicAt: never}
}

func (m *memberHistory) occupied() bool { return m.OccupiedAt > m.EmptyAt }

// emptyFor is how long the group had been empty at the last poll. It is not positive if it had members.
func (m *memberHistory) emptyFor() time.Duration { return m.EmptyAt - m.OccupiedAt }

// observe notices a rebalance by the epoch where the protocol has one, and else by the members' ids and the state.
func (m *memberHistory) observe(sample *logs.GroupSample, occupied logs.Maybe[bool], now *Clock, options logs.Options) {
	switch occupied {
	case logs.Some(true):
		m.OccupiedAt = now.Watched
	case logs.Some(false):
		m.EmptyAt = now.Watched
	}
	if sample == nil || !sample.Described {
		return
	}
	var ids uint64
	for i := range sample.Members {
		ids += xxhash.Sum64String(sample.Members[i].ID)
	}
	assigning := strings.HasSuffix(sample.State, "Rebalance")
	newEpoch := sample.Epoch != m.Epoch && len(sample.Members) > 0
	begins, finishes := assigning && !m.assigning, m.assigning && !assigning
	changed := m.Described && (ids != m.IDs || newEpoch || begins)
	if changed && !finishes {
		m.count++
	}
	if changed || assigning {
		m.noteRebalance(now.Watched, options.StallWindow/rebalancesPerWindow)
	}
	idsChanged := ids != m.IDs
	m.Described, m.IDs, m.Epoch, m.assigning = true, ids, sample.Epoch, assigning
	m.observeRoster(len(sample.Members), idsChanged, now, options)
}

func (m *memberHistory) noteRebalance(at, spacing time.Duration) {
	kept := m.Rebalances
	if n := len(kept); n >= 2 && kept[n-1]-kept[n-2] < spacing {
		kept = kept[:n-1]
	}
	m.Rebalances = slices.Concat(kept[max(0, len(kept)-maxRebalances):], []time.Duration{at})
}

func (m *memberHistory) rebalancesSince(since time.Duration) []time.Duration {
	i, _ := slices.BinarySearch(m.Rebalances, since)
	return m.Rebalances[i:]
}

func (m *memberHistory) lastRebalance() time.Duration {
	if len(m.Rebalances) == 0 {
		return never
	}
	return m.Rebalances[len(m.Rebalances)-1]
}

// keepsChanging reports whether the group keeps rebalancing, and has only just done so
// again. One that we have only just begun to watch may have been doing that before.
func (m *memberHistory) keepsChanging(now *Clock, stallWindow time.Duration) bool {
	lately := stallWindow / 4
	often := len(m.rebalancesSince(now.Watched-stallWindow)) >= loopRebalances
	return now.ago(m.WatchedSince) < lately || often && now.ago(m.lastRebalance()) < lately
}
