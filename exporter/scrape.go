package exporter

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/common/expfmt"
)

// ServeHTTP answers a scrape in text format 0.0.4, which every Prometheus accepts.
func (e *Exporter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Self-metrics first, so that they never count a poll whose series this scrape lacks.
	self := e.selfText()
	member, size := gzipMember(e.chunks(), self)

	gzipped := acceptsGzip(r.Header.Values("Accept-Encoding"))
	if gzipped {
		w.Header().Set("Content-Encoding", "gzip")
		size = 0
		for _, piece := range member {
			size += int64(len(piece))
		}
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	w.Header().Set("Vary", "Accept-Encoding")

	// An error from here on means that the scraper has gone, and it can tell from the length.
	switch {
	case r.Method == http.MethodHead:
	case gzipped:
		_, _ = member.WriteTo(w)
	default:
		if text, err := gzip.NewReader(&member); err == nil {
			_, _ = io.Copy(w, text)
		}
	}
}

// chunks lists the Kafka families in order, each with the series of every cluster.
func (e *Exporter) chunks() []chunk {
	clusters := e.current.Load().clusters
	chunks := make([]chunk, 0, len(e.headers)*(1+len(clusters))+1)
	for i, header := range e.headers {
		headed := false
		for _, c := range clusters {
			if c.families[i].series == 0 {
				continue
			}
			if !headed {
				chunks, headed = append(chunks, header), true
			}
			chunks = append(chunks, c.families[i].chunk)
		}
	}
	return chunks
}

func (e *Exporter) selfText() []byte {
	text := bytes.NewBuffer(make([]byte, 0, 16<<10))
	// Gather returns all it could beside an error, and one failed collector must not cost the scrape.
	families, _ := e.registry.Gather()
	for _, family := range families {
		_, _ = expfmt.MetricFamilyToText(text, family) // a gathered family is valid
	}
	return text.Bytes()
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
