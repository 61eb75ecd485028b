package collector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/kafka"
)

const (
	resourcesPerRequest = 2000
	offsetsRetentionKey = "offsets.retention.minutes"
	// brokerConfigRefreshes is how many refreshes the broker's setting is kept for. It changes only at a restart.
	brokerConfigRefreshes = 10
)

// configRefresh is the state of DescribeConfigs.
type configRefresh struct {
	background[configsRead]
	brokerIndex    int  // any broker has every configuration, so one is asked until it fails
	topicsAnswered bool // at some time
	brokerDueAt    time.Time
}

type configsRead struct {
	askedAt        time.Time
	caches         map[string]*topicCache // of the topics asked about
	topics, broker configsAnswer
}

type configsAnswer struct {
	resources []kmsg.DescribeConfigsResponseResource
	err       error
}

// startConfigs asks for the configurations that are new or due. The broker's has
// a request of its own, since a service that refuses it may refuse the whole request.
func (p *poll) startConfigs() {
	b := p.availableBroker(p.configs.brokerIndex)
	if b == nil || p.configs.busy() {
		return
	}
	read, keys := configsRead{askedAt: p.began, caches: map[string]*topicCache{}}, topicConfigKeys(p.identity.get())
	var topics, self []kmsg.DescribeConfigsRequestResource
	for i, cache := range p.caches {
		if name := p.sample.Topics[i].Name; p.due(cache.configuredAt) {
			read.caches[name] = cache
			topics = append(topics, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: keys})
		}
	}
	if p.began.After(p.configs.brokerDueAt) {
		self = append(self, kmsg.DescribeConfigsRequestResource{
			ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strconv.Itoa(int(b.id)), ConfigNames: []string{offsetsRetentionKey},
		})
	}
	if len(topics)+len(self) == 0 {
		return
	}
	client := b.configs
	p.configs.start(b.broker, func(ctx context.Context) configsRead {
		read.topics = describeConfigs(ctx, client, topics)
		read.broker = describeConfigs(ctx, client, self)
		return read
	})
}

func describeConfigs(ctx context.Context, c *client, resources []kmsg.DescribeConfigsRequestResource) (answer configsAnswer) {
	for chunk := range slices.Chunk(resources, resourcesPerRequest) {
		request := kmsg.NewPtrDescribeConfigsRequest()
		request.Resources = chunk
		response, err := request.RequestWith(ctx, c)
		if err != nil {
			return configsAnswer{answer.resources, err}
		}
		answer.resources = append(answer.resources, response.Resources...)
	}
	return answer
}

// takeConfigs moves the answers into the caches, if they are there in time.
// After a failure that may pass, what we have stands.
func (p *poll) takeConfigs(ctx context.Context, wait time.Duration) {
	read, ok := p.configs.take(ctx, wait)
	if !ok {
		return
	}
	if read.topics.err != nil {
		p.configs.brokerIndex++
		if !p.configs.topicsAnswered {
			p.warnOfTopicConfigs(read.topics.err)
		}
	}
	for _, resource := range read.topics.resources {
		p.configs.topicsAnswered = true
		err := kerr.ErrorForCode(resource.ErrorCode)
		if cache := read.caches[resource.ResourceName]; cache != nil && !kerr.IsRetriable(err) {
			cache.configure(resource.Configs, read.askedAt)
			if !cache.retention.Known {
				p.warnOfTopicConfigs(orNotOffered(err))
			}
		}
	}
	p.takeBrokerConfig(read.broker, read.askedAt)
}

func (p *poll) takeBrokerConfig(answer configsAnswer, askedAt time.Time) {
	err, refreshes := answer.err, 1
	switch {
	case len(answer.resources) > 0:
		resource := answer.resources[0]
		err = orNotOffered(kafka.BrokerConfigError(resource.ErrorCode))
		if !kerr.IsRetriable(err) {
			p.offsetsRetention, refreshes = configValues(resource.Configs).duration(offsetsRetentionKey, time.Minute), brokerConfigRefreshes
		}
	case err == nil: // it was not asked for
		return
	}
	p.configs.brokerDueAt = askedAt.Add(time.Duration(refreshes) * p.options.RefreshInterval)
	if !p.knownOffsetsRetention().Known {
		p.logger.warnOnce("the offset expiry countdown is off unless offsets_retention is set; "+warningAdvice(err, "DescribeConfigs on the cluster"), err)
	}
}

func (p *poll) warnOfTopicConfigs(err error) {
	p.logger.warnOnce("the retention forecast is off for topics whose configuration cannot be read; "+warningAdvice(err, "DescribeConfigs on them"), err)
}

// orNotOffered returns why an answer lacks a setting: its error, or else that the service has no such setting.
func orNotOffered(err error) error {
	if err == nil {
		return kafka.ErrNotOffered
	}
	return err
}

// warningAdvice ends a warning about an optional request that needs the given ACL.
func warningAdvice(err error, acl string) string {
	denied := slices.ContainsFunc([]error{kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed, errNoSizes},
		func(refusal error) bool { return errors.Is(err, refusal) })
	switch {
	case denied:
		return fmt.Sprintf("it needs %s, so run lagwatch check", acl)
	case kafka.NotOffered(err):
		return "this service does not offer it"
	}
	return "the request fails, and is tried again"
}
