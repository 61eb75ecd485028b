package logs

import "strings"

// Find searches a slice that is sorted by name, without copying its large elements.
func Find[T any](sorted []T, name string, nameOf func(*T) string) *T {
	for low, high := 0, len(sorted); low < high; {
		middle := (low + high) / 2
		switch strings.Compare(nameOf(&sorted[middle]), name) {
		case 0:
			return &sorted[middle]
		case -1:
			low = middle + 1
		default:
			high = middle
		}
	}
	return nil
}

// Merge walks two lists sorted by name, and calls visit with each name's state
// and sample, one of which may be nil. It returns the states that visit returned.
func Merge[T, S any](states []*T, samples []S, stateName func(*T) string, sampleName func(*S) string, visit func(*T, *S) *T) []*T {
	kept := make([]*T, 0, max(len(states), len(samples)))
	for len(states) > 0 || len(samples) > 0 {
		order := len(samples) - len(states) // right when either is empty
		if len(states) > 0 && len(samples) > 0 {
			order = strings.Compare(stateName(states[0]), sampleName(&samples[0]))
		}
		var state *T
		var sample *S
		if order <= 0 {
			state, states = states[0], states[1:]
		}
		if order >= 0 {
			sample, samples = &samples[0], samples[1:]
		}
		if state = visit(state, sample); state != nil {
			kept = append(kept, state)
		}
	}
	return kept
}

// FalseFirst orders false before true.
func FalseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
