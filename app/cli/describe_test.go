package cli

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// shop has a group that has lost data, and one that is caught up.
func shop() *lagtest.Cluster {
	cluster := lagtest.New()
	cluster.Name = "shop"
	orders := cluster.Topic("orders", 2)
	orders.Produce(0, 500)
	orders.Produce(1, 100)
	orders.DeleteBefore(0, 100)
	cluster.Group("감사").CatchUp(orders)
	billing := cluster.Group("billing").Join(orders).Commit(orders, 0, 40).Commit(orders, 1, 75)
	billing.Members[0] = logs.Member{ID: "biller-5f1c", ClientID: "biller", Host: "/10.0.0.7"}
	cluster.Advance(45 * time.Minute)
	return cluster
}

func describe(t *testing.T, console Console, report *health.Report, format Format) (stdout, stderr string) {
	t.Helper()
	return capture(t, console, func(c Console) error { return c.describe([]cluster{newCluster(report)}, format) })
}

func TestTableIsAlignedWithTheWorstGroupFirst(t *testing.T) {
	stdout, _ := describe(t, Console{}, shop().PollNow(), Table)
	equalText(t, stdout, `
GROUP    TOPIC   PARTITION  CURRENT-OFFSET  LOG-END-OFFSET  LAG  CONSUMER-ID  HOST       CLIENT-ID  AGE  LOST  HEADROOM  STATUS       CONSUMED
billing  orders          0              40             500  460  biller-5f1c  /10.0.0.7  biller     45m    60     6d23h  losing_data
billing  orders          1              75             100   25  biller-5f1c  /10.0.0.7  biller     45m     0     6d23h  losing_data
billing  orders      total               -               -  485  -            -          -          45m    60     6d23h  losing_data     15.0%
감사     orders          0             500             500    0  -            -          -           0s     0         -  ok
감사     orders          1             100             100    0  -            -          -           0s     0         -  ok
감사     orders      total               -               -    0  -            -          -           0s     0         -  ok             100.0%
`)
}

func TestDormantGroupComesBetweenLiveTroubleAndHealth(t *testing.T) {
	cluster := shop()
	cluster.Group("ancient").Commit(cluster.Topics["orders"], 0, 0)
	var order []string
	for _, l := range worstFirst(newClusters([]*health.Report{cluster.PollNow()})) {
		order = append(order, l.Group)
	}
	equalText(t, strings.Join(order, " "), "billing ancient 감사")
}

func TestColourChangesNothingElse(t *testing.T) {
	report := shop().PollNow()
	want, _ := describe(t, Console{}, report, Table)
	coloured, _ := describe(t, Console{Colour: true}, report, Table)
	says(t, coloured, "\x1b[31mlosing_data\x1b[0m", "\x1b[32mok\x1b[0m")
	equalText(t, regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured, ""), want)
}

func TestNarrowTerminalLosesOwnersAndNotFigures(t *testing.T) {
	stdout, stderr := describe(t, Console{Screen: func() (int, int) { return 120, 40 }}, shop().PollNow(), Table)
	says(t, stdout, "LAG HOST AGE LOST HEADROOM STATUS")
	says(t, stderr, "No room for CONSUMER-ID, CLIENT-ID:")
}

func TestOneLongNameDoesNotPadEveryRow(t *testing.T) {
	cluster := shop()
	cluster.Group(strings.Repeat("g", 32000)).CatchUp(cluster.Topics["orders"])
	stdout, _ := describe(t, Console{}, cluster.PollNow(), Table)
	if header, _, _ := strings.Cut(stdout, "\n"); len(header) > 200 {
		t.Errorf("the header is %d wide", len(header))
	}
}

func TestUnreadPartitionLeavesNoTotal(t *testing.T) {
	cluster := shop()
	cluster.Topics["orders"].Partitions[1].Unread = true
	report := cluster.PollNow()
	stdout, stderr := describe(t, Console{}, report, Table)
	says(t, stdout, "billing orders 1 75 - - biller-5f1c", "billing orders total - - - - - - - - - losing_data -")
	if strings.Contains(stderr, historyNote) {
		t.Errorf("more history would not help: %s", stderr)
	}
	stdout, _ = describe(t, Console{}, report, CSV)
	says(t, stdout, "shop,billing,orders,1,75,,,,,,,,losing_data,")
}

func TestAgeThatWasNotFoundIsADash(t *testing.T) {
	cluster := shop()
	cluster.ProbeBudget = 0
	stdout, stderr := describe(t, Console{}, cluster.PollNow(), Table)
	says(t, stdout, "biller - 60 - losing_data")
	says(t, stderr, "Some ages were not found.")
}

func TestGroupWithNoRowIsNamed(t *testing.T) {
	cluster := shop()
	cluster.Groups["감사"].Unread = true
	_, stderr := describe(t, Console{}, cluster.PollNow(), Table)
	says(t, stderr, "Group 감사 has no row: its commits could not be read.")
}

func TestCSVHoldsWhatJSONDoes(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		cluster := shop()
		name := rapid.StringOf(rapid.RuneFrom([]rune("a주=-@ ,;\"'\\\n\r\t\x1b\u009b\u202e"))).Draw(rt, "name")
		group := cluster.Group(name).Join(cluster.Topics["orders"]).Commit(cluster.Topics["orders"], 0, rapid.Int64Range(0, 600).Draw(rt, "commit"))
		group.Members[0] = logs.Member{ID: name, ClientID: name, Host: name}
		cluster.Advance(time.Duration(rapid.Int64Range(0, 1e10).Draw(rt, "wait")))
		report := cluster.PollNow()
		asJSON, _ := describe(t, Console{}, report, JSON)
		asCSV, _ := describe(t, Console{}, report, CSV)

		var objects []map[string]any
		records, err := csv.NewReader(strings.NewReader(asCSV)).ReadAll()
		if err := errors.Join(err, json.Unmarshal([]byte(asJSON), &objects)); err != nil || len(records) != len(objects)+1 {
			rt.Fatalf("%v in:\n%s%s", err, asJSON, asCSV)
		}
		for row, object := range objects {
			for i, field := range records[0] {
				value, present := object[field]
				want := ""
				if value != nil {
					want = text.Cell(fmt.Sprint(value))
				}
				if got := records[row+1][i]; got != want || !present || len(object) != len(records[0]) {
					rt.Fatalf("%s is %q in CSV, and the JSON is %v", field, got, object)
				}
			}
		}
	})
}

func TestFailedWriteFailsTheCommand(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	for _, format := range []Format{Table, JSON, CSV} {
		if err := (Console{Out: closed, Err: io.Discard}).describe([]cluster{newCluster(shop().PollNow())}, format); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: %v", format, err)
		}
	}
}

func TestPercentIsWholeOnlyWhenAllIs(t *testing.T) {
	for share, want := range map[float64]string{0: "0.0%", 0.99999: "99.9%", 1: "100.0%", 0.09999999999999998: "10.0%"} {
		if got := percent(share); got != want {
			t.Errorf("percent(%v) = %s, want %s", share, got, want)
		}
	}
}
