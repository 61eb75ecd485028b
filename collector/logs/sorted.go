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

// Merge walks two lists sorted by name, and calls visit with each name's history
// and sample, one of which may be nil. It returns the histories that visit returned.
func Merge[H, S any](histories []*H, samples []S, historyName func(*H) string, sampleName func(*S) string, visit func(*H, *S) *H) []*H {
	kept := make([]*H, 0, max(len(histories), len(samples)))
	for len(histories) > 0 || len(samples) > 0 {
		order := len(samples) - len(histories) // right when either is empty
		if len(histories) > 0 && len(samples) > 0 {
			order = strings.Compare(historyName(histories[0]), sampleName(&samples[0]))
		}
		var history *H
		var sample *S
		if order <= 0 {
			history, histories = histories[0], histories[1:]
		}
		if order >= 0 {
			sample, samples = &samples[0], samples[1:]
		}
		if history = visit(history, sample); history != nil {
			kept = append(kept, history)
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
