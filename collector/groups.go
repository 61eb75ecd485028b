package collector

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/logs"
)

const groupsPerRequest = 500

// listedGroup is a group on its way into the sample.
type listedGroup struct {
	id string // as the broker has it
	logs.GroupSample
	errorCode int16 // of its commits
}

// listGroups finds the groups that a broker coordinates, which saves looking each one up.
func (p *poll) listGroups(ctx context.Context, b *brokerPoll) error {
	response, err := kmsg.NewPtrListGroupsRequest().RequestWith(ctx, b)
	if err != nil {
		p.problems.add(err, "broker %d", b.id)
		return err
	}
	// A broker that is still loading may list some of its groups beside the error.
	if b.listed = response.ErrorCode == 0; !b.listed {
		p.problems.add(kerr.ErrorForCode(response.ErrorCode), "the groups of broker %d", b.id)
	}
	b.groups = make([]listedGroup, 0, len(response.Groups))
	for _, group := range response.Groups {
		switch name := distinctText(group.Group); {
		case group.GroupState == "Dead":
		case !p.watches(name):
			b.leftOut = append(b.leftOut, name)
		default:
			protocol := cmp.Or(logs.Protocol(strings.ToLower(validUTF8(group.GroupType))), logs.Classic)
			b.groups = append(b.groups, listedGroup{id: group.Group, GroupSample: logs.GroupSample{
				Name: name, Protocol: protocol, State: validUTF8(group.GroupState),
				Standalone: protocol == logs.Classic && group.ProtocolType == "",
			}})
		}
	}
	return nil
}

// batch is groups of one protocol that go in one request, by id.
type batch struct {
	ids    []string
	groups map[string]*listedGroup
}

// inBatches calls read for each batch of the groups that pick allows, until one fails.
func inBatches(groups []listedGroup, pick func(*listedGroup) bool, read func(batch) error) error {
	next := batch{groups: map[string]*listedGroup{}}
	for i := range groups {
		if g := &groups[i]; pick(g) {
			next.ids, next.groups[g.id] = append(next.ids, g.id), g
		}
		if len(next.ids) == groupsPerRequest {
			if err := read(next); err != nil {
				return err
			}
			next.ids = nil
			clear(next.groups)
		}
	}
	if len(next.ids) == 0 {
		return nil
	}
	return read(next)
}

// readGroups reads the commits and then the members of a broker's groups. Share groups have their offsets already.
func (p *poll) readGroups(ctx context.Context, b *brokerPoll) {
	isNotShare := func(g *listedGroup) bool { return !isShare(g) }
	if err := inBatches(b.groups, isNotShare, func(asked batch) error { return p.fetchCommits(ctx, b, asked) }); err != nil {
		p.problems.add(err, "the commits on broker %d", b.id)
	}
	for i := range b.groups {
		b.groups[i].Described = b.groups[i].State == "Empty"
	}
	// Each protocol has its own request. Asked with another, a broker calls the group dead.
	for protocol, describe := range map[logs.Protocol]func(context.Context, kmsg.Requestor, batch) error{
		logs.Classic: p.describeClassic, logs.Consumer: p.describeConsumer, logs.Streams: p.describeStreams, logs.Share: p.describeShare,
	} {
		undescribed := func(g *listedGroup) bool { return g.Protocol == protocol && g.Fetched && !g.Described }
		if err := inBatches(b.groups, undescribed, func(asked batch) error { return describe(ctx, optional{b.broker}, asked) }); err != nil {
			p.problems.add(err, "the members of the groups of broker %d", b.id)
		}
	}
}

// gatherGroups moves the brokers' groups into the sample.
func (p *poll) gatherGroups() {
	p.sample.GroupsListed = !p.coordinatorMissing
	if p.coordinatorMissing {
		p.problems.add(kerr.CoordinatorNotAvailable, "some groups")
	}
	var groups []*logs.GroupSample
	for _, b := range p.brokers {
		p.finishUnlisted(b)
		p.sample.GroupsListed = p.sample.GroupsListed && b.listed
		p.sample.LeftOut = append(p.sample.LeftOut, b.leftOut...)
		for i := range b.groups {
			groups = append(groups, &b.groups[i].GroupSample)
		}
		b.groups = nil
	}

	// While a coordinator moves, two brokers can list a group. The later commits count.
	slices.SortFunc(groups, func(a, b *logs.GroupSample) int {
		if order := strings.Compare(a.Name, b.Name); order != 0 {
			return order
		}
		return cmp.Compare(progress(b), progress(a))
	})
	p.sample.Groups = make([]logs.GroupSample, 0, len(groups))
	for _, group := range slices.CompactFunc(groups, func(a, b *logs.GroupSample) bool { return a.Name == b.Name }) {
		p.sample.Groups = append(p.sample.Groups, *group)
		for _, topic := range group.Topics {
			p.topics[topic.Topic].consumed = true
		}
	}
}

func progress(g *logs.GroupSample) (sum int64) {
	if !g.Fetched {
		return -1
	}
	for _, topic := range g.Topics {
		for _, commit := range topic.Commits {
			sum += commit.Offset + 1
		}
	}
	return sum
}

func validUTF8(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// distinctText makes a name valid UTF-8 without making two names one: each bad
// byte becomes U+FFFD and its two hexadecimal digits.
func distinctText(name string) string {
	if !strings.ContainsRune(name, utf8.RuneError) {
		return name
	}
	var valid strings.Builder
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		char, rest := name[:size], name[size:]
		readsAsEscape := len(rest) >= 2 && strings.Trim(rest[:2], "0123456789ABCDEF") == ""
		if r == utf8.RuneError && (size == 1 || readsAsEscape) {
			for _, b := range []byte(char) {
				fmt.Fprintf(&valid, "\uFFFD%02X", b)
			}
		} else {
			valid.WriteString(char)
		}
		name = rest
	}
	return valid.String()
}
