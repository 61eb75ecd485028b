package incident

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

const (
	maxPoints = 48

	// Every group's lag is kept for recentPoints * pollsPerRecentPoint polls: 32 minutes by default.
	recentPoints        = 16
	pollsPerRecentPoint = 8
)

// Point is the lag and age at one time.
type Point struct {
	At  time.Time
	Lag logs.Maybe[int64]
	Age logs.Maybe[time.Duration]
}

// MarshalJSON writes [Unix seconds, lag, lag_seconds], since points are most of a record.
func (p Point) MarshalJSON() ([]byte, error) {
	p.Age.Value = p.Age.Value.Round(time.Second)
	return json.Marshal([]any{p.At.Unix(), p.Lag, p.Age})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (p *Point) UnmarshalJSON(encoded []byte) error {
	var seconds int64
	err := json.Unmarshal(encoded, &[]any{&seconds, &p.Lag, &p.Age})
	p.At = time.Unix(seconds, 0).UTC()
	return err
}

// curve is an open incident's points, in under a third of their memory. Its JSON is that of a []Point.
type curve []packedPoint

// packedPoint holds each figure plus one, so that zero is unknown.
type packedPoint struct {
	lag         int64
	at, seconds uint32
}

func (p Point) pack() packedPoint {
	packed := packedPoint{at: uint32(p.At.Unix()), seconds: pack(int64(p.Age.Value.Round(time.Second)/time.Second), p.Age.Known)}
	if p.Lag.Known {
		packed.lag = p.Lag.Value + 1
	}
	return packed
}

func (p packedPoint) unpack() Point {
	point := Point{At: time.Unix(int64(p.at), 0).UTC()}
	if p.lag > 0 {
		point.Lag = logs.Some(p.lag - 1)
	}
	if p.seconds > 0 {
		point.Age = logs.Some(time.Duration(p.seconds-1) * time.Second)
	}
	return point
}

func (c curve) points() []Point {
	points := make([]Point, len(c))
	for i, p := range c {
		points[i] = p.unpack()
	}
	return points
}

func (c curve) MarshalJSON() ([]byte, error) { return json.Marshal(c.points()) }

func (c *curve) UnmarshalJSON(encoded []byte) error {
	var points []Point
	err := json.Unmarshal(encoded, &points)
	for _, p := range points {
		*c = c.extend(p)
	}
	return err
}

// extend adds a point. A full curve gives up the point whose neighbours are
// closest in time, but never an end or the highest.
func (c curve) extend(point Point) curve {
	p := point.pack()
	if len(c) > 0 && p.at <= c[len(c)-1].at {
		return c
	}
	if len(c) == cap(c) {
		c = append(make(curve, 0, min(len(c)+16, maxPoints+1)), c...)
	}
	if c = append(c, p); len(c) <= maxPoints {
		return c
	}
	peak, drop := 0, 0
	for i := range c {
		if c[i].lag > c[peak].lag {
			peak = i
		}
	}
	gap := func(i int) uint32 { return c[i+1].at - c[i-1].at }
	for i := 1; i < len(c)-1; i++ {
		if i != peak && (drop == 0 || gap(i) < gap(drop)) {
			drop = i
		}
	}
	return slices.Delete(c, drop, drop+1)
}

// recentLag is the recent lag of each group on each topic of a cluster, from which a curve starts.
type recentLag struct {
	polls   int
	times   [recentPoints]time.Time
	samples map[health.Subject]*[recentPoints]sample // indexed as times is
}

// sample holds each figure plus one, so that zero is unknown.
type sample struct{ lag, seconds uint32 }

func pack(value int64, known bool) uint32 {
	if !known || value < 0 || value >= 1<<32-1 {
		return 0
	}
	return uint32(value) + 1
}

func (l *recentLag) observe(report *health.Report) {
	due, slot, pairs := l.polls%pollsPerRecentPoint == 0, l.polls/pollsPerRecentPoint%recentPoints, 0
	if l.polls++; !due {
		return
	}
	l.times[slot] = report.Time
	for i := range report.Groups {
		g := &report.Groups[i]
		for j := range g.Topics {
			c := &g.Topics[j]
			s := health.Subject{Group: g.Name, Topic: c.Topic}
			if l.samples[s] == nil {
				l.samples[s] = new([recentPoints]sample)
			}
			l.samples[s][slot] = sample{pack(c.Lag.Value, c.Lag.Whole().Known), pack(int64(c.Age.Value/time.Second), c.Age.Whole().Known)}
		}
		pairs += len(g.Topics)
	}
	if len(l.samples) > pairs {
		maps.DeleteFunc(l.samples, func(s health.Subject, _ *[recentPoints]sample) bool { return find(report, s) == nil })
	}
}

// points returns those that are known, oldest first.
func (l *recentLag) points(s health.Subject) (points []Point) {
	samples, next := l.samples[s], (l.polls+pollsPerRecentPoint-1)/pollsPerRecentPoint
	for i := 0; samples != nil && i < recentPoints; i++ {
		slot := (next + i) % recentPoints
		if samples[slot].lag == 0 {
			continue
		}
		points = append(points, packedPoint{int64(samples[slot].lag), uint32(l.times[slot].Unix()), samples[slot].seconds}.unpack())
	}
	return points
}

func find(report *health.Report, s health.Subject) *health.Consumption {
	if report == nil {
		return nil
	}
	if g := report.Group(s.Group); g != nil {
		return g.Topic(s.Topic)
	}
	return nil
}
