package verdicts

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

var update = flag.Bool("update", false, "rewrite the files in testdata/messages")

// goldenScripts each lead to a message, which is kept whole in testdata/messages. A name starts with the cause that it shows.
var goldenScripts = map[string]func(*world){
	"task_failed": func(w *world) {
		w.sink().Leave()
		w.ConnectLists(lagtest.Sink("stock", logs.ConnectRunning, logs.ConnectFailed, logs.ConnectFailed))
	},
	"connector_paused": func(w *world) {
		w.sink().speed = 0
		w.ConnectLists(lagtest.Sink("stock", logs.ConnectPaused, logs.ConnectPaused, logs.ConnectPaused))
	},
	"no_members":               func(w *world) { w.billing(4).Leave() },
	"no_members-killed-worker": func(w *world) { w.sink().Leave() },
	"no_members-sink-by-name":  func(w *world) { w.sink().Leave(); w.RemoveConnect() },
	"no_members-assign":        func(w *world) { w.assigner().speed = 0 },
	"no_members-first-seen":    func(w *world) { w.newApp("archiver", "orders", 2, 1).Leave() },
	"no_members-loss":          func(w *world) { w.loseData(w.billing(4)) },
	"no_members-loss-assign":   func(w *world) { w.loseData(w.assigner()) },
	"no_members-loss-sink":     func(w *world) { w.loseData(w.sink()) },
	"no_members-loss-metadata": func(w *world) {
		a := w.billing(4)
		a.CommitsMetadata = true
		w.loseData(a)
	},
	"topic_dropped": func(w *world) {
		a, refunds := w.billing(4), w.Topic("refunds", 1)
		a.Join(a.topic, refunds)
		w.run(5 * time.Minute)
		a.speed = 0
		w.run(5 * time.Minute)
		a.Join(refunds)
	},
	"rebalance_loop": func(w *world) {
		a := w.billing(4)
		a.speed = 0
		w.every(4*time.Minute, func() { a.Members[0].ID += "+" })
	},
	"unassigned": func(w *world) { w.billing(4).growUnnoticed() },
	"unassigned-not-subscribed": func(w *world) {
		a := w.billing(2)
		a.Unsubscribed, a.pace[1] = []int32{1}, 0
	},
	"rewind_loop": func(w *world) {
		a := w.billing(4)
		restored := a.Committed(a.topic, 0)
		w.every(2*time.Minute, func() { a.Commit(a.topic, 0, restored) })
	},
	"open_transaction": func(w *world) { openTransaction(w.billing(4).topic) },
	"broker":           func(w *world) { w.billing(4).stuck = map[int]bool{1: true, 4: true, 7: true} },
	"all_stuck":        func(w *world) { w.billing(4).speed = 0 },
	"all_stuck-together": func(w *world) {
		apps := []*app{w.newApp("audit", "logins", 4, 2), w.newApp("search", "products", 4, 2), w.billing(4)}
		for _, a := range apps {
			a.speed = 0
		}
	},
	"stuck_member": func(w *world) { w.billing(4).pace[2] = 0 },
	"stuck_member-static": func(w *world) {
		a := w.billing(4)
		for i := range a.Members {
			a.Members[i].ClientID, a.Members[i].Host, a.Members[i].InstanceID = "rdkafka", "/10.0.0.7", "billing-"+string(rune('0'+i))
		}
		a.pace[2] = 0
	},
	"stuck_partition":                func(w *world) { w.billing(4).stuck[3] = true },
	"stuck_partition-alone":          func(w *world) { w.billing(8).stuck[3] = true },
	"hot_partition":                  func(w *world) { w.billing(4).input[5] = 200 },
	"slow_member":                    func(w *world) { w.billing(4).pace[1] = 0.1 },
	"producer_surge":                 func(w *world) { w.billing(2).setInput(40) },
	"fewer_members":                  func(w *world) { w.billing(4).resize(1) },
	"consumer_slowdown":              func(w *world) { w.billing(2).speed = 20 },
	"consumer_slowdown-out-of-reach": func(w *world) { w.billing(2).speed = 1 },
	"under_capacity":                 func(w *world) { w.newApp("billing", "orders", 8, 2).speed = 25 },
	"steady_delay": func(w *world) {
		a := w.newApp("retries", "orders-retry-30m", 2, 1)
		a.speed = 0
		w.unwatched(30 * time.Minute)
		a.speed = 20
	},
	"unknown": func(w *world) { w.billing(4).stuck = map[int]bool{0: true, 1: true, 2: true, 3: true} },
}

func TestEachCauseAndKindOfClientHasItsWholeMessageOnFile(t *testing.T) {
	for _, cause := range health.Causes() {
		if goldenScripts[cause.String()] == nil {
			t.Errorf("%s has no script", cause)
		}
	}
	names := map[string]string{}
	for name := range goldenScripts {
		names[name] = name
	}
	forEach(t, names, func(w *world, name string) {
		goldenScripts[name](w)
		w.runUntil("a message", time.Hour, func() bool { return len(w.told()) > 0 })
		if cause, _, _ := strings.Cut(name, "-"); w.told()[0].Annotations["cause"] != cause {
			w.fatalf("the cause is %s", w.told()[0].Annotations["cause"])
		}
		got, path := w.chatText(), filepath.Join("testdata", "messages", name+".txt")
		if *update {
			w.must(os.WriteFile(path, []byte(got), 0o644))
		}
		want, err := os.ReadFile(path)
		if w.must(err); got != string(want) {
			w.t.Errorf("the message is now as follows; if that is right, run go test -update\n%s", got)
		}
	})
}

// chatText returns the last message to Slack as its reader sees it, with names between backticks.
func (w *world) chatText() string {
	var message struct {
		Blocks []struct{ Text struct{ Text string } }
	}
	w.must(json.Unmarshal([]byte(w.lastChatMessage()), &message))
	var text strings.Builder
	for _, block := range message.Blocks {
		text.WriteString(block.Text.Text + "\n")
	}
	return linkTarget.ReplaceAllString(text.String(), "[$1]")
}

var linkTarget = regexp.MustCompile(`<http[^|]*\|([^>]*)>`)

// sink returns a connector that has kept up for an hour.
func (w *world) sink() *app {
	a := w.newApp("connect-stock", "orders", 4, 2)
	a.RunTasks("stock", 0, 1)
	w.ConnectLists(lagtest.Sink("stock", logs.ConnectRunning, logs.ConnectRunning, logs.ConnectRunning))
	w.run(time.Hour)
	return a
}

// assigner returns a job that commits without joining its group, and has kept up for an hour.
func (w *world) assigner() *app {
	a := w.newApp("fraud-job", "orders", 4, 1)
	a.Leave().Standalone = true
	w.run(time.Hour)
	return a
}

// loseData stops an app on a topic that keeps half an hour, and forgets all that is told before its records go.
func (w *world) loseData(a *app) {
	w.retain(a.topic, 30*time.Minute)
	w.run(20 * time.Minute)
	a.Leave()
	a.speed = 0
	w.run(30 * time.Minute)
	w.forget()
}

// growUnnoticed adds two partitions, which no member is given.
func (a *app) growUnnoticed() {
	known := int32(len(a.topic.Partitions))
	a.topic.Partitions = append(a.topic.Partitions, &lagtest.Partition{}, &lagtest.Partition{})
	a.setInput(10)
	a.Owner = func(_ string, partition int32) int32 {
		if partition >= known {
			return logs.NoOwner
		}
		return partition % int32(len(a.Members))
	}
}
