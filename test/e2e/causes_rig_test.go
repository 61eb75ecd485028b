//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

// Speeds, in records a second on one partition.
const (
	usualInput = 20
	fullSpeed  = 1000
)

// fault is a scene whose group speaks one protocol.
type fault struct {
	*scene
	protocol   []kgo.Opt
	partitions int32
	workers    []*worker
}

// onBothProtocols plays a fault with classic members and with KIP-848 ones.
func onBothProtocols(t *testing.T, name string, partitions int32, play func(*fault)) {
	t.Parallel()
	for protocol, options := range map[string][]kgo.Opt{"classic": nil, "kip848": {kgo.ServerSideBalancer()}} {
		t.Run(protocol, func(t *testing.T) {
			play(&fault{scene: newScene(t, "why-"+name+"-"+protocol, partitions), protocol: options, partitions: partitions})
		})
	}
}

// worker is a member that reads each of its partitions at a limited speed.
type worker struct {
	*harness.Consumer
	clientID string
	speed    atomic.Int64
}

// hire adds members, which fail on each record that accepts refuses.
func (f *fault) hire(members int, speed int64, accepts func(*kgo.Record) bool, options ...kgo.Opt) {
	f.t.Helper()
	for range members {
		w, busyUntil := &worker{clientID: fmt.Sprint("worker-", len(f.workers))}, map[int32]time.Time{}
		w.speed.Store(speed)
		w.Consumer = f.k.Process(f.name, f.name, func(r *kgo.Record) bool {
			speed, now := w.speed.Load(), time.Now()
			if speed == 0 || busyUntil[r.Partition].After(now) || !accepts(r) {
				return false
			}
			// It makes up for a turn that came late, but does not save up while it is idle.
			start := slices.MaxFunc([]time.Time{busyUntil[r.Partition], now.Add(-time.Second)}, time.Time.Compare)
			busyUntil[r.Partition] = start.Add(time.Second / time.Duration(speed))
			return true
		}, slices.Concat(f.protocol, options, []kgo.Opt{kgo.ClientID(w.clientID)})...)
		f.workers = append(f.workers, w)
	}
}

func anyRecord(*kgo.Record) bool { return true }

func (f *fault) setSpeed(speed int64) {
	for _, w := range f.workers {
		w.speed.Store(speed)
	}
}

func (f *fault) dismiss() {
	for _, w := range f.workers {
		w.Leave()
	}
	f.workers = nil
}

// owners returns each partition's client id, once the members have equal shares.
func (f *fault) owners() (owners []string) {
	f.t.Helper()
	f.Await("an even assignment", func() error {
		var rows struct {
			Items []struct {
				ClientID string `json:"client_id"`
			}
		}
		f.JSON("/api/v1/groups/partitions?group="+f.name+"&topic="+f.name, &rows)
		owners = nil
		shares := map[string]int{}
		for _, row := range rows.Items {
			owners = append(owners, row.ClientID)
			shares[row.ClientID]++
		}
		for _, w := range f.workers {
			if shares[w.clientID] != int(f.partitions)/len(f.workers) {
				return fmt.Errorf("the owners are %q", owners)
			}
		}
		return nil
	})
	return owners
}

// feed writes so many records a second to each of some partitions, or of all.
func (f *fault) feed(perSecond int, partitions ...int32) (stop func()) {
	if len(partitions) == 0 {
		for p := range f.partitions {
			partitions = append(partitions, p)
		}
	}
	client, began, written := f.k.Client(kgo.RecordPartitioner(kgo.ManualPartitioner())), time.Now(), 0
	return f.k.Every(steadily, func() {
		for ; float64(written) < float64(perSecond)*time.Since(began).Seconds(); written++ {
			for _, p := range partitions {
				client.TryProduce(f.t.Context(), &kgo.Record{Topic: f.name, Partition: p, Value: fmt.Appendf(nil, "record %d of partition %d", written, p)}, nil)
			}
		}
	})
}

// begin starts the daemon, and the input once the partitions have their owners.
func (f *fault) begin() (stopInput func()) {
	f.t.Helper()
	f.watch()
	f.owners()
	return f.feed(usualInput)
}

// beginHealthy lets the daemon learn the rates at which the group keeps up. The input
// starts first, since the usual rate is a mean that would take in any idle time before it.
func (f *fault) beginHealthy() (stopInput func()) {
	f.t.Helper()
	stopInput = f.feed(usualInput)
	f.watch()
	f.owners()
	f.awaitStatus(f.name, "ok")
	f.AwaitPolls(2 * allowancePolls)
	f.checkQuiet()
	return stopInput
}

// command returns the one in a message that holds some text.
func (f *fault) command(a harness.Alert, holding string) string {
	f.t.Helper()
	for line := range strings.Lines(a.Annotations["commands"]) {
		if strings.Contains(line, holding) && !strings.HasPrefix(line, "#") {
			return strings.TrimSpace(line)
		}
	}
	f.t.Fatalf("no command has %q in:\n%s", holding, a.Annotations["commands"])
	return ""
}

// paste runs a command, which must succeed, and returns its output.
func (f *fault) paste(command string) string {
	f.t.Helper()
	result := f.k.Shell(command)
	harness.Must(f.t, result.Err())
	return result.Stdout
}

// recordsIn returns the lines of the console consumer's output that show a record with its offset.
func recordsIn(output string) []string {
	return regexp.MustCompile(`(?m)^Offset:.*$`).FindAllString(output, -1)
}

// commits returns the group's offsets on the topic, by partition.
func (f *fault) commits() map[int32]int64 {
	f.t.Helper()
	fetched, err := f.k.Admin.FetchOffsets(f.t.Context(), f.name)
	harness.Must(f.t, err)
	offsets := map[int32]int64{}
	for partition, commit := range fetched[f.name] {
		offsets[partition] = commit.At
	}
	return offsets
}

// reset stops the group and runs a dry run, which must change nothing, and then the real thing. That must move only one commit.
func (f *fault) reset(command string, partition int32, to int64) {
	f.t.Helper()
	f.dismiss()
	f.awaitGroup(f.name, func(g groupMetrics) []error { return []error{g.is(0, "members")} })
	want := f.commits()
	f.checkSays(f.paste(command), fmt.Sprint(f.name, " ", partition, " ", to))
	if got := f.commits(); !maps.Equal(got, want) {
		f.t.Errorf("the dry run moved the commits from %v to %v", want, got)
	}
	f.paste(strings.Replace(command, "--dry-run", "--execute", 1))
	if want[partition] = to; !maps.Equal(f.commits(), want) {
		f.t.Errorf("the commits are %v, want %v", f.commits(), want)
	}
}
