package health_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// traffic is the shape of a simulated topic.
type traffic int

const (
	steady traffic = iota
	dailyCycle
	bursts
	mostlyIdle
	outOfOrder
	compacted
	traffics
)

func (t traffic) String() string {
	return [...]string{"steady", "daily cycle", "bursts", "idle", "out of order", "compacted"}[t]
}

// world is a seeded topic with healthy and failing consumers. Its times are in seconds.
type world struct {
	*lagtest.Cluster
	random    *rand.Rand
	traffic   traffic
	topic     *lagtest.Topic
	written   [][]int64 // E, by partition and second
	consumers []*consumer

	period, length int // between commits, and of the run
	watchedSince   int
}

type failure int

const (
	healthy failure = iota
	dies
	hangs
	onePartitionHangs
	slowsDown
	failures
)

type consumer struct {
	*lagtest.Group
	failure   failure
	failsAt   int
	speed     float64 // once slow, as a share of the producers'
	toLatest  bool    // auto.offset.reset
	phase     int
	delay     int // how far behind it works
	downUntil int
	done      []int64

	restingAt []int64 // the commits last reported as resting, by partition
}

const (
	groupsPerKind = 5 // healthy, and failing, in each world
	maxDelay      = 10
	maxDowntime   = 30
)

func newWorld(seed uint64) *world {
	w := &world{Cluster: lagtest.New(), random: rand.New(rand.NewPCG(seed, 1)), traffic: traffic(seed % uint64(traffics))}
	w.topic = w.Topic("events", 1+w.random.IntN(2))
	periods := []int{1, 1, 5, 5, 5, 5, 10, 30, 30, 60, 60, 120, 300, 900, 1800}
	w.period = periods[w.random.IntN(len(periods))]

	// A healthy group's data waits for at most this long, and retention leaves it room.
	longestWait := 2*w.period + maxDelay + maxDowntime
	if w.period > maxDowntime+maxDelay {
		longestWait = w.period + maxDelay // it never restarts across a commit
	}
	window := max(150, longestWait*5/2) * []int{1, 1, 2, 4}[w.random.IntN(4)]
	if w.period >= 300 {
		window = longestWait * 5 / 2
	}
	w.length = max(2400, 6*w.period+window*3/2)
	for range w.topic.Partitions {
		w.written = append(w.written, w.plan())
	}
	switch {
	case w.traffic == compacted:
		w.topic.Retention = logs.Retention{Known: true, Compacted: true}
	case w.random.IntN(3) == 0:
		w.topic.Retention.Bytes = logs.Some(lagtest.RecordBytes * max(10, w.busiest(window), w.busiest(longestWait)*5/2))
	default:
		w.topic.Retention.Time = logs.Some(time.Duration(window) * time.Second)
	}
	for i := range 2 * groupsPerKind {
		w.addConsumer(i, window)
	}
	return w
}

// plan returns one partition's E for every second.
func (w *world) plan() []int64 {
	ends := make([]int64, w.length+1)
	rate, hour, burstLeft := math.Pow(10, 3*w.random.Float64()), 24*w.random.Float64(), 0
	for second := 1; second <= w.length; second++ {
		now := rate
		switch w.traffic {
		case dailyCycle:
			now *= 1 + 0.95*math.Sin(2*math.Pi*(hour/24+float64(second)/86400))
		case bursts:
			if burstLeft--; burstLeft < 0 && w.random.IntN(600) == 0 {
				burstLeft = 5 + w.random.IntN(55)
			}
			if now = 0.02; burstLeft > 0 {
				now = 20 * rate
			}
		case mostlyIdle:
			if now = 0; w.random.IntN(400) == 0 {
				now = float64(1 + w.random.IntN(3))
			}
		default:
		}
		ends[second] = ends[second-1] + int64(now*(0.75+w.random.Float64()/2)+w.random.Float64())
	}
	return ends
}

// busiest returns the most offsets that any partition gets in so many seconds.
func (w *world) busiest(seconds int) (most int64) {
	for _, ends := range w.written {
		for i := range ends {
			most = max(most, ends[i]-ends[max(0, i-seconds)])
		}
	}
	return most
}

func (w *world) addConsumer(i, window int) {
	c := &consumer{
		Group: w.Group(fmt.Sprint("group-", i)), done: make([]int64, len(w.topic.Partitions)),
		phase: w.random.IntN(w.period), delay: w.random.IntN(maxDelay + 1),
		failsAt: w.random.IntN(w.length - window), speed: 0.05 + 0.7*w.random.Float64(), toLatest: w.random.IntN(2) == 0,
	}
	if i >= groupsPerKind {
		c.failure = 1 + failure(w.random.IntN(int(failures-1)))
	}
	if c.Standalone = w.random.IntN(5) == 0; !c.Standalone {
		c.Join(w.topic)
	}
	c.restingAt = slices.Repeat([]int64{logs.NoCommit}, len(c.done))
	c.CatchUp(w.topic)
	w.consumers = append(w.consumers, c)
}

// tick runs one second.
func (w *world) tick(second int) {
	w.Advance(time.Second)
	for partition, ends := range w.written {
		stamp := w.Now
		if w.traffic == outOfOrder {
			stamp = stamp.Add(time.Duration(w.random.IntN(60_000)-30_000) * time.Millisecond)
		}
		w.topic.ProduceAt(partition, ends[second]-ends[second-1], stamp)
		if w.traffic == compacted && second%600 == 0 {
			w.topic.Partitions[partition].Compact(func(b lagtest.Batch) bool { return w.Now.Sub(b.Arrived) > 5*time.Minute && w.random.IntN(10) < 7 })
		}
	}
	for _, c := range w.consumers {
		w.work(c, second)
	}
	w.topic.ApplyRetention()
}

func (w *world) work(c *consumer, second int) {
	failed := c.failure != healthy && second >= c.failsAt
	untilCommit := (c.phase + w.period - second%w.period) % w.period
	switch {
	case failed && c.failure == dies:
		c.Leave()
		return
	case failed && c.failure == hangs, second < c.downUntil:
		return
	case second == c.downUntil && !c.Standalone:
		c.Join(w.topic)
	case w.random.IntN(1500) == 0 && (w.period <= maxDowntime+maxDelay || untilCommit > maxDowntime):
		c.Leave()
		c.downUntil = second + 1 + w.random.IntN(maxDowntime)
		return
	}
	if untilCommit == 0 {
		w.commit(c, second, failed)
	}
}

func (w *world) commit(c *consumer, second int, failed bool) {
	for partition, log := range w.topic.Partitions {
		ends, done := w.written[partition], c.done[partition]
		next := ends[max(0, second-c.delay)]
		switch {
		case failed && c.failure == onePartitionHangs && partition == 0:
			continue
		case done < log.Start && c.toLatest:
			next = log.End
		case done < log.Start:
			next = log.Start
		case failed && c.failure == slowsDown:
			usual := float64(ends[w.length]) / float64(w.length) * float64(w.period)
			next = min(next, done+int64(c.speed*usual+w.random.Float64()))
		}
		if next > done {
			c.done[partition] = next
			c.Commit(w.topic, partition, next)
		}
	}
}

// trueAges returns for how many seconds the oldest unread offset has waited, and
// the oldest record that compaction has left. Both are -1 with no backlog.
func (w *world) trueAges(c *consumer, second int) (ofOffset, ofRecord float64) {
	ofOffset, ofRecord = -1, -1
	for partition, log := range w.topic.Partitions {
		offset := max(c.done[partition], log.Start)
		if batch, ok := log.Next(offset); ok {
			written, _ := slices.BinarySearch(w.written[partition], offset+1)
			ofOffset, ofRecord = max(ofOffset, float64(second-written)), max(ofRecord, w.Now.Sub(batch.Arrived).Seconds())
		}
	}
	return ofOffset, ofRecord
}

// ageByRate is lag divided by the last five minutes' rate.
func (w *world) ageByRate(c *consumer, second int) (age float64) {
	for partition, ends := range w.written {
		from := max(0, second-300)
		if written := ends[second] - ends[from]; written > 0 {
			age = max(age, float64(ends[second]-c.done[partition])*float64(second-from)/float64(written))
		}
	}
	return age
}

// ageByLine draws one straight line from the log's first record to its last.
func (w *world) ageByLine(c *consumer) (age float64) {
	for partition, log := range w.topic.Partitions {
		first, found := log.Next(log.Start)
		last, _ := log.Next(log.End - 1)
		if offset := max(c.done[partition], log.Start); found && offset < log.End {
			share := float64(offset-log.Start) / float64(max(1, log.End-1-log.Start))
			age = max(age, w.Now.Sub(first.Stamped).Seconds()-share*last.Stamped.Sub(first.Stamped).Seconds())
		}
	}
	return age
}
