package exporter

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

func scrapeRequest(acceptEncoding string) *http.Request {
	request := httptest.NewRequest(http.MethodGet, "/metrics", nil)
	request.Header.Set("Accept-Encoding", acceptEncoding)
	return request
}

func get(e *Exporter, acceptEncoding string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	e.ServeHTTP(response, scrapeRequest(acceptEncoding))
	return response
}

// gunzipOneMember uses the standard library, which checks the CRC and the size.
func gunzipOneMember(t failer, body []byte) []byte {
	t.Helper()
	source := bytes.NewReader(body)
	member, err := gzip.NewReader(source)
	if err != nil {
		t.Fatalf("%v", err)
	}
	member.Multistream(false)
	text, err := io.ReadAll(member)
	if err != nil || source.Len() > 0 {
		t.Fatalf("error %v, with %d bytes after the first member", err, source.Len())
	}
	return text
}

func TestScrapeIsGzippedOnlyWhenAsked(t *testing.T) {
	e := exporting(Options{}, sized(20, 20, 40, 5).Poll())
	kafkaPart := func(text []byte) string { return strings.Split(string(text), "# HELP go_")[0] }
	want := kafkaPart(get(e, "").Body.Bytes())
	for header, gzipped := range map[string]bool{
		"": false, "identity": false, "zstd, br": false, "gzip;q=0": false, "gzip; q=0.000": false,
		"gzip": true, "GZIP": true, "deflate, gzip;q=0.5": true, "br;q=0, gzip;q=1.0": true,
	} {
		response := get(e, header)
		text := response.Body.Bytes()
		if length := response.Header().Get("Content-Length"); length != strconv.Itoa(len(text)) {
			t.Errorf("%q: Content-Length is %s for %d bytes", header, length, len(text))
		}
		if gzipped != (response.Header().Get("Content-Encoding") == "gzip") {
			t.Fatalf("%q: got %v", header, response.Header())
		}
		if gzipped {
			text = gunzipOneMember(t, text)
		}
		if kafkaPart(text) != want || !strings.HasPrefix(response.Header().Get("Content-Type"), "text/plain; version=0.0.4") {
			t.Errorf("%q: another body, or the headers %v", header, response.Header())
		}
	}
}

// stalledScraper stops reading at its first bytes.
type stalledScraper struct {
	*httptest.ResponseRecorder
	stall func()
}

func (s stalledScraper) Write(p []byte) (int, error) {
	s.stall()
	return s.ResponseRecorder.Write(p)
}

func TestStalledScraperBlocksNobodyAndGetsItsOwnPoll(t *testing.T) {
	cluster := billing()
	e := exporting(Options{}, cluster.PollNow())
	scraper := stalledScraper{httptest.NewRecorder(), sync.OnceFunc(func() {
		for range 3 {
			cluster.Topics["orders"].Produce(0, 100)
			e.Publish(cluster.Poll(), time.Now(), nil)
		}
		if !strings.Contains(get(e, "").Body.String(), `partition="0"} 760`) {
			t.Error("another scraper did not get the last poll")
		}
	})}
	e.ServeHTTP(scraper, scrapeRequest("gzip"))
	if !bytes.Contains(gunzipOneMember(t, scraper.Body.Bytes()), []byte(`partition="0"} 460`)) {
		t.Error("the stalled scraper did not get the poll it began with")
	}
}

func TestScrapesShareARenderingOnlyWhileOneNeedsIt(t *testing.T) {
	e := exporting(Options{}, billing().PollNow())
	renderings := 0
	e.self = append(e.self, selfFamily{"counted", "", selfSeries{write: func(writer, labels, *state, []int) { renderings++ }}})
	e.Publish(billing().PollNow(), time.Now(), nil)
	if renderings != 0 {
		t.Error("a poll was rendered with no scrape")
	}
	e.ServeHTTP(stalledScraper{httptest.NewRecorder(), sync.OnceFunc(func() {
		var scrapers sync.WaitGroup
		for _, encoding := range []string{"gzip", "", "gzip", ""} {
			scrapers.Go(func() { get(e, encoding) })
		}
		scrapers.Wait()
	})}, scrapeRequest("gzip"))
	if renderings != 1 {
		t.Errorf("five scrapes at once took %d renderings", renderings)
	}
	if e.current.Load().rendering.rendering.gzipped != nil {
		t.Error("the rendering outlived its scrapes")
	}
}

func TestRegistryIsReadAnewByEachScrapeOfOnePoll(t *testing.T) {
	e := exporting(Options{}, billing().PollNow())
	sent := prometheus.NewCounter(prometheus.CounterOpts{Name: "sent_total"})
	e.Register(sent)
	for _, want := range []string{"\nsent_total 1\n", "\nsent_total 2\n"} {
		sent.Inc()
		if !strings.Contains(get(e, "").Body.String(), want) {
			t.Errorf("the scrape lacks %q", want)
		}
	}
}
