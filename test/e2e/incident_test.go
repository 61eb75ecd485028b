//go:build e2e

package e2e

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/app/view"
	"lagwatch/test/harness"
)

// The test takes each step itself, so it knows every offset and the time of every step.
func TestAPostMortemHasTheTrueTimesAndEveryOffsetThatWasMissed(t *testing.T) {
	const name, partitions, batch, poll = "postmortem", 2, 10, 500 * time.Millisecond
	s := newScene(t, name, partitions)
	produce := func(n int) {
		for partition := range int32(partitions) {
			s.k.Produce(name, partition, n)
		}
	}
	received, latest := map[[2]int64]bool{}, map[int32]int64{}
	read := func(c *harness.Consumer, wanted func() bool) {
		harness.Eventually(t, "the consumer to read", func() error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			c.Client.PollFetches(ctx).EachRecord(func(r *kgo.Record) {
				received[[2]int64{int64(r.Partition), r.Offset}], latest[r.Partition] = true, r.Offset
			})
			if !wanted() {
				return errors.New("it has not read enough")
			}
			return nil
		})
	}
	// step returns the times between which its effect fell, and by which a poll had seen it.
	step := func(act func()) (before, seen time.Time) {
		before = time.Now()
		act()
		s.AwaitPolls(2)
		return before, time.Now()
	}

	produce(batch)
	first := s.k.Join(name, name)
	read(first, func() bool { return len(received) == partitions*batch })
	harness.Must(t, first.Client.CommitUncommittedOffsets(t.Context()))
	s.watchHealthy()
	first.Leave()
	beganAfter, beganBy := step(func() { produce(100) })
	id := s.hook.Await("firing ConsumerStopped " + name).Annotations["incident"]
	s.k.DeleteRecords(name, 0, 50)
	s.hook.Await("firing DataLost " + name)

	s.Kill()
	s.k.DeleteRecords(name, 0, 70)
	s.k.DeleteRecords(name, 1, 30)
	s.startAgain()
	s.awaitGroup(name, func(g groupMetrics) []error { return []error{g.is(80, "lost_records_total")} })

	// A commit's worth is what the consumer reads before its first commit.
	second := s.k.Join(name, name, kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()))
	end := int64(batch + 100)
	hasRead := func(offset int64) bool { return latest[0] >= offset && latest[1] >= offset }
	read(second, func() bool { // until both partitions have been reset
		produce(1)
		end++
		return hasRead(batch)
	})
	read(second, func() bool { return hasRead(end - 1) })
	commitsWorth := len(received) - partitions*batch
	endedAfter, endedBy := step(func() { harness.Must(t, second.Client.CommitUncommittedOffsets(t.Context())) })
	last := s.hook.Await("resolved DataLost " + name)

	var record view.IncidentWithCurve
	s.JSON("/api/v1/incidents/"+id, &record)
	if record.Ended == nil || record.Cause != "no_members" || !strings.HasPrefix(strings.Join(record.Alerts, " "), "ConsumerStopped DataLost") {
		t.Fatalf("the record is %+v", record)
	}
	between := func(what string, got, after, by time.Time) {
		if t.Logf("%s %s after its step", what, got.Sub(after)); got.Before(after.Add(-poll)) || got.After(by) {
			t.Errorf("%s at %s, and not between %s and %s", what, got, after, by)
		}
	}
	between("it began", record.Began, beganAfter, beganBy)
	between("the first lost record came", record.Losses[0].Ranges.List()[0].FromTime.Value, beganAfter, beganBy)
	between("it ended", *record.Ended, endedAfter, endedBy)

	listed := listedOffsets(t, harness.RunLagwatch(t, "incidents", id, "--url", s.URL, "--output", "csv"))
	besides := 0
	for i := range partitions * end {
		switch offset := [2]int64{i / end, i % end}; {
		case !received[offset] && !listed[offset]:
			t.Errorf("partition and offset %v were never received, and are in no range", offset)
		case received[offset] && listed[offset]:
			besides++
		}
	}
	if t.Logf("the ranges hold %d offsets, of which %d were received", len(listed), besides); besides > commitsWorth {
		t.Errorf("that is more than one commit's worth, %d", commitsWorth)
	}
	postMortem := harness.RunLagwatch(t, "incidents", id, "--url", s.URL).Stdout
	t.Log(postMortem)
	for _, want := range []string{"- Began: " + record.Began.Format(time.DateTime), "| 0 | Lost | 10 | 69 |", fmt.Sprintf("| 1 | Possibly skipped | 30 | %d |", end-1)} {
		if !strings.Contains(postMortem, want) {
			t.Errorf("the post-mortem lacks %q", want)
		}
	}
	if summary := last.Annotations["summary"]; !strings.Contains(summary, "10 to 69 lost on partition 0") {
		t.Errorf("the last message says %q", summary)
	}
}

// listedOffsets returns each partition and offset in a CSV of ranges.
func listedOffsets(t *testing.T, result harness.Result) map[[2]int64]bool {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(result.Stdout)).ReadAll()
	harness.Must(t, errors.Join(result.Err(), err))
	number := func(field string) int64 {
		n, err := strconv.ParseInt(field, 10, 64)
		harness.Must(t, err)
		return n
	}
	listed := map[[2]int64]bool{}
	for _, row := range rows[1:] {
		for offset := number(row[5]); offset < number(row[6]); offset++ {
			listed[[2]int64{number(row[3]), offset}] = true
		}
	}
	return listed
}
