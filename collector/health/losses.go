package health

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// lossEpisode is how long after a loss the next one still belongs to the same event.
const lossEpisode = 15 * time.Minute

// Losses sums up what a group has lost on a topic, and outlives the evidence. It
// is replaced, never changed, and its JSON is part of the state file's format.
type Losses struct {
	LostTotal int64 `json:"lost_total,omitzero"` // each lost offset counted once

	LastLoss time.Time `json:"last_loss,omitzero"`
	// LastPossibleLoss is when retention last passed a commit that was at risk, and which then moved.
	LastPossibleLoss time.Time `json:"last_possible_loss,omitzero"`
	// LastDoubtfulLoss is when it last took offsets that may have been markers.
	LastDoubtfulLoss time.Time `json:"last_doubtful_loss,omitzero"`

	// The latest events, which may go on.
	Loss         *Event `json:"loss,omitempty"`
	PossibleLoss *Event `json:"possible_loss,omitempty"`

	Counted countedList `json:"losses,omitempty"`
}

var noLosses = &Losses{}

// counted keeps a partition's lost offsets from being counted twice.
type counted struct {
	Through   int64 `json:"through"`       // the lost offsets below this one are counted
	Open      bool  `json:"open,omitzero"` // the group has not yet reset past them
	partition int32
}

// countedList is sorted by partition. Its JSON is an object with those as keys.
type countedList []counted

func (l countedList) search(partition int32) (int, bool) {
	return slices.BinarySearchFunc(l, partition, func(c counted, p int32) int { return cmp.Compare(c.partition, p) })
}

func (l countedList) of(partition int32) counted {
	if i, found := l.search(partition); found {
		return l[i]
	}
	return counted{}
}

// with returns a copy that has the updates. Of two for one partition, the later wins.
func (l countedList) with(updates []counted) countedList {
	next := append(make(countedList, 0, max(len(l), len(updates))), l...)
	for _, c := range updates {
		if i, found := next.search(c.partition); found {
			next[i] = c
		} else {
			next = slices.Insert(next, i, c)
		}
	}
	return next
}

func (l countedList) MarshalJSON() ([]byte, error) {
	byPartition := make(map[int32]counted, len(l))
	for _, c := range l {
		byPartition[c.partition] = c
	}
	return json.Marshal(byPartition)
}

func (l *countedList) UnmarshalJSON(encoded []byte) error {
	var byPartition map[int32]counted
	err := json.Unmarshal(encoded, &byPartition)
	for _, partition := range slices.Sorted(maps.Keys(byPartition)) {
		*l = append(*l, counted{byPartition[partition].Through, byPartition[partition].Open, partition})
	}
	return err
}

// AwaitsReset reports whether a commit is still below offsets that are counted as lost.
func (l *Losses) AwaitsReset() bool {
	return slices.ContainsFunc(l.Counted, func(c counted) bool { return c.Open })
}

// lossTally gathers what one poll found on a topic's partitions.
type lossTally struct {
	sure, possible []Range
	counted        []counted
	reset          bool // A commit has moved past what was lost.
	truncated      bool // A truncation caused some of it.
	passedOver     bool // Some of that was written in place of what was cut off.
	likely         bool // A possible loss is worth a warning.
	doubtful       bool // A possible loss may have been only markers.
}

// emptied keeps the memory of its lists.
func (l *lossTally) emptied() lossTally {
	return lossTally{sure: l.sure[:0], possible: l.possible[:0], counted: l.counted[:0]}
}

func (l *lossTally) count(partition int32, through int64, open bool) {
	l.counted = append(l.counted, counted{through, open, partition})
}

// with returns the losses after a poll, and the events that have begun or grown. Blank is a new event.
func (l *Losses) with(tally *lossTally, blank Event) (_ *Losses, events []Event) {
	if len(tally.sure)+len(tally.possible)+len(tally.counted) == 0 {
		return l, nil
	}
	now, next := blank.Began, *l
	extend := func(last *Event, goesOn, possible bool, found []Range) *Event {
		event := blank
		event.Possible, event.Ranges = possible, Ranges{}
		if last != nil && (goesOn || now.Sub(last.Updated) <= lossEpisode) {
			event = *last
		}
		event.Updated, event.Truncated = now, event.Truncated || tally.truncated
		event.PassedOver = event.PassedOver || tally.passedOver
		event.Miss(found)
		events = append(events, event)
		return &event
	}
	if len(tally.sure) > 0 || tally.reset {
		next.Loss = extend(l.Loss, l.AwaitsReset(), false, tally.sure)
	}
	for _, r := range tally.sure {
		if r.Kind == LostRange {
			next.LostTotal, next.LastLoss = next.LostTotal+r.To-r.From, now
		}
	}
	if len(tally.possible) > 0 {
		next.PossibleLoss = extend(l.PossibleLoss, false, true, tally.possible)
	}
	if tally.likely {
		next.LastPossibleLoss = now
	}
	if tally.doubtful {
		next.LastDoubtfulLoss = now
	}
	next.Counted = l.Counted.with(tally.counted)
	return &next, events
}

// lossesToShow keeps the counter from falling below what the last run showed. That run may have counted more than its record
// holds. This one counts the same offsets again, unless the group has reset meanwhile, so it waits until it has read every partition.
func (c *consumptionState) lossesToShow(partlyRead bool) *Losses {
	if c.shownLost <= c.LostTotal {
		return c.Losses
	}
	raised := *c.Losses
	raised.LostTotal = c.shownLost
	if !partlyRead {
		c.Losses = &raised
	}
	return &raised
}
