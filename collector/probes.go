package collector

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/time/rate"

	"lagwatch/collector/logs"
	"lagwatch/collector/recording"
)

const (
	probeAPI = "Probe"
	// A round starts small, since all its answers are lost if a slow disk makes it time out.
	firstRoundSize, maxRoundSize = 100, 1000
	// A quiet broker saves up its probes for so long, and its time for so long.
	countBurst, timeBurst = 20 * time.Second, time.Minute
	// brokerShare is the part of the time that a broker may spend on probes. It answers
	// them on one thread, so this bounds their CPU, which varies tenfold with compression.
	brokerShare = 0.05
	// maxProbeTime is the most that one probe is charged, so that a distant broker still gets 100 a second.
	maxProbeTime = 500 * time.Microsecond
)

// probeBudget limits the probes of one broker, by their number and by the time that it takes to answer them.
type probeBudget struct {
	probes, microseconds *rate.Limiter
	size                 int // of a round
}

func newProbeBudget(perSecond int) *probeBudget {
	return &probeBudget{
		size:         firstRoundSize,
		probes:       rate.NewLimiter(rate.Limit(perSecond), min(perSecond, 1e6)*int(countBurst.Seconds())),
		microseconds: rate.NewLimiter(brokerShare*1e6, int(brokerShare*float64(timeBurst.Microseconds()))),
	}
}

// roundSize is well under a burst, so that a short budget ends some searches instead of starting them all.
func (b *probeBudget) roundSize() int { return min(b.size, b.probes.Burst()/4) }

// spend sends a round once the budget allows it, unless ctx would end first. Rounds shrink if it is slow.
func (b *probeBudget) spend(ctx context.Context, probes int, slow time.Duration, send func()) {
	if b.microseconds.Wait(ctx) != nil || b.probes.WaitN(ctx, probes) != nil {
		return
	}
	began := time.Now()
	send()
	took := time.Since(began)
	b.microseconds.ReserveN(time.Now(), int(min(took, time.Duration(probes)*maxProbeTime).Microseconds()))
	switch {
	case took > 2*slow:
		b.size = max(1, b.size/4)
	case took < slow && probes == b.size:
		b.size = min(2*b.size, maxRoundSize)
	}
}

// round is one request's probes, sorted, and the answer if one came.
type round struct {
	broker   *brokerPoll
	probes   []logs.Probe
	response *kmsg.ListOffsetsResponse
}

// probe runs rounds back to back on each broker, so that a slow one holds up no
// other. None starts after patience has passed, and the last gets as long again.
func (c *Collector) probe(ctx context.Context, brokers []*brokerPoll, patience time.Duration) {
	next := func(b *brokerPoll) round {
		return round{broker: b, probes: c.judge.Logs().Probes(map[int32]int{b.id: b.probeBudget.roundSize()})}
	}
	var first []round // chosen before the clock starts, since that sorts all the searches
	for _, b := range brokers {
		if b.available() {
			first = append(first, next(b))
		}
	}
	starting, stopStarting := context.WithTimeout(ctx, patience)
	defer stopStarting()
	answering, stopAnswering := context.WithTimeout(ctx, 2*patience)
	defer stopAnswering()

	finished, running := make(chan round), 0
	start := func(r round) {
		if len(r.probes) == 0 {
			return
		}
		running++
		go func() {
			r.broker.probeBudget.spend(starting, len(r.probes), min(c.options.RequestTimeout, patience)/5, func() { r.send(answering, c.options) })
			finished <- r
		}()
	}
	for _, r := range first {
		start(r)
	}
	for ; running > 0; running-- {
		if r := <-finished; r.response != nil {
			r.answer(c.judge.Logs(), c.track)
			start(next(r.broker))
		}
	}
}

func compareProbes(a, b logs.Probe) int {
	return cmp.Or(strings.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
}

func (r *round) send(ctx context.Context, options Options) {
	slices.SortFunc(r.probes, compareProbes)
	request := newOffsetsRequest(options, len(r.probes))
	for _, probe := range r.probes {
		request.add(probe.Topic, probe.Partition, anyEpoch, probe.Timestamp) // even a deposed leader has the right timestamps
	}
	r.response, _ = request.RequestWith(ctx, r.broker.probes) // a failure is counted, and the search carries over
}

func (r *round) answer(tracker *logs.Tracker, track *recording.Track) {
	for _, topic := range r.response.Topics {
		for _, answer := range topic.Partitions {
			i, asked := slices.BinarySearchFunc(r.probes, logs.Probe{Topic: topic.Topic, Partition: answer.Partition}, compareProbes)
			if asked && answer.ErrorCode == 0 {
				tracker.Answer(r.probes[i], answer.Offset, answer.Timestamp)
				track.Answer(logs.ProbeAnswer{
					Topic: topic.Topic, Partition: answer.Partition, Asked: r.probes[i].Timestamp, Offset: answer.Offset, Timestamp: answer.Timestamp,
				})
			}
		}
	}
}
