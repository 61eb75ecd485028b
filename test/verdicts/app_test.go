package verdicts

import (
	"fmt"
	"time"

	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// app is a consumer whose members each share their speed among the partitions that they own. Rates are in records a second.
type app struct {
	*lagtest.Group
	w     *world
	topic *lagtest.Topic

	input []float64 // by partition
	speed float64   // of one member
	// shared is the most that all members read together, as under a quota. Zero sets no limit.
	shared float64
	pace   map[int32]float64 // multiplies one member's speed
	stuck  map[int]bool      // partitions
}

// newApp starts one that has twice the speed that it needs. Each partition gets ten records a second.
func (w *world) newApp(group, topic string, partitions, size int) *app {
	a := &app{w: w, topic: w.Topic(topic, partitions), speed: 20 * float64(partitions) / float64(size), pace: map[int32]float64{}, stuck: map[int]bool{}}
	a.Group = w.Group(group).Join(a.topic).CatchUp(a.topic)
	a.resize(size)
	a.setInput(10)
	w.eachPoll(a.step)
	return a
}

// billing returns an app on eight partitions of orders, which has kept up for long enough to count as continuous.
func (w *world) billing(size int) *app {
	a := w.newApp("billing", "orders", 8, size)
	w.run(time.Hour)
	return a
}

func (a *app) resize(size int) {
	a.Members = members(size)
	for i := range a.Members {
		a.Members[i].Host = fmt.Sprint("/10.0.0.", i+1)
	}
}

func (a *app) setInput(perPartition float64) {
	a.input = make([]float64, len(a.topic.Partitions))
	for i := range a.input {
		a.input[i] = perPartition
	}
}

// owner is -1 for a partition that nobody reads. A client that uses assign counts as one member.
func (a *app) owner(partition int) int32 {
	switch {
	case a.Standalone:
		return 0
	case len(a.Members) == 0:
		return logs.NoOwner
	case a.Owner != nil:
		return a.Owner(a.topic.Name, int32(partition))
	}
	return int32(partition % len(a.Members))
}

func (a *app) step() {
	seconds, demand := a.w.Options.PollInterval.Seconds(), map[int32]float64{}
	readable := make([]float64, len(a.input))
	for partition, log := range a.topic.Partitions {
		a.topic.Produce(partition, int64(a.input[partition]*seconds))
		if end := log.End; !a.stuck[partition] && a.owner(partition) != logs.NoOwner {
			if log.Open.Known {
				end = log.Open.Value
			}
			readable[partition] = float64(end - max(log.Start, a.Committed(a.topic, partition)))
			demand[a.owner(partition)] += readable[partition]
		}
	}
	for partition, records := range readable {
		owner, speed := a.owner(partition), a.speed
		if a.shared > 0 {
			speed = min(speed, a.shared/float64(len(a.Members)))
		}
		if pace, isOdd := a.pace[owner]; isOdd {
			speed *= pace
		}
		if records > 0 && speed > 0 {
			read(a.Group, a.topic, partition, int64(records*min(1, speed*seconds/demand[owner])+0.5))
		}
	}
}
