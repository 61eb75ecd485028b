package alert

import (
	"slices"

	"lagwatch/collector/health"
	"lagwatch/internal/setting"
)

// ruleIndex finds the rules that may select a subject, without trying each. The zero value is empty.
type ruleIndex struct {
	byGroup, byTopic setting.Index
	anyGroup         []int // the rules in byTopic
}

func (x *ruleIndex) add(id int, r *Rule) {
	if len(r.Groups) > 0 {
		x.byGroup.Add(id, r.Groups)
		return
	}
	x.byTopic.Add(id, r.Topics)
	x.anyGroup = append(x.anyGroup, id)
}

// candidates are in order. A subject with no topic may have any.
func (x *ruleIndex) candidates(s health.Subject) []int {
	byTopic := x.anyGroup
	if s.Topic != "" {
		byTopic = x.byTopic.Candidates(s.Topic)
	}
	ids := append(x.byGroup.Candidates(s.Group), byTopic...)
	slices.Sort(ids)
	return ids
}
