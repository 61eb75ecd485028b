package health_test

import (
	"math/rand/v2"
	"testing"
	"time"
)

// A group's size is changed at random, in steps that come too quickly to settle, and lagwatch restarts at random.
func TestChangesOfMembersFormAChainFromTheFirstSizeToTheLast(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		p := newPipeline(8, 4).then(time.Minute)
		for range 5 {
			from, began := len(p.billing.Members), p.Now.Add(p.Options.PollInterval)
			for range 1 + random.IntN(4) {
				p.resize(1 + random.IntN(8))
				p.run(time.Duration(1+random.IntN(3)) * p.Options.PollInterval)
				if random.IntN(3) == 0 {
					p.Restart()
				}
			}
			changes := p.run(3 * time.Minute).Group.MemberChanges
			if last := changes[len(changes)-1]; int(last.From) != from || int(last.To) != len(p.billing.Members) || !last.At.Equal(began) {
				t.Fatalf("seed %d: it went from %d to %d members from %s on, and the change is %+v", seed, from, len(p.billing.Members), began, last)
			}
		}
	}
}
