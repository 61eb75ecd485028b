//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"lagwatch/test/harness"
)

func TestAHundredKillsLoseNoFiringAndNoResolve(t *testing.T) {
	t.Parallel()
	groups := []string{"a", "b", "c", "d"}
	cluster, receiver := alertCluster(t, groups...), harness.StartReceiver(t)
	turned := map[string]chan struct{}{}
	for _, group := range groups {
		turned[group] = make(chan struct{}, 1000)
	}
	failures, seen := rand.New(rand.NewPCG(1, 1)), map[string]bool{}
	receiver.Respond(func(request harness.Request) int {
		time.Sleep(time.Duration(failures.IntN(30)) * time.Millisecond) // so that kills land inside a delivery too
		status := []int{http.StatusOK, http.StatusOK, http.StatusServiceUnavailable}[failures.IntN(3)]
		for _, alert := range alertsOfRequest(t, request) {
			group := alert.Labels["consumergroup"]
			turn := request.Header.Get("webhook-id") + group
			if !seen[turn] && (status == http.StatusOK || alert.Status == "resolved") && turned[group] != nil {
				seen[turn] = true
				turned[group] <- struct{}{}
			}
		}
		return status
	})
	daemon := harness.StartLagwatch(t, alertConfig(cluster, "100ms", alertWebhook(receiver), alertBehind))

	// Each group turns around once its resolve was first attempted or its firing accepted.
	// A firing that ended any sooner would go into a summary.
	killing, stop := context.WithCancel(t.Context())
	defer stop()
	var turning sync.WaitGroup
	turns := make([]int, len(groups))
	for i, group := range groups {
		turning.Go(func() {
			for killing.Err() == nil {
				cluster.Commit(group, "orders", []int64{5, 10}[turns[i]%2])
				turns[i]++
				select {
				case <-turned[group]:
				case <-killing.Done():
				}
			}
		})
	}
	moments := rand.New(rand.NewPCG(2, 2))
	for kill := range 100 {
		if kill%5 > 0 { // the others die while they start
			daemon.AwaitReady()
		}
		time.Sleep(time.Duration(moments.IntN(150_000)) * time.Microsecond)
		daemon.Kill()
		daemon.Start()
	}
	stop()
	turning.Wait()

	var heard map[string]int
	var duplicates int
	daemon.Await("every turn to arrive", func() error {
		heard, duplicates = alertTurnsHeard(t, receiver)
		for i, group := range groups {
			if heard[group] != turns[i] {
				return fmt.Errorf("%s turned %d times, and %d arrived", group, turns[i], heard[group])
			}
		}
		return nil
	})
	t.Logf("turns %v; %d requests, %d duplicates accepted", heard, len(receiver.Requests()), duplicates)
	if heard["a"] < 10 {
		t.Error("too little happened between the kills to prove anything")
	}
}

func alertsOfRequest(t *testing.T, request harness.Request) []harness.Alert {
	var message struct{ Alerts []harness.Alert }
	if err := json.Unmarshal(request.Body, &message); err != nil {
		t.Error(err)
	}
	return message.Alerts
}

// alertTurnsHeard counts what was accepted about each group. Firing and resolved
// must alternate, but for a duplicate that follows its original with the same id.
func alertTurnsHeard(t *testing.T, receiver *harness.Receiver) (heard map[string]int, duplicates int) {
	heard = map[string]int{}
	last := map[string]string{} // the id, by group
	for _, request := range receiver.Requests() {
		if request.Status != http.StatusOK {
			continue
		}
		for _, alert := range alertsOfRequest(t, request) {
			group, id := alert.Labels["consumergroup"], request.Header.Get("webhook-id")
			if last[group] == id {
				duplicates++
				continue
			}
			last[group] = id
			if want := []string{"firing", "resolved"}[heard[group]%2]; alert.Status != want {
				t.Fatalf("message %d about %s is not %s: %s", heard[group], group, want, request.Body)
			}
			heard[group]++
		}
	}
	return heard, duplicates
}

// A limit on file size fails writes as a full disk does, and needs no privilege.
func TestAlertsFlowWhileTheStateFileCannotBeWritten(t *testing.T) {
	t.Parallel()
	cluster, receiver := alertCluster(t, "billing", "audit"), harness.StartReceiver(t)
	daemon := harness.StartLagwatch(t, alertConfig(cluster, "100ms", alertWebhook(receiver), alertBehind)).AwaitReady()
	limit := func(size string) {
		harness.Must(t, harness.Run(t, harness.Need(t, "prlimit", "util-linux"), "--pid", strconv.Itoa(daemon.PID()), "--fsize="+size+":").Err())
	}
	limit("8192") // the file's first two pages hold no rows, and the log is shorter
	alertThroughFullDisk(t, cluster, receiver, daemon, func() { limit("unlimited") })

	daemon.Kill()
	daemon.Start()
	daemon.AwaitReady().AwaitPolls(5)
	cluster.Commit("audit", "orders", 10)
	receiver.Await("resolved Behind audit")
	if got := fmt.Sprint(alertsNamed(receiver, "Behind")); got != "[firing Behind billing resolved Behind billing firing Behind audit resolved Behind audit]" {
		t.Errorf("the file had not caught up: %s", got)
	}
	// The kill may come before the last message's receipt is saved, and that message is then sent again.
	if got := fmt.Sprint(slices.Compact(alertsNamed(receiver, "StateFileFailing"))); got != "[firing StateFileFailing resolved StateFileFailing]" {
		t.Errorf("of the state file, the receiver heard %s", got)
	}
}

func TestTheDaemonRefusesAStateFileThatIsInUseOrAnotherProgramsButNotADamagedOne(t *testing.T) {
	t.Parallel()
	cluster := alertCluster(t, "billing")
	daemon := harness.StartLagwatch(t, "", "--bootstrap-server", cluster.Brokers()).AwaitReady()
	data := filepath.Join(daemon.Dir, "data")
	refused := func(want string) {
		result := harness.RunLagwatch(t, "run", "--bootstrap-server", cluster.Brokers(), "--data-dir", data, "--web.listen-address", harness.FreeAddress(t))
		if result.Code != 1 || !strings.Contains(result.Stderr, want) || !strings.Contains(result.Stderr, data) {
			t.Errorf("got %+v, want %q", result, want)
		}
	}
	refused("in use by another lagwatch")

	daemon.Stop()
	content, err := os.ReadFile(filepath.Join(data, "lagwatch.db"))
	harness.Must(t, err)
	const foreign = "clusters: []\n"
	path := harness.WriteFile(t, data, "lagwatch.db", foreign)
	refused("another program's")
	if after, _ := os.ReadFile(path); string(after) != foreign {
		t.Error("the other program's file was changed")
	}

	harness.WriteFile(t, data, "lagwatch.db", string(content[:10_000]))
	daemon.Start()
	daemon.AwaitReady().AwaitMetrics("a healthy store", func(m harness.Metrics) error { return m.Is(1, "lagwatch_store_healthy") })
	if kept, _ := os.ReadFile(path + ".damaged"); !bytes.Equal(kept, content[:10_000]) {
		t.Error("the damaged file was not kept as it was")
	}
	if logs := daemon.Logs(); !strings.Contains(logs, "cut short") || !strings.Contains(logs, path+".damaged") {
		t.Errorf("the log does not tell of the damage:\n%s", logs)
	}
}
