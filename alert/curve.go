package alert

import (
	"encoding/json"
	"slices"
	"time"

	"lagwatch/collector/logs"
)

const maxPoints = 48

// Point is the lag and age at one time. Both are unknown in a gap that was not watched.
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

// Curve is an incident's points, in under a third of their memory. Its JSON is that of a []Point.
type Curve []packedPoint

// packedPoint holds each figure plus one, so that zero is unknown.
type packedPoint struct {
	lag         int64
	at, seconds uint32
}

func (p Point) pack() packedPoint {
	packed := packedPoint{at: uint32(p.At.Unix())}
	if p.Age.Known {
		packed.seconds = uint32(max(0, p.Age.Value.Round(time.Second)/time.Second)) + 1
	}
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

// NewCurve takes points in order of time.
func NewCurve(points ...Point) (c Curve) {
	for _, p := range points {
		c = c.extend(p)
	}
	return c
}

// Points returns the curve's points, oldest first.
func (c Curve) Points() []Point {
	points := make([]Point, len(c))
	for i, p := range c {
		points[i] = p.unpack()
	}
	return points
}

// MarshalJSON writes the points.
func (c Curve) MarshalJSON() ([]byte, error) { return json.Marshal(c.Points()) }

// UnmarshalJSON reads what MarshalJSON writes.
func (c *Curve) UnmarshalJSON(encoded []byte) error {
	var points []Point
	err := json.Unmarshal(encoded, &points)
	*c = NewCurve(points...)
	return err
}

// extend adds a point, and drops another if the curve is full.
func (c Curve) extend(point Point) Curve {
	p := point.pack()
	if len(c) > 0 && p.at <= c[len(c)-1].at {
		return c
	}
	if len(c) == cap(c) { // Doubling would waste much in a mass incident.
		const step = 8
		c = append(make(Curve, 0, min(len(c)+step, maxPoints+1)), c...)
	}
	if c = append(c, p); len(c) <= maxPoints {
		return c
	}
	drop := c.leastNeeded()
	return slices.Delete(c, drop, drop+1)
}

// leastNeeded finds the point whose neighbours are closest in time. It is never an end or the
// highest. Nor is it the first point of a gap, without which a line would be drawn across the gap.
func (c Curve) leastNeeded() (drop int) {
	peak := 0
	for i := range c {
		if c[i].lag > c[peak].lag {
			peak = i
		}
	}
	distance := func(i int) uint32 { return c[i+1].at - c[i-1].at }
	for i := 1; i < len(c)-1; i++ {
		opensAGap := c[i].lag == 0 && c[i-1].lag != 0
		if i != peak && !opensAGap && (drop == 0 || distance(i) < distance(drop)) {
			drop = i
		}
	}
	return drop
}
