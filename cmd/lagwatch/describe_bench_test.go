package main

import (
	"fmt"
	"io"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"lagwatch/internal/fake"
)

// BenchmarkCommands times whole commands, on clusters in which a tenth of the groups are an
// hour behind. The time includes that of the embedded brokers and of the daemon.
func BenchmarkCommands(b *testing.B) {
	b.Run("200", func(b *testing.B) { benchCommands(b, 10, 4, 10) })
	b.Run("100k", func(b *testing.B) { benchCommands(b, 500, 20, 1000) })
}

// benchCommands has each group read five topics.
func benchCommands(b *testing.B, topics int, partitions int32, groups int) {
	const end = 10
	cluster := fake.Start(func(err error) { b.Fatal(err) })
	b.Cleanup(cluster.Close)
	for i := range topics {
		topic := fmt.Sprint("topic-", i)
		cluster.CreateTopic(topic, partitions)
		for partition := range partitions {
			cluster.ProduceAt(topic, partition, end, time.Now().Add(-time.Hour))
		}
	}
	for i := range groups {
		offset := int64(end)
		if i < groups/10 {
			offset = end / 2
		}
		for j := range 5 {
			cluster.Commit(fmt.Sprint("group-", i), fmt.Sprint("topic-", (i*5+j)%topics), slices.Repeat([]int64{offset}, int(partitions))...)
		}
	}
	address := benchDaemon(b, cluster.Brokers())
	for _, line := range []string{
		"describe --group group-7", "explain --group group-7 --watch-for 0", "topics --topic topic-7", "describe --group gruop-7",
		"describe", "describe --output json", "describe --output csv", "topics", "audit", "check",
		"describe --group group-7 --url", "explain --group group-7 --url", "describe --group gruop-7 --url", "describe --url",
		"topics --url", "audit --url", "alerts --url", "incidents --url", "report --url", "silence list --url",
	} {
		b.Run(line, func(b *testing.B) {
			args := append(strings.Fields(line), "--bootstrap-server", cluster.Brokers())
			if strings.HasSuffix(line, "--url") {
				args = append(strings.Fields(line), address())
			}
			for b.Loop() {
				var stderr strings.Builder
				if execute(b.Context(), args, io.Discard, &stderr) != 0 && !strings.Contains(stderr.String(), "did you mean") {
					b.Fatal(stderr.String())
				}
			}
		})
	}
}

// benchDaemon returns a function that starts a daemon at its first call, and gives its address.
func benchDaemon(b *testing.B, brokers string) (address func() string) {
	return sync.OnceValue(func() string {
		free := httptest.NewServer(nil)
		free.Close()
		listen, dir := free.Listener.Addr().String(), b.TempDir()
		var running sync.WaitGroup
		running.Go(func() {
			execute(b.Context(), []string{"run", "--bootstrap-server", brokers, "--web.listen-address", listen, "--data-dir", dir}, io.Discard, io.Discard)
		})
		b.Cleanup(running.Wait)
		for range 600 {
			if execute(b.Context(), []string{"describe", "--group", "group-7", "--url", listen}, io.Discard, io.Discard) == 0 {
				break
			}
			time.Sleep(100 * time.Millisecond)
		}
		return listen
	})
}
