package exporter

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/common/expfmt"
)

// gzipLevel is the cheapest, since the lines of a scrape are so alike that a harder search finds
// little more. The default level saves a twentieth of the size, for half as much CPU again.
const gzipLevel = gzip.BestSpeed

// ServeHTTP answers a scrape in text format 0.0.4, which every Prometheus accepts.
func (e *Exporter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s := e.current.Load()
	rendered := s.rendering.acquire(func() rendering { return e.render(s) })
	defer s.rendering.release()

	size := rendered.textBytes
	gzipped := acceptsGzip(r.Header.Values("Accept-Encoding"))
	if gzipped {
		w.Header().Set("Content-Encoding", "gzip")
		size = len(rendered.gzipped)
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(size))
	w.Header().Set("Vary", "Accept-Encoding")

	// An error from here on means that the scraper has gone, and it can tell from the length.
	switch {
	case r.Method == http.MethodHead:
	case gzipped:
		_, _ = w.Write(rendered.gzipped)
	default:
		if text, err := gzip.NewReader(bytes.NewReader(rendered.gzipped)); err == nil {
			_, _ = io.Copy(w, text)
		}
	}
}

// rendering is the body of a scrape. It is kept compressed, since the text is some fifteen times larger.
type rendering struct {
	gzipped   []byte
	textBytes int
}

// render ignores errors, since the level and a gathered family are valid and writing to memory cannot fail.
func (e *Exporter) render(s *state) rendering {
	// A buffer that doubles its way to the size would allocate four times as much.
	var gzipped bytes.Buffer
	gzipped.Grow(int(e.lastSize.Load()) * 11 / 10)
	compressor, _ := gzip.NewWriterLevel(&gzipped, gzipLevel)
	text := &countingWriter{to: compressor}

	out := newTextWriter(text)
	e.write(out, s)
	out.flush()
	for _, family := range e.gather() {
		_, _ = expfmt.MetricFamilyToText(text, family)
	}
	_ = compressor.Close()
	e.lastSize.Store(int64(gzipped.Len()))
	return rendering{gzipped: gzipped.Bytes(), textBytes: text.bytes}
}

// countingWriter counts the bytes that pass through it.
type countingWriter struct {
	to    io.Writer
	bytes int
}

func (w *countingWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	w.bytes += n
	return n, err
}

// sharedRendering lets overlapping scrapes of one state share a rendering. It is dropped when the
// last of them ends, which frees its memory and gives the next scrape fresh values of the registry.
type sharedRendering struct {
	mu        sync.Mutex
	scrapes   int
	rendering rendering
}

// acquire calls render unless another scrape has. The caller must call release.
func (s *sharedRendering) acquire(render func() rendering) rendering {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scrapes == 0 {
		s.rendering = render()
	}
	s.scrapes++
	return s.rendering
}

func (s *sharedRendering) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scrapes--
	if s.scrapes == 0 {
		s.rendering = rendering{}
	}
}

func acceptsGzip(headers []string) bool {
	for offer := range strings.SplitSeq(strings.ToLower(strings.Join(headers, ",")), ",") {
		coding, weight, weighted := strings.Cut(strings.ReplaceAll(offer, " ", ""), ";q=")
		if coding == "gzip" {
			return !weighted || strings.Trim(weight, "0.") != ""
		}
	}
	return false
}
