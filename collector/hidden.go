package collector

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/logs"
)

// madeUpName is no group's or topic's. Asking about it creates nothing.
const madeUpName = "lagwatch-acl-check"

// checkHiddenByACL tells a cluster that has no groups or topics from one that
// hides them. Kafka lists only what we may Describe, with no error, but it does
// refuse a question about a name.
func (p *poll) checkHiddenByACL(ctx context.Context) {
	b := p.availableBroker(p.metadataBroker)
	if b == nil {
		return
	}
	if p.sample.GroupsListed && len(p.sample.Groups)+len(p.sample.LeftOut) == 0 {
		p.logger.warnOnce("the cluster shows no consumer group; Kafka hides those that this principal may not Describe, so run lagwatch check", nil)
		refused, err := p.groupsRefused(ctx, b)
		if err != nil { // so no group counts as deleted
			p.sample.GroupsListed = false
			p.problems.add(err, "whether groups may be described")
		} else if refused {
			p.sample.GroupsHidden = true
			p.problems.add(errors.New("this principal may Describe no group that exists; run lagwatch check"), "any commit")
		}
	}
	if p.noTopics {
		p.logger.warnOnce("the cluster shows no topic; Kafka hides those that this principal may not Describe, so run lagwatch check", nil)
		if p.topicsRefused(ctx, b) {
			p.problems.add(errors.New("this principal may Describe no topic that exists; run lagwatch check"), "any log")
			for i := range p.sample.Groups {
				p.sample.Groups[i].Fetched = false // the commits on hidden topics are hidden too
			}
		}
	}
}

// groupsRefused asks about a group that we have seen, if any: a refusal then shows an ACL withdrawn.
func (p *poll) groupsRefused(ctx context.Context, b *brokerPoll) (refused bool, err error) {
	response, err := b.Request(ctx, newCommitsRequest([]string{cmp.Or(p.judge.AnyGroup(), madeUpName)}))
	if err != nil {
		return false, err
	}
	err = response.(*commitsReply).eachGroup(p.watchedTopic, func(_ string, _ []logs.TopicCommits, code int16) {
		refused = code == kerr.GroupAuthorizationFailed.Code
	})
	return refused, err
}

func (p *poll) topicsRefused(ctx context.Context, b *brokerPoll) bool {
	request := newOffsetsRequest(p.options, 1)
	request.add(madeUpName, 0, anyEpoch, highWatermark().timestamp)
	response, err := request.RequestWith(ctx, b)
	return err == nil && slices.ContainsFunc(response.Topics, func(topic kmsg.ListOffsetsResponseTopic) bool {
		return len(topic.Partitions) > 0 && topic.Partitions[0].ErrorCode == kerr.TopicAuthorizationFailed.Code
	})
}
