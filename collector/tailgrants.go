package collector

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// grantLifetime is how long an answer about Read is trusted. It is minutes, because
	// Redpanda logs each operation that it leaves out of such an answer.
	grantLifetime = 5 * time.Minute
	// topicsPerGrantRequest keeps each request quick, since the broker tries every operation on every topic.
	topicsPerGrantRequest = 1000
)

// ReadGrants says of each topic whether Read is granted on it. Unlike a trial Fetch, it puts no
// denial in Kafka's log. A topic that the broker could not answer for is left out, and after
// an error the map holds the answers so far.
func ReadGrants(ctx context.Context, broker kmsg.Requestor, topics []string) (map[string]bool, error) {
	grants := make(map[string]bool, len(topics))
	for batch := range slices.Chunk(topics, topicsPerGrantRequest) {
		request := kmsg.NewPtrMetadataRequest()
		request.AllowAutoTopicCreation = false
		request.IncludeTopicAuthorizedOperations = true
		for _, topic := range batch {
			request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
		}
		response, err := request.RequestWith(ctx, broker)
		if err != nil {
			return grants, err
		}
		for _, topic := range response.Topics {
			switch topic.ErrorCode {
			case 0:
				// A broker that does not list the operations leaves this bit clear.
				grants[topicName(topic)] = topic.AuthorizedOperations&(1<<kmsg.ACLOperationRead) != 0
			case kerr.TopicAuthorizationFailed.Code:
				grants[topicName(topic)] = false
			}
		}
	}
	return grants, nil
}

// grantCache remembers, by topic, whether Read is granted.
type grantCache map[string]readGrant

type readGrant struct {
	granted   bool
	learnedAt time.Time
}

func (g grantCache) set(topic string, granted bool, now time.Time) {
	g[topic] = readGrant{granted, now}
}

func (g grantCache) expire(now time.Time) {
	maps.DeleteFunc(g, func(_ string, grant readGrant) bool { return now.Sub(grant.learnedAt) >= grantLifetime })
}
