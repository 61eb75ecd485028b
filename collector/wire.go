package collector

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// wireReader reads a message in Kafka's flexible encoding, which has
// compact lengths, and tagged fields at the end of each struct.
type wireReader struct{ kbin.Reader }

// arrayLen returns 0 for null.
func (r *wireReader) arrayLen() int { return max(0, int(r.CompactArrayLen())) }

// unsafeString returns text that shares the message's memory, and so keeps all of it alive.
func (r *wireReader) unsafeString() string { return r.UnsafeCompactString() }

func (r *wireReader) skipTags() {
	if noTags := len(r.Src) > 0 && r.Src[0] == 0; noTags {
		r.Src = r.Src[1:]
		return
	}
	kmsg.SkipTags(&r.Reader)
}
