package daemon

import (
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"lagwatch/internal/fake"
)

// eachSize gives run a cluster of caught-up groups. Its brokers share the
// process, so their work is part of each figure.
func eachSize(b *testing.B, run func(b *testing.B, configuration string)) {
	for _, size := range []struct {
		name                                       string
		topics, partitions, groups, topicsPerGroup int
	}{{"200", 20, 10, 20, 1}, {"100k", 500, 20, 1000, 5}} {
		b.Run(size.name, func(b *testing.B) {
			kafka := startKafka(b)
			fill(kafka, size.topics, size.partitions, size.groups, size.topicsPerGroup)
			run(b, watching(kafka)+"poll_interval: 1h")
		})
	}
}

func fill(kafka *fake.Cluster, topics, partitions, groups, topicsPerGroup int) {
	ends := make([][]int64, topics)
	for i := range ends {
		kafka.CreateTopic(fmt.Sprint("topic-", i), int32(partitions))
		for partition := range partitions {
			ends[i] = append(ends[i], int64((i*partitions+partition+1)*7919))
			kafka.Advance(fmt.Sprint("topic-", i), int32(partition), ends[i][partition])
		}
	}
	for i := range groups * topicsPerGroup {
		kafka.Commit(fmt.Sprint("group-", i/topicsPerGroup), fmt.Sprint("topic-", i%topics), ends[i%topics]...)
	}
}

// spinUntil looks more often than await does, whose pauses would be all that is measured.
func spinUntil(done func() bool) {
	for !done() {
		time.Sleep(200 * time.Microsecond)
	}
}

func BenchmarkStartToReady(b *testing.B) {
	eachSize(b, func(b *testing.B, configuration string) {
		for b.Loop() {
			p := start(b, configuration)
			spinUntil(p.ready)
			b.StopTimer()
			p.stop()
			b.StartTimer()
		}
	})
}

func BenchmarkReload(b *testing.B) {
	eachSize(b, func(b *testing.B, configuration string) {
		p := start(b, configuration)
		spinUntil(p.ready)
		for b.Loop() {
			p.reloads <- p.load // taken only once the one before is done
		}
	})
}

func BenchmarkScrapeOverHTTP(b *testing.B) {
	eachSize(b, func(b *testing.B, configuration string) {
		p := start(b, configuration)
		spinUntil(p.ready)
		for _, encoding := range []string{"gzip", "identity"} {
			b.Run(encoding, func(b *testing.B) {
				request, _ := http.NewRequest(http.MethodGet, "http://"+p.address+"/metrics", nil)
				request.Header.Set("Accept-Encoding", encoding)
				for b.Loop() {
					response, err := http.DefaultClient.Do(request)
					if err != nil {
						b.Fatal(err)
					}
					size, _ := io.Copy(io.Discard, response.Body)
					b.SetBytes(size)
					response.Body.Close()
				}
			})
		}
	})
}
