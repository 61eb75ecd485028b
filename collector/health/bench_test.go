package health_test

import (
	"fmt"
	"testing"

	"lagwatch/collector/lagtest"
)

// BenchmarkPoll measures and judges 100,000 offsets. In the moving cluster, every tenth group falls behind.
func BenchmarkPoll(b *testing.B) {
	for name, moving := range map[string]bool{"still": false, "moving": true} {
		b.Run(name, func(b *testing.B) {
			c := lagtest.New()
			c.ProbeBudget = 0
			var topics []*lagtest.Topic
			for i := range 500 {
				topics = append(topics, c.Topic(fmt.Sprint("topic-", i), 20))
			}
			step := func() {
				for _, topic := range topics {
					for _, log := range topic.Partitions {
						log.End += 100
					}
				}
				for i := range 1000 {
					group := c.Group(fmt.Sprint("group-", i))
					for _, topic := range topics[i%100*5:][:5] {
						for p, log := range topic.Partitions {
							commit := log.End - 30
							if i%10 == 0 {
								commit = log.End / 2
							}
							group.Commit(topic, p, commit)
						}
					}
				}
			}
			step()
			c.Options.PollInterval /= 100
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				if c.Advance(c.Options.PollInterval); moving {
					step()
				}
				sample := c.Sample()
				b.StartTimer()
				c.Judge().Observe(sample)
				c.EndPoll()
			}
		})
	}
}
