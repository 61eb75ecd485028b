package wording

import (
	"fmt"
	"strings"

	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// NoRanges is said of a loss that has no ranges of offsets.
const NoRanges = "Its offsets are not known, since an earlier release recorded it."

const listedRanges = 4

// Ranges describes the first few of a loss's ranges. It is empty for any other event.
func Ranges(e *health.Event) string {
	switch {
	case e == nil || e.Kind != health.Loss:
		return ""
	case e.LacksRanges():
		return NoRanges
	}
	var parts []string
	ranges := e.Ranges.List()
	for _, r := range ranges[:min(listedRanges, len(ranges))] {
		kind := string(r.Kind)
		if r.Kind == health.SkippedRange {
			kind = "possibly " + kind
		}
		parts = append(parts, fmt.Sprintf("%d to %d %s on partition %d", r.From, r.To-1, kind, r.Partition))
	}
	if more := len(ranges) - len(parts); more > 0 {
		parts = append(parts, fmt.Sprintf("%s that lagwatch incidents lists", text.Plural(more, "more range")))
	}
	return "Offsets, at most: " + strings.Join(parts, "; ") + "."
}
