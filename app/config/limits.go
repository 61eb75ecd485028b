package config

import (
	"fmt"

	"lagwatch/internal/setting"
	"lagwatch/internal/text"
)

const (
	maxFileBytes = 1 << 20
	maxDepth     = 32
	// maxTextBytes bounds the keys and values of a file, with each alias written out.
	maxTextBytes = 4 << 20
)

// limits bound the work that a small file can ask for, through aliases and repeats.
type limits struct {
	values       int // with each alias written out
	patternBytes int // of one pattern
	patternSize  int // of all patterns together, in the units of setting.PatternSize
}

var (
	// A main file within its size has fewer values than this without aliases.
	mainLimits = limits{values: maxFileBytes / 2, patternBytes: maxFileBytes, patternSize: 2_000_000}
	// A team file gets less, because there are many and each is read with no review.
	teamLimits = limits{values: 10_000, patternBytes: 16 << 10, patternSize: 100_000}
)

// patternBudget counts the patterns of one file.
type patternBudget struct {
	limits
	used int
}

// take refuses a pattern, before it is compiled, if the file cannot afford it.
func (b *patternBudget) take(pattern string) error {
	if len(pattern) > b.patternBytes {
		return fmt.Errorf("the pattern is longer than the limit of %d KiB; write a list of shorter ones", b.patternBytes>>10)
	}
	if b.used += setting.PatternSize(pattern); b.used > b.patternSize {
		return fmt.Errorf("the file's patterns come to more than the limit of %s characters, with each repeat written out and a wildcard counted as %d; write + in place of a large {n}",
			text.Count(int64(b.patternSize)), setting.WildcardSize)
	}
	return nil
}
