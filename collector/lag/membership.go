package lag

import (
	"hash/maphash"
	"strings"
)

var memberSeed = maphash.MakeSeed()

// membership notices rebalances: by the epoch where the protocol has one, and else
// by the members' ids and the state. Several between two polls count as one.
type membership struct {
	ids         uint64 // a sum of hashes
	epoch       int32
	seen        bool
	assigning   bool // the state is between assignments
	rebalancing bool // in this poll
	rebalances  int64
}

func (m *membership) observe(sample *GroupSample) {
	if m.rebalancing = false; sample == nil || !sample.Described {
		return
	}
	var ids uint64
	for i := range sample.Members {
		ids += maphash.String(memberSeed, sample.Members[i].ID)
	}
	assigning := strings.HasSuffix(sample.State, "Rebalance")
	changed := m.seen && (ids != m.ids || sample.Epoch != m.epoch && len(sample.Members) > 0 || assigning && !m.assigning)
	if finishes := m.assigning && !assigning; changed && !finishes {
		m.rebalances++
	}
	m.ids, m.epoch, m.seen, m.assigning, m.rebalancing = ids, sample.Epoch, true, assigning, changed || assigning
}
