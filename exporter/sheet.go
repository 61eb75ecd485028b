package exporter

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"hash/maphash"
	"strings"

	"lagwatch/collector/health"

	"github.com/klauspost/compress/flate"
)

const (
	spillBytes  = 16 << 10 // small enough to stay in the processor's cache
	prefixBytes = 1 << 10  // a longer prefix works, but is allocated
)

// rendering is a family's series in one report.
type rendering struct {
	chunk
	digest   uint64 // of the text; 0 if it was not taken
	changing bool   // it differs from the rendering before
}

// sheet turns text into chunks as it is written, so that the text of a whole
// scrape, some twenty times their size, is never in memory. It is not safe for
// concurrent use.
type sheet struct {
	text  []byte // not yet spilled
	start prefix
	chunk chunk // so far

	// Text goes to one of these. Both write to memory, and cannot fail.
	hashing  bool
	hash     maphash.Hash
	deflater *flate.Writer
}

func newSheet() *sheet {
	deflater, _ := flate.NewWriter(nil, flate.BestSpeed) // only an unknown level is an error
	return &sheet{text: make([]byte, 0, 2*spillBytes), start: make(prefix, 0, prefixBytes), deflater: deflater}
}

// header returns the lines that come once before a family's series, whatever the number of clusters.
func (s *sheet) header(f family) chunk {
	return s.compress(0, func() {
		s.text = fmt.Appendf(s.text, "# HELP %[1]s %s\n# TYPE %[1]s %[3]s\n", f.name, f.help, typeOf(f.name))
	})
}

// render returns a family's series. Compressing costs twice as much as writing,
// and many families rarely change, so those are first written into a hash alone.
func (s *sheet) render(f family, report *health.Report, last rendering) (next rendering) {
	write := func() { f.write(s, append(append(s.start, f.name...), '{').with(clusterLabel, report.Cluster), report) }
	if !last.changing {
		if next.digest = s.digest(write); next.digest == last.digest {
			return last
		}
	}
	next.chunk = s.compress(len(last.deflated), write)
	next.changing = last.size > 0 && next.crc != last.crc
	return next
}

func (s *sheet) digest(write func()) uint64 {
	s.hashing = true
	s.hash.Reset()
	write()
	s.spill()
	return s.hash.Sum64()
}

func (s *sheet) compress(expectedBytes int, write func()) chunk {
	deflated := bytes.NewBuffer(make([]byte, 0, expectedBytes+expectedBytes/32))
	s.hashing, s.chunk = false, chunk{}
	s.deflater.Reset(deflated)
	write()
	if s.spill(); s.chunk.size == 0 {
		return chunk{}
	}
	_ = s.deflater.Flush()
	s.chunk.deflated = deflated.Bytes()
	if deflated.Available() > deflated.Len()/4 { // a chunk may be kept for long
		s.chunk.deflated = bytes.Clone(s.chunk.deflated)
	}
	return s.chunk
}

// endLine takes s.text with one more line, which lacks its newline.
func (s *sheet) endLine(text []byte) {
	text = append(text, '\n')
	s.text = text
	s.chunk.series++
	if len(text) >= spillBytes {
		s.spill()
	}
}

func (s *sheet) spill() {
	if s.hashing {
		_, _ = s.hash.Write(s.text)
	} else {
		s.chunk.crc = crc32.Update(s.chunk.crc, crc32.IEEETable, s.text)
		s.chunk.size += int64(len(s.text))
		_, _ = s.deflater.Write(s.text)
	}
	s.text = s.text[:0]
}

func typeOf(name string) string {
	if strings.HasSuffix(name, "_total") {
		return "counter"
	}
	return "gauge"
}
