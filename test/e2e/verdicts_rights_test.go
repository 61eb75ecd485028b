//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

// Each group here has two daemons. Both have the documented rights, and one also has Read.
func TestVerdictsWithAndWithoutRead(t *testing.T) {
	t.Parallel()
	c := startLoginCluster(t, harness.Kafka4, standardAuthorizer, logAuthorizer(t, "DEBUG"))

	// A principal with no ACL shows that the broker does log denials.
	c.lagwatch(t, c.Address("LOGIN"), c.properties(t, securePlainLogin("newcomer")), "check")
	if len(c.denials("newcomer")) == 0 {
		t.Fatal("the broker logs no denial")
	}
	c.allowAll(t, "User:describer")
	c.allowAll(t, "User:fetcher")
	c.allow(t, kadm.NewACLs().Allow("User:fetcher").Topics("*").Operations(kadm.OpRead))

	t.Run("tails", func(t *testing.T) {
		t.Run("the last records of an idle partition", c.testLastRecordsAtFirstSight)
		t.Run("an abort that looks like them", c.testAbortAtFirstSight)
		t.Run("an abort between two polls", c.testAbortBetweenTwoPolls)
	})
	t.Run("a new leader epoch", c.testNewLeaderEpoch) // This comes last, since it restarts the broker.

	if denied := c.denials("describer"); len(denied) > 0 {
		t.Errorf("the documented rights drew denials:\n%s", strings.Join(denied, ""))
	}
}

// watchAs returns the same scene with a daemon that logs in as the user, and logs all that it can.
func (c *securedCluster) watchAs(user string, s *scene) *scene {
	s.t.Helper()
	connection := fmt.Sprintf("brokers: [%s]\n    properties_file: %q", c.Address("LOGIN"), c.properties(s.t, securePlainLogin(user)))
	return &scene{watcher: watchCluster(s.t, connection, s.name, scaledDown, "--log.level", "debug"), k: s.k, name: s.name}
}

// findAllowed returns an error unless the broker has allowed the user that kind of request on the topic.
func (c *securedCluster) findAllowed(user, request, topic string) error {
	line := fmt.Sprintf(`User:%s is Allowed .* Topic:LITERAL:%s for request = %s `, user, topic, request)
	if !regexp.MustCompile(line).MatchString(c.Brokers[0].Logs()) {
		return fmt.Errorf("no line of the broker's log matches %q", line)
	}
	return nil
}

// checkFetchesLeakNothing first makes sure that the records were fetched, or there would be nothing to leak.
func (c *securedCluster) checkFetchesLeakNothing(withRead, withoutRead *scene) {
	withRead.t.Helper()
	harness.Must(withRead.t, c.findAllowed("fetcher", "Fetch", withRead.name))
	withRead.checkNoRecordLeaked()
	withoutRead.checkNoRecordLeaked()
}

// alreadyRead is how many records the group of each scene has read.
const alreadyRead = 100

// restingScene has a live group that has read all of its topic, and commits no further.
func (c *securedCluster) restingScene(t *testing.T, name string) *scene {
	s := newSceneOn(t, c.For(t), name, 1)
	s.k.Send(privateRecords(name, alreadyRead)...)
	s.k.Commit(name, name, 0, alreadyRead)
	s.k.Join(name, name)
	return s
}

// abort writes records, aborts them, and waits for the marker that follows them.
func (s *scene) abort(records int) {
	s.t.Helper()
	producer := s.k.Client(kgo.TransactionalID(s.name), kgo.ProducerBatchCompression(kgo.NoCompression()))
	harness.Must(s.t, producer.BeginTransaction())
	harness.Must(s.t, producer.ProduceSync(s.t.Context(), privateRecords(s.name, records)...).FirstErr())
	harness.Must(s.t, producer.EndTransaction(s.t.Context(), kgo.TryAbort))
	harness.Eventually(s.t, "the marker", func() error {
		if _, end := s.k.Offsets(s.name, 0); end != int64(alreadyRead+records+1) {
			return fmt.Errorf("the end is %d", end)
		}
		return nil
	})
}

// checkTailIsInDoubt waits until the tail has waited for the allowance.
func (s *scene) checkTailIsInDoubt() {
	s.t.Helper()
	s.Await("the tail to be in doubt", func() error {
		if found := s.topic(s.name, s.name); found.Status != "unknown" || !strings.Contains(found.Evidence, "With Read on the topic") {
			return fmt.Errorf("the API has %+v", found)
		}
		return nil
	})
	s.checkStatusHolds("unknown", allowancePolls)
	s.checkQuiet()
}

func (c *securedCluster) testLastRecordsAtFirstSight(t *testing.T) {
	t.Parallel()
	const unread = 15
	s := c.restingScene(t, "last-records")
	s.k.Send(privateRecords(s.name, unread)...)
	withRead, withoutRead := c.watchAs("fetcher", s), c.watchAs("describer", s)

	withRead.await("firing", "ConsumerStalled")
	withRead.awaitStatus(s.name, "stalled")
	withoutRead.checkTailIsInDoubt()

	withRead.expire()
	withRead.checkSeverity(withRead.await("firing", "DataLost"), "critical")
	withRead.checkLost(s.name, unread, unread)
	withRead.checkNoResolve()
	withoutRead.awaitGroup(s.name, func(g groupMetrics) []error { return []error{g.is(unread, "deleted_records")} })
	withoutRead.checkStatusHolds("unknown", allowancePolls)
	withoutRead.checkQuiet()
	withoutRead.checkLost(s.name, 0, 0)
	c.checkFetchesLeakNothing(withRead, withoutRead)
}

func (c *securedCluster) testAbortAtFirstSight(t *testing.T) {
	t.Parallel()
	s := c.restingScene(t, "short-abort")
	s.abort(14)
	withRead, withoutRead := c.watchAs("fetcher", s), c.watchAs("describer", s)

	withoutRead.checkTailIsInDoubt()
	withRead.awaitCommit(alreadyRead, 15)
	withRead.checkStatusHolds("ok", allowancePolls/2)
	withRead.checkQuietThroughRetention()
	c.checkFetchesLeakNothing(withRead, withoutRead)
}

func (c *securedCluster) testAbortBetweenTwoPolls(t *testing.T) {
	t.Parallel()
	const aborted = 500
	s := c.restingScene(t, "long-abort")
	withRead, withoutRead := c.watchAs("fetcher", s), c.watchAs("describer", s)
	withRead.awaitCommit(alreadyRead, 0)
	withoutRead.awaitCommit(alreadyRead, 0)

	// Neither daemon may see the transaction open, however long the broker takes over it.
	withRead.Freeze()
	withoutRead.Freeze()
	s.abort(aborted)
	withRead.Thaw()
	withoutRead.Thaw()

	withRead.awaitCommit(alreadyRead, aborted+1)
	withRead.checkStatusHolds("ok", 2*allowancePolls)
	withRead.checkQuiet()
	doubtful := withoutRead.await("firing", "ConsumerStalled")
	withoutRead.checkSeverity(doubtful, "warning")
	withoutRead.checkSays(messageText(doubtful), "may be an aborted transaction")

	// Records behind the abort are still told, and with no such doubt.
	s.k.Send(privateRecords(s.name, 3)...)
	if said := messageText(withRead.await("firing", "ConsumerStalled")); strings.Contains(said, "aborted") {
		t.Errorf("the records are known to be real, but the message says: %s", said)
	}
	c.checkFetchesLeakNothing(withRead, withoutRead)
}

func (c *securedCluster) testNewLeaderEpoch(t *testing.T) {
	s := c.watchAs("describer", c.restingScene(t, "new-epoch"))
	s.awaitCommit(alreadyRead, 0)
	c.Brokers[0].Stop()
	c.Brokers[0].Start()
	s.Await("the question of where the old epoch ends", func() error {
		return c.findAllowed("describer", "OffsetForLeaderEpoch", s.name)
	})
	s.awaitStatus(s.name, "ok")

	// A question that had no answer would be asked again at each poll.
	const requests, api = "lagwatch_kafka_requests_total", "api=OffsetForLeaderEpoch"
	asked := s.AwaitPolls(2).Select(requests, api).Sum()
	later := s.AwaitPolls(allowancePolls / 2)
	harness.Must(t, errors.Join(later.Between(1, asked, requests, api), later.Is(1, "lagwatch_up")))
	s.checkQuiet()
	s.checkLost(s.name, 0, 0)
}
