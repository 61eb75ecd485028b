package recent

import (
	"math"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// Sample is the figures of a group on a topic at one time. In a gap they are all unknown.
type Sample struct {
	Time time.Time
	Lag  logs.Maybe[int64]
	Age  logs.Maybe[time.Duration]

	// HasRates tells rates that were unknown from rates that were not kept.
	HasRates                 bool
	ProduceRate, ConsumeRate logs.Maybe[float64] // in offsets a second
}

// SampleOf returns the exact figures of a poll.
func SampleOf(at time.Time, c *health.Consumption) Sample {
	return Sample{Time: at, Lag: c.Lag.Whole(), Age: c.Age.Whole(), HasRates: true, ProduceRate: c.ProduceRate, ConsumeRate: c.ConsumeRate}
}

func (s Sample) isBlank() bool {
	return !s.Lag.Known && !s.Age.Known && !s.ProduceRate.Known && !s.ConsumeRate.Known
}

// pair names a group on a topic.
type pair struct{ group, topic string }

// eachPair visits every group of a report on each of its topics.
func eachPair(report *health.Report, visit func(pair, *health.Consumption)) {
	for i := range report.Groups {
		g := &report.Groups[i]
		for j := range g.Topics {
			visit(pair{g.Name, g.Topics[j].Topic}, &g.Topics[j])
		}
	}
}

func countPairs(report *health.Report) (pairs int) {
	for i := range report.Groups {
		pairs += len(report.Groups[i].Topics)
	}
	return pairs
}

// The figures that are kept. Their order is part of the state file's format.
const (
	lagFigure = iota
	ageFigure // in seconds
	produceFigure
	consumeFigure
	allFigures

	figuresWithoutRates = ageFigure + 1
)

// levels are a sample's figures as they are kept, in memory and in the state file.
type levels [allFigures]level

func levelsOf(c *health.Consumption) levels {
	lag, age := c.Lag.Whole(), c.Age.Whole()
	return levels{
		lagFigure:     levelOf(float64(lag.Value), lag.Known),
		ageFigure:     levelOf(age.Value.Seconds(), age.Known),
		produceFigure: levelOf(c.ProduceRate.Value, c.ProduceRate.Known),
		consumeFigure: levelOf(c.ConsumeRate.Value, c.ConsumeRate.Known),
	}
}

func (l levels) sample(at time.Time, hasRates bool) Sample {
	return Sample{
		Time:        at,
		Lag:         whole(l[lagFigure].figure(), int64(1)),
		Age:         whole(l[ageFigure].figure(), time.Second),
		HasRates:    hasRates,
		ProduceRate: l[produceFigure].figure(),
		ConsumeRate: l[consumeFigure].figure(),
	}
}

// whole multiplies a figure by its unit. A level is rounded, so that of the highest integer is past it.
func whole[T ~int64](figure logs.Maybe[float64], unit T) logs.Maybe[T] {
	value := figure.Value * float64(unit)
	if value >= math.MaxInt64 {
		return logs.Some[T](math.MaxInt64)
	}
	return logs.Maybe[T]{Value: T(value), Known: figure.Known}
}
