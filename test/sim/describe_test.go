package sim

import (
	"cmp"
	"slices"
)

// listedGroup is what a coordinator says of a group id.
type listedGroup struct {
	id, state          string
	kip848, standalone bool
	epoch              int32
	members            []*member
	subscribed         []string // nil unless it is stable
	topics             []listedTopic
}

type listedTopic struct {
	name    string
	commits []listedCommit
	// unsubscribed has the members that own a partition of the topic and do not subscribe to it.
	unsubscribed []int32
}

// listedCommit is a partition that has a commit or an owner. The one that it lacks is none.
type listedCommit struct {
	partition, owner int // the owner is an index into members
	offset           int64
}

// listGroups returns the group ids that exist, sorted.
func (w *world) listGroups() []listedGroup {
	listed := make([]listedGroup, 0, 2*len(w.groups))
	for _, g := range w.groups {
		if l := g.describe(); len(l.topics) > 0 || len(l.members) > 0 {
			listed = append(listed, l)
		}
		for _, pod := range g.oldPods {
			l := listedGroup{id: pod.id, state: "Empty", kip848: g.kip848}
			for i, s := range g.subscriptions {
				l.addTopic(s, func(r *reader) listedCommit { return listedCommit{r.index, none, pod.commits[i][r.index]} })
			}
			listed = append(listed, l)
		}
	}
	slices.SortFunc(listed, func(a, b listedGroup) int { return cmp.Compare(a.id, b.id) })
	return listed
}

func (g *group) describe() listedGroup {
	l := listedGroup{id: g.id, state: "Empty", kip848: g.kip848, epoch: g.epoch, standalone: g.client.assigns}
	if g.state != down && !g.client.assigns {
		l.members = slices.DeleteFunc(slices.Clone(g.members), func(m *member) bool { return m.evicted })
		l.state = "Stable"
		if g.state == rebalancing {
			l.state = "PreparingRebalance"
			if g.kip848 {
				l.state = "Reconciling"
			}
		}
	}
	stable := l.state == "Stable"
	for _, s := range g.subscriptions {
		if stable && slices.ContainsFunc(l.members, func(m *member) bool { return slices.Contains(m.topics, s) }) {
			l.subscribed = append(l.subscribed, s.topic.name)
		}
		l.addTopic(s, func(r *reader) listedCommit {
			if !stable {
				return listedCommit{r.index, none, r.committed}
			}
			return listedCommit{r.index, slices.Index(l.members, r.owner), r.committed}
		})
	}
	slices.Sort(l.subscribed)
	return l
}

func (l *listedGroup) addTopic(s *subscription, commitOf func(*reader) listedCommit) {
	commits := make([]listedCommit, 0, len(s.readers))
	var unsubscribed []int32
	for _, r := range s.readers {
		c := commitOf(r)
		if c.owner != none || c.offset != none {
			commits = append(commits, c)
		}
		if c.owner != none && !slices.Contains(r.owner.topics, s) && !slices.Contains(unsubscribed, int32(c.owner)) {
			unsubscribed = append(unsubscribed, int32(c.owner))
		}
	}
	if len(commits) > 0 {
		l.topics = append(l.topics, listedTopic{s.topic.name, commits, unsubscribed})
		slices.SortFunc(l.topics, func(a, b listedTopic) int { return cmp.Compare(a.name, b.name) })
	}
}

func (w *world) topic(name string) *topic {
	return w.topics[slices.IndexFunc(w.topics, func(t *topic) bool { return t.name == name })]
}

func (p *partition) hasCommit() bool {
	return slices.ContainsFunc(p.readers, func(r *reader) bool { return r.committed != none })
}
