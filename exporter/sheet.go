package exporter

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/klauspost/compress/flate"

	"lagwatch/collector/lag"
)

const (
	spillBytes  = 16 << 10 // small enough to stay in the processor's cache
	prefixBytes = 1 << 10  // a longer prefix works, but is allocated
)

// sheet turns text into chunks as it is written, so that the text of a whole
// scrape, some twenty times their size, is never in memory. It is not safe for
// concurrent use.
type sheet struct {
	text     []byte // not yet compressed
	start    prefix
	deflater *flate.Writer // its writes go to deflated, and cannot fail
	deflated *bytes.Buffer
	chunk    chunk
}

func newSheet() *sheet {
	deflater, _ := flate.NewWriter(nil, flate.BestSpeed) // only an unknown level is an error
	return &sheet{text: make([]byte, 0, 2*spillBytes), start: make(prefix, 0, prefixBytes), deflater: deflater}
}

// header returns the lines that come once before a family's series, whatever the number of clusters.
func (s *sheet) header(f family) chunk {
	s.begin(0)
	s.text = fmt.Appendf(s.text, "# HELP %[1]s %s\n# TYPE %[1]s %[3]s\n", f.name, f.help, typeOf(f.name))
	return s.finish()
}

// render returns a family's series in one report. Their last form tells how much room they need.
func (s *sheet) render(f family, report *lag.Report, last chunk) chunk {
	s.begin(len(last.deflated) + len(last.deflated)/16)
	f.write(s, append(append(s.start, f.name...), '{').with(clusterLabel, report.Cluster), report)
	return s.finish()
}

func (s *sheet) begin(room int) {
	s.chunk, s.deflated = chunk{}, bytes.NewBuffer(make([]byte, 0, room))
	s.deflater.Reset(s.deflated)
}

// endLine takes s.text with one more line, which lacks its newline.
func (s *sheet) endLine(text []byte) {
	text = append(text, '\n')
	s.text = text
	s.chunk.series++
	if len(s.text) >= spillBytes {
		s.spill()
	}
}

func (s *sheet) spill() {
	s.chunk.crc = crc32.Update(s.chunk.crc, crc32.IEEETable, s.text)
	s.chunk.size += int64(len(s.text))
	_, _ = s.deflater.Write(s.text)
	s.text = s.text[:0]
}

func (s *sheet) finish() chunk {
	if s.spill(); s.chunk.size == 0 {
		return chunk{}
	}
	_ = s.deflater.Flush()
	s.chunk.deflated = s.deflated.Bytes()
	return s.chunk
}

func typeOf(name string) string {
	if strings.HasSuffix(name, "_total") {
		return "counter"
	}
	return "gauge"
}
