package recording

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// Options are the recording section of the configuration.
type Options struct {
	// MaxSize is the most that the files may take together. Nothing is recorded if it is 0.
	MaxSize Size `koanf:"max_size"`
}

const leastMaxSize = 1 << 20

// Validate reports the first setting that cannot work.
func (o Options) Validate() error {
	if o.MaxSize != 0 && o.MaxSize < leastMaxSize {
		return fmt.Errorf("max_size: %s is too little; write at least 1MiB, or 0 to record nothing", o.MaxSize)
	}
	return nil
}

// Size is a number of bytes.
type Size int64

// UnmarshalText reads a size such as 500MiB, 1Gi or 2GB.
func (s *Size) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size > math.MaxInt64 {
		return fmt.Errorf("%q is not a size; write one such as 500MiB or 1GiB", text)
	}
	*s = Size(size)
	return nil
}

func (s Size) String() string { return humanize.IBytes(uint64(s)) }
