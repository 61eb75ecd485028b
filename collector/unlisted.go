package collector

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kerr"

	"lagwatch/collector/logs"
)

// A group that is no longer listed is asked for by name before it is forgotten.
// Event Hubs stops listing a group that has no members, and keeps its commits;
// and while one broker's listing fails, the others still know their own groups.
// The name goes into every broker's OffsetFetch, and only its coordinator answers.
// FindCoordinator would cost a request more, and can create the offsets topic.

// addUnlisted adds to each broker's groups those that neither this poll nor the last has listed.
func (p *poll) addUnlisted() {
	lookups := map[string]logs.Lookup{}
	for name := range p.judge.Unlisted {
		if !strings.ContainsRune(name, utf8.RuneError) { // else the broker knows it by other bytes
			lookups[name] = logs.Unanswered
		}
	}
	if len(lookups) == 0 {
		return
	}
	for _, b := range p.brokers {
		for i := range b.groups {
			delete(lookups, b.groups[i].Name)
		}
	}
	for _, b := range p.brokers {
		if !b.listed { // so it may have the group, with members
			continue
		}
		for name := range lookups {
			sample := logs.GroupSample{Name: name, Protocol: logs.Classic, State: "Empty", Unlisted: true}
			b.groups = append(b.groups, listedGroup{id: name, GroupSample: sample})
		}
	}
	p.sample.Lookups = lookups
}

// finishUnlisted notes a broker's answers, and keeps of its unlisted groups those that have commits.
func (p *poll) finishUnlisted(b *brokerPoll) {
	b.groups = slices.DeleteFunc(b.groups, func(g listedGroup) bool {
		if !g.Unlisted {
			return false
		}
		answer := g.lookup()
		p.sample.Lookups[g.Name] = max(p.sample.Lookups[g.Name], answer)
		return answer != logs.Found
	})
}

func (g *listedGroup) lookup() logs.Lookup {
	switch err := kerr.ErrorForCode(g.errorCode); {
	case len(g.Topics) > 0:
		return logs.Found
	case g.Fetched, errors.Is(err, kerr.GroupIDNotFound):
		return logs.NotFound
	case err == nil, kerr.IsRetriable(err): // the request failed, or another broker is its coordinator
		return logs.Unanswered
	}
	return logs.Refused
}
