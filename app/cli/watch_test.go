package cli

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/collector"
	"lagwatch/collector/kafka"
	"lagwatch/internal/fake"
)

// watch starts to watch a group that is 6 records behind. Await waits for a phrase on either stream.
func watch(t *testing.T, console Console, format Format) (cluster *fake.Cluster, stdout *output, await func(string)) {
	cluster = fake.Start(func(err error) { t.Error(err) })
	t.Cleanup(cluster.Close)
	cluster.CreateTopic("orders", 1)
	cluster.Produce("orders", 0, 100)
	cluster.Commit("billing", "orders", 4)

	options := collector.DefaultOptions()
	options.PollInterval, options.StallWindow = 100*time.Millisecond, 300*time.Millisecond
	source, err := Query{
		Clusters: []collector.Cluster{{Name: "shop", Options: kafka.Options{Brokers: []string{cluster.Brokers()}}}},
		Options:  options, Log: zerolog.Nop(),
	}.Open()
	if err != nil {
		t.Fatal(err)
	}
	stdout, stderr := new(output), new(output)
	console.Out, console.Err = stdout, stderr
	ctx, interrupt := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- console.Watch(ctx, source, format, options.PollInterval) }()
	t.Cleanup(func() {
		interrupt()
		if err := <-ended; err != nil {
			t.Errorf("an interrupt should end it well: %v", err)
		}
		source.Close()
	})
	return cluster, stdout, func(phrase string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); !strings.Contains(stdout.String()+stderr.String(), phrase); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("no %q in:\n%s%s", phrase, stdout, stderr)
			}
		}
	}
}

func TestWatchLearnsWhatOnePollCannotAndOutlastsAnOutage(t *testing.T) {
	cluster, stdout, await := watch(t, Console{}, CSV)
	await(",stopped,")
	cluster.Commit("billing", "orders", 100)
	await("shop,billing,orders,0,100,0,100,0,0,0,0,,ok,")
	cluster.Close()
	await("Error: cannot read cluster shop: ")
	if text := stdout.String(); !strings.HasPrefix(text, csvHeader) || strings.Count(text, csvHeader) != 1 || strings.Contains(text, "Error") {
		t.Errorf("want one header, and then rows:\n%s", text)
	}
}

func TestWatchRedrawsATerminal(t *testing.T) {
	_, stdout, await := watch(t, Console{Screen: func() (int, int) { return 200, 24 }}, Table)
	await("stopped")
	if frames := strings.Count(stdout.String(), "\x1b[H"); frames < 2 {
		t.Errorf("%d frames start at the top of the screen", frames)
	}
}

func TestTallFrameKeepsItsTopAndCutsNoLine(t *testing.T) {
	got := overwriteScreen("\x1b[1mten chars.\x1b[0m\nwraps to two rows\nfair\ngood\n", 10, 5)
	equalText(t, got, "\x1b[H\x1b[1mten chars.\x1b[0m\nwraps to two rows\x1b[K\n... and 2 more rows\x1b[K\n\x1b[J")
}
