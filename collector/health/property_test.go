package health_test

import (
	"errors"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// TestInvariantsHoldWhateverHappens drives a cluster through random events, sane or not.
func TestInvariantsHoldWhateverHappens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := lagtest.New()
		topic, group := c.Topic("orders", 2), c.Group("billing")
		everLost := [2]map[int64]bool{{}, {}}
		var lostBefore, counted int64 // on earlier topics of this name, and at the last poll
		partition := func(t *rapid.T) int { return rapid.IntRange(0, 1).Draw(t, "partition") }
		offset := func(t *rapid.T, p int) int64 { return rapid.Int64Range(0, topic.Partitions[p].End+2).Draw(t, "offset") }
		duration := func(t *rapid.T) time.Duration {
			return rapid.SampledFrom([]time.Duration{-time.Hour, 0, time.Millisecond, time.Minute, time.Hour, 40 * day}).Draw(t, "duration")
		}
		t.Repeat(map[string]func(*rapid.T){
			"produce": func(t *rapid.T) {
				topic.ProduceAt(partition(t), rapid.Int64Range(1, 30).Draw(t, "records"), c.Now.Add(-duration(t)))
			},
			"commit": func(t *rapid.T) { p := partition(t); group.Commit(topic, p, offset(t, p)) },
			"purge":  func(t *rapid.T) { p := partition(t); topic.DeleteBefore(p, offset(t, p)) },
			"transact": func(t *rapid.T) {
				log := topic.Partitions[partition(t)]
				log.Open = logs.Maybe[int64]{Value: log.End, Known: !log.Open.Known}
			},
			"configure": func(t *rapid.T) {
				topic.Retention.Time = logs.Maybe[time.Duration]{Value: max(0, duration(t)), Known: rapid.Bool().Draw(t, "by time")}
				topic.Retention.Bytes = logs.Maybe[int64]{Value: rapid.Int64Range(0, 5000).Draw(t, "bytes"), Known: rapid.Bool().Draw(t, "by size")}
			},
			"fail": func(t *rapid.T) {
				fault := rapid.IntRange(0, 8).Draw(t, "fault")
				topic.Partitions[0].Unread, group.Unread, group.Unlisted = fault == 1, fault == 2, fault == 3
				c.Down = map[int]error{4: errors.New("down")}[fault]
			},
			"join":       func(*rapid.T) { group.Join(topic) },
			"leave":      func(*rapid.T) { group.Leave() },
			"restart":    func(*rapid.T) { c.Restart() },
			"jump clock": func(t *rapid.T) { c.Advance(duration(t)) },
			"recreate": func(*rapid.T) {
				topic = c.Topic("orders", 2)
				lostBefore, everLost = lostBefore+int64(len(everLost[0])+len(everLost[1])), [2]map[int64]bool{{}, {}}
			},
			"": func(t *rapid.T) {
				report := c.Poll()
				if len(report.Groups) == 0 || len(report.Groups[0].Topics) == 0 {
					return
				}
				got := &report.Groups[0].Topics[0]
				for p := range got.Positions() {
					checkPosition(t, p)
					for offset := p.Place; p.Behind && offset < p.Start.Value; offset++ {
						everLost[p.Partition][offset] = true
					}
				}
				checkTotals(t, got)
				if distinct := lostBefore + int64(len(everLost[0])+len(everLost[1])); got.LostTotal > distinct || got.LostTotal < counted {
					t.Fatalf("the count went from %d to %d, and %d distinct offsets were lost", counted, got.LostTotal, distinct)
				}
				counted = got.LostTotal
			},
		})
	})
}

func checkPosition(t *rapid.T, p health.Position) {
	if p.Lost.Value+p.Backlog.Value != p.Lag.Value || p.Lost.Known != p.Lag.Known || p.Backlog.Known != p.Lag.Known {
		t.Fatalf("lost and backlog do not make lag: %+v", p)
	}
	if p.Lag.Known && p.Backlog.Value == 0 && (p.Age != logs.Some[time.Duration](0) || p.Headroom.Known) {
		t.Fatalf("no backlog, yet an age or a forecast: %+v", p)
	}
	checkSane(t, p, float64(p.Lag.Value), float64(p.Lost.Value), float64(p.Backlog.Value), float64(p.Age.Value), float64(p.Headroom.Value), p.Used.Value)
}

func checkTotals(t *rapid.T, c *health.Consumption) {
	if c.Lost.Value+c.Backlog.Value != c.Lag.Value || c.Consumed.Value > 1 || wording.Evidence(c) == "" || !c.Is(c.Status).Value {
		t.Fatalf("the totals disagree: %+v", c)
	}
	checkSane(t, c, float64(c.Age.Value), float64(c.Headroom.Value), c.Used.Value, c.Consumed.Value, c.ProduceRate.Value,
		c.ConsumeRate.Value, float64(c.CatchUp.Value), float64(c.Window().Value), float64(c.Group.OffsetExpiry.Value), float64(c.Allowance))
}

func checkSane(t *rapid.T, owner any, values ...float64) {
	for i, value := range values {
		if value < 0 || math.IsNaN(value) || math.IsInf(value, 0) {
			t.Fatalf("value %d is %v in %+v", i, value, owner)
		}
	}
}
