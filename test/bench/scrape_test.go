package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"

	"lagwatch/test/harness"
)

// scrape is one gzipped answer from /metrics.
type scrape struct {
	b    *testing.B
	body []byte
	took time.Duration
}

func takeScrape(b *testing.B, url string) scrape {
	var body bytes.Buffer
	began := time.Now()
	harness.Must(b, download(b, url+"/metrics", "gzip", &body))
	return scrape{b, body.Bytes(), time.Since(began)}
}

func download(b *testing.B, url, encoding string, into io.Writer) error {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept-Encoding", encoding)
	response, err := (&http.Client{Timeout: 2 * time.Minute}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	_, err = io.Copy(into, response.Body)
	return err
}

// series yields each line that starts with prefix, split from its value.
func (s scrape) series(prefix string) iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		text, err := gzip.NewReader(bytes.NewReader(s.body))
		harness.Must(s.b, err)
		lines := bufio.NewScanner(text)
		for lines.Scan() {
			if line := lines.Bytes(); bytes.HasPrefix(line, []byte(prefix)) && line[0] != '#' {
				space := bytes.LastIndexByte(line, ' ')
				value, err := strconv.ParseFloat(string(line[space+1:]), 64)
				if err != nil {
					s.b.Fatal(err)
				}
				if !yield(string(line[:space]), value) {
					return
				}
			}
		}
		harness.Must(s.b, lines.Err())
	}
}

func (s scrape) count(prefix string) (n int) {
	for range s.series(prefix) {
		n++
	}
	return n
}

// lagFamily is how a program names the lag of a group. Without a label for the partition, it is the sum over a topic.
type lagFamily struct{ name, group, topic, partition string }

func kafkaExporterLag() lagFamily {
	return lagFamily{"kafka_consumergroup_lag", "consumergroup", "topic", "partition"}
}

func ourLag() lagFamily {
	if *lean {
		return lagFamily{"kafka_consumergroup_lag_sum", "consumergroup", "topic", ""}
	}
	return kafkaExporterLag()
}

// checkLags compares every lag in a scrape with the truth.
func (c *cluster) checkLags(s scrape, family lagFamily) error {
	groups := map[string]*group{}
	for _, g := range c.members {
		groups[g.name] = g
	}
	checked := 0
	for series, got := range s.series(family.name + "{") {
		g, name := groups[label(series, family.group)], label(series, family.topic)
		topic, _ := strconv.Atoi(name[strings.LastIndexByte(name, '-')+1:])
		if g == nil || g.commits[topic] == nil {
			return fmt.Errorf("%s should not exist", series)
		}
		first, count := 0, c.partitions
		if family.partition != "" {
			first, _ = strconv.Atoi(label(series, family.partition))
			count = 1
		}
		var want int64
		for partition := first; partition < first+count; partition++ {
			want += c.ends[topic][partition] - g.commits[topic][partition]
		}
		if got != float64(want) {
			return fmt.Errorf("%s is %v, want %d", series, got, want)
		}
		checked += count
	}
	if checked != c.offsets() {
		return fmt.Errorf("the lags cover %d offsets, want %d", checked, c.offsets())
	}
	return nil
}

func label(series, name string) string {
	_, rest, _ := strings.Cut(series, name+`="`)
	value, _, _ := strings.Cut(rest, `"`)
	return value
}
