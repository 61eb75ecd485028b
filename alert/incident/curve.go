package incident

import (
	"encoding/json"
	"maps"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lag"
)

const (
	maxPoints = 48

	// Every group's lag is kept for leadInPoints * leadInPolls polls: 32 minutes by default.
	leadInPoints = 16
	leadInPolls  = 8
)

// Point is the lag and age at one time.
type Point struct {
	At  time.Time
	Lag lag.Maybe[int64]
	Age lag.Maybe[time.Duration]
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

// extend adds a point. A full curve gives up the point whose neighbours are
// closest in time, but never an end or the highest.
func extend(curve []Point, p Point) []Point {
	if n := len(curve); n > 0 && p.At.Unix() <= curve[n-1].At.Unix() {
		return curve
	}
	if curve = append(curve, p); len(curve) <= maxPoints {
		return curve
	}
	peak, drop := 0, 0
	for i := range curve {
		if curve[i].Lag.Value > curve[peak].Lag.Value {
			peak = i
		}
	}
	gap := func(i int) time.Duration { return curve[i+1].At.Sub(curve[i-1].At) }
	for i := 1; i < len(curve)-1; i++ {
		if i != peak && (drop == 0 || gap(i) < gap(drop)) {
			drop = i
		}
	}
	return append(curve[:drop], curve[drop+1:]...)
}

// leadIn is the recent lag of each group on each topic of a cluster, from which a curve starts.
type leadIn struct {
	polls   int
	times   [leadInPoints]time.Time
	samples map[health.Subject]*[leadInPoints]sample // indexed as times is
}

// sample holds each figure plus one, so that zero is unknown.
type sample struct{ lag, seconds uint32 }

func pack(value int64, known bool) uint32 {
	if !known || value < 0 || value >= 1<<32-1 {
		return 0
	}
	return uint32(value) + 1
}

func (l *leadIn) observe(report *health.Report) {
	due, slot, pairs := l.polls%leadInPolls == 0, l.polls/leadInPolls%leadInPoints, 0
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
				l.samples[s] = new([leadInPoints]sample)
			}
			l.samples[s][slot] = sample{pack(c.Lag.Value, c.Lag.Whole().Known), pack(int64(c.Age.Value/time.Second), c.Age.Whole().Known)}
		}
		pairs += len(g.Topics)
	}
	if len(l.samples) > pairs {
		maps.DeleteFunc(l.samples, func(s health.Subject, _ *[leadInPoints]sample) bool { return find(report, s) == nil })
	}
}

// points returns those that are known, oldest first.
func (l *leadIn) points(s health.Subject) (points []Point) {
	samples, next := l.samples[s], (l.polls+leadInPolls-1)/leadInPolls
	for i := 0; samples != nil && i < leadInPoints; i++ {
		slot := (next + i) % leadInPoints
		if samples[slot].lag == 0 {
			continue
		}
		p := Point{At: l.times[slot], Lag: lag.Some(int64(samples[slot].lag - 1))}
		if seconds := samples[slot].seconds; seconds > 0 {
			p.Age = lag.Some(time.Duration(seconds-1) * time.Second)
		}
		points = append(points, p)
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
