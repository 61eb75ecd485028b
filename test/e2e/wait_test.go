//go:build e2e

package e2e

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

// waitRun is a wait for the group that has its topic's name.
type waitRun struct {
	*harness.Process
	t *testing.T
}

func startWait(t *testing.T, brokers, name, timeout string, flags ...string) waitRun {
	const script = `"$0" "$@"; echo "exit $?"`
	args := []string{"-c", script, harness.Binary(t), "wait", "--bootstrap-server", brokers, "--group", name, "--topic", name, "--timeout", timeout}
	return waitRun{harness.Start(t, "sh", append(args, flags...)...), t}
}

func (w waitRun) says(parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		harness.Eventually(w.t, part, func() error {
			if logs := w.Logs(); !strings.Contains(logs, part) {
				return errors.New(logs)
			}
			return nil
		})
	}
}

// transact writes n records in a transaction, and returns what ends it.
func transact(t *testing.T, client *kgo.Client, n int) (end func(kgo.TransactionEndTry)) {
	harness.Must(t, client.BeginTransaction())
	for range n {
		harness.Must(t, client.ProduceSync(t.Context(), kgo.StringRecord("record")).FirstErr())
	}
	return func(how kgo.TransactionEndTry) { harness.Must(t, client.EndTransaction(t.Context(), how)) }
}

func TestWaitTellsMarkersAndAbortedRecordsFromUnreadOnes(t *testing.T) {
	t.Parallel()
	k := harness.SharedKafka(t)
	producer := func(name string) *kgo.Client {
		k.CreateTopic(name, 1)
		client := k.Client(kgo.TransactionalID(name), kgo.TransactionTimeout(10*time.Minute), kgo.DefaultProduceTopic(name))
		transact(t, client, 10)(kgo.TryCommit)
		return client
	}
	reader := func(name string) { k.Consume(name, name, kgo.FetchIsolationLevel(kgo.ReadCommitted())) }

	producer("wait-marker")
	k.Commit("wait-marker", "wait-marker", 0, 10)
	transact(t, producer("wait-aborted"), 5)(kgo.TryAbort)
	reader("wait-aborted")
	commit, abort := transact(t, producer("wait-commit"), 30), transact(t, producer("wait-abort"), 30)
	reader("wait-commit")
	reader("wait-abort")
	for _, name := range []string{"wait-commit", "wait-abort"} {
		harness.Eventually(t, "a commit of "+name, func() error {
			offsets, err := k.Admin.FetchOffsets(t.Context(), name)
			if at, _ := offsets.Lookup(name, 0); err == nil && at.At < 10 {
				return errors.New("none yet")
			}
			return err
		})
	}
	producer("wait-stuck")
	k.CreateTopic("wait-plain", 1)
	k.Produce("wait-plain", 0, 9)
	for _, name := range []string{"wait-stuck", "wait-plain"} {
		k.Commit(name, name, 0, 8)
		k.Join(name, name)
	}

	waits := map[string]waitRun{}
	for name, timeout := range map[string]string{"marker": "2m", "aborted": "2m", "commit": "2m", "abort": "2m", "stuck": "16s", "plain": "16s"} {
		waits[name] = startWait(t, k.Bootstrap(), "wait-"+name, timeout)
	}
	waits["commit"].says("transaction open")
	waits["abort"].says("transaction open")
	commit(kgo.TryCommit)
	abort(kgo.TryAbort)
	waits["marker"].says("exit 0")
	waits["commit"].says("exit 0")
	waits["aborted"].says("wait-aborted has caught up", "exit 0")
	waits["abort"].says("wait-abort has caught up", "exit 0")
	waits["stuck"].says("has not caught up", "wait-stuck/0 has 3 left\n", "exit 1")
	waits["plain"].says("has not caught up", "wait-plain/0 has 1 left\n", "exit 1")
}

func TestWaitEndsOnLiveTrafficAfterTheBrokerIsKilled(t *testing.T) {
	t.Parallel()
	k := harness.StartKafka(t, harness.KafkaOptions{})
	k.CreateTopic("live", 2)
	k.Produce("live", 0, 500)
	k.Commit("live", "live", 0, 100)
	k.Traffic("live", 1, 50*time.Millisecond)
	wait := startWait(t, k.Bootstrap(), "live", "10m")
	wait.says("left on 1 partition")
	_, end := k.Offsets("live", 0)

	k.Brokers[0].Kill()
	wait.says("Still waiting")
	k.Brokers[0].Start()
	k.AwaitHealthy()
	if logs := wait.Logs(); strings.Contains(logs, "exit") {
		t.Fatalf("it did not wait: %s", logs)
	}
	k.Produce("live", 0, 500)
	k.Commit("live", "live", 0, end)
	wait.says("live has caught up on 2 partitions", "exit 0")
}
