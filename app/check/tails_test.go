package check

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestTailsAreInformationOnly(t *testing.T) {
	for readable, want := range map[string]string{
		"orders": "part  reading tails: Read is granted on 1 of 2 topics: orders\n",
		"":       "off   reading tails: Read, which is optional, is granted on no topic",
	} {
		cluster := startCluster(t, "billing")
		cluster.CreateTopic("refunds", 1)
		cluster.Fake.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			asked, response := request.(*kmsg.MetadataRequest), request.ResponseKind().(*kmsg.MetadataResponse)
			for _, topic := range asked.Topics {
				answer := kmsg.MetadataResponseTopic{Topic: topic.Topic}
				if *topic.Topic == readable {
					answer.AuthorizedOperations = 1 << kmsg.ACLOperationRead
				}
				response.Topics = append(response.Topics, answer)
			}
			return response, nil, asked.IncludeTopicAuthorizedOperations
		})
		s := run(t, clusterAt(cluster.Brokers()))
		expect(t, s, false, want)
		if s.Warnings() > 0 || strings.Contains(s.String(), "kafka-acls") {
			t.Errorf("it presses for Read:\n%s", s)
		}
	}

	off := clusterAt(startCluster(t, "billing").Brokers())
	off.ReadTails = new(false)
	expect(t, run(t, off), false, "off   reading tails: read_tails is false")
}
