package collector

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/lag"
)

const (
	resourcesPerRequest = 2000

	noTopicConfigs = "the retention forecast is off for topics whose configuration cannot be read; it needs DescribeConfigs on them, so run lagwatch check"
	noBrokerConfig = "the offset expiry countdown is off; it needs DescribeConfigs on the cluster, or offsets_retention in the configuration"
)

// refreshConfigs reads the configurations that are new or due. Any broker has them all.
func (p *poll) refreshConfigs(ctx context.Context) {
	s := p.anyBroker()
	if s == nil {
		return
	}
	var resources []kmsg.DescribeConfigsRequestResource
	if p.due(p.refreshedAt) {
		resources = append(resources, kmsg.DescribeConfigsRequestResource{
			ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strconv.Itoa(int(s.id)), ConfigNames: []string{"offsets.retention.minutes"},
		})
	}
	keys := []string{"retention.ms", "retention.bytes", "cleanup.policy", "remote.storage.enable"}
	for i, cache := range p.caches {
		if p.due(cache.configuredAt) {
			resources = append(resources, kmsg.DescribeConfigsRequestResource{
				ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: p.sample.Topics[i].Name, ConfigNames: keys,
			})
		}
	}
	for chunk := range slices.Chunk(resources, resourcesPerRequest) {
		request := kmsg.NewPtrDescribeConfigsRequest()
		request.Resources = chunk
		response, err := request.RequestWith(ctx, optional{s.broker})
		if err != nil {
			if ctx.Err() == nil && p.refreshedAt.IsZero() { // it has never answered, so this is no passing fault
				p.journal.once(noTopicConfigs, err)
			}
			return
		}
		for _, resource := range response.Resources {
			p.takeConfig(resource)
		}
	}
}

func (p *poll) takeConfig(resource kmsg.DescribeConfigsResponseResource) {
	err := kerr.ErrorForCode(resource.ErrorCode)
	if kerr.IsRetriable(err) {
		return // what we have stands, and the next poll asks again
	}
	config := configValues(resource.Configs)
	if resource.ResourceType == kmsg.ConfigResourceTypeBroker {
		p.refreshedAt, p.offsetsRetention = p.sample.Time, config.duration("offsets.retention.minutes", time.Minute)
		if !p.offsetsRetention.Known && p.cluster.OffsetsRetention == 0 {
			p.journal.once(noBrokerConfig, err)
		}
	} else if cache := p.topics[resource.ResourceName]; cache != nil {
		cache.configuredAt, cache.retention = p.sample.Time, config.retention()
		if !cache.retention.Known {
			p.journal.once(noTopicConfigs, err)
		}
	}
}

type configValues []kmsg.DescribeConfigsResponseResourceConfig

func (c configValues) text(key string) (string, bool) {
	for i := range c {
		if c[i].Name == key && c[i].Value != nil {
			return *c[i].Value, true
		}
	}
	return "", false
}

// limit reads a setting in which a negative number means no limit.
func (c configValues) limit(key string) lag.Maybe[int64] {
	text, _ := c.text(key)
	if n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil && n >= 0 {
		return lag.Some(n)
	}
	return lag.Maybe[int64]{}
}

func (c configValues) duration(key string, unit time.Duration) lag.Maybe[time.Duration] {
	if n := c.limit(key); n.Known && n.Value < int64(lag.Forever/unit) {
		return lag.Some(time.Duration(n.Value) * unit)
	}
	return lag.Maybe[time.Duration]{}
}

func (c configValues) retention() lag.Retention {
	_, known := c.text("retention.ms")
	policy, hasPolicy := c.text("cleanup.policy")
	tiered, _ := c.text("remote.storage.enable")
	retention := lag.Retention{Known: known, Compacted: strings.Contains(policy, "compact"), Tiered: strings.EqualFold(tiered, "true")}
	if known && (!hasPolicy || strings.Contains(policy, "delete")) {
		retention.Time, retention.Bytes = c.duration("retention.ms", time.Millisecond), c.limit("retention.bytes")
	}
	return retention
}
