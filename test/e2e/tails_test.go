//go:build e2e

package e2e

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/collector"
	"lagwatch/collector/health"
	"lagwatch/collector/kafka"
	"lagwatch/collector/logs"
	"lagwatch/test/harness"
)

// logDenials returns the JVM option with which a broker logs each operation that its authorizer denies.
func logDenials(t *testing.T) string { return logAuthorizer(t, "INFO") }

// logAuthorizer is logDenials with a choice of level. At DEBUG the broker also logs what it allows.
func logAuthorizer(t *testing.T, level string) string {
	return "-Dlog4j.configuration=file:" + harness.WriteFile(t, t.TempDir(), "log4j.properties", `log4j.rootLogger=WARN, stderr
log4j.logger.kafka.authorizer.logger=`+level+`
log4j.appender.stderr=org.apache.log4j.ConsoleAppender
log4j.appender.stderr.target=System.err
log4j.appender.stderr.layout=org.apache.log4j.PatternLayout
log4j.appender.stderr.layout.ConversionPattern=%d{HH:mm:ss.SSS} %p %c{1} %m%n
`)
}

func (c *securedCluster) denials(user string) (lines []string) {
	for line := range strings.Lines(c.Brokers[0].Logs()) {
		if strings.Contains(line, "User:"+user+" is Denied") {
			lines = append(lines, line)
		}
	}
	return lines
}

// tailCommit is where the group of each scene rests: on the marker after the ten records that it has read.
const tailCommit = 10

// tailScene is a topic, and a running group of the same name that commits no further.
type tailScene struct {
	name             string
	firstRecord, end int64
}

func (s tailScene) hasUnreadRecords() bool { return s.firstRecord < s.end }

func writeTailScenes(t *testing.T, k *harness.Kafka) []tailScene {
	const elsewhere = "tail-elsewhere"
	k.CreateTopic(elsewhere, 1)
	producer := func(name string) *kgo.Client {
		return k.Client(kgo.TransactionalID(name), kgo.TransactionTimeout(10*time.Minute), kgo.DefaultProduceTopic(name), kgo.ProducerLinger(0))
	}
	start := func(name string, configs ...string) *kgo.Client {
		k.CreateTopic(name, 1, configs...)
		client := producer(name)
		transact(t, client, tailCommit)(kgo.TryCommit)
		return client
	}
	openElsewhere := func(client *kgo.Client) {
		harness.Must(t, client.BeginTransaction())
		harness.Must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: elsewhere}).FirstErr())
	}

	transact(t, start("tail-restarted"), 5)(kgo.TryCommit)
	_, _, err := producer("tail-restarted").ProducerID(t.Context())
	harness.Must(t, err)

	client := start("tail-moved-on")
	transact(t, client, 5)(kgo.TryCommit)
	openElsewhere(client)

	client = start("tail-aborted")
	transact(t, client, 5)(kgo.TryAbort)
	openElsewhere(client)
	harness.Must(t, client.EndTransaction(t.Context(), kgo.TryCommit))

	end := transact(t, start("tail-mixed"), 5)
	k.Produce("tail-mixed", 0, 1)
	end(kgo.TryAbort)

	// These batches pass the limit of a first fetch, and lie in several segments.
	client = start("tail-large", "segment.bytes=1048576")
	end = transact(t, client, 0)
	for range 5 {
		value := make([]byte, 250_000)
		rand.Read(value)
		harness.Must(t, client.ProduceSync(t.Context(), kgo.SliceRecord(value)).FirstErr())
	}
	end(kgo.TryAbort)

	scenes := []tailScene{
		{name: "tail-restarted", firstRecord: 11, end: 17},
		{name: "tail-moved-on", firstRecord: 11, end: 17},
		{name: "tail-aborted", firstRecord: 17, end: 17},
		{name: "tail-mixed", firstRecord: 16, end: 18},
		{name: "tail-large", firstRecord: 17, end: 17},
	}
	for _, scene := range scenes {
		k.Commit(scene.name, scene.name, 0, tailCommit)
		k.Join(scene.name, scene.name)
		harness.Eventually(t, "the last marker of "+scene.name, func() error {
			stable, err := k.Admin.ListCommittedOffsets(t.Context(), scene.name)
			if at, _ := stable.Lookup(scene.name, 0); err == nil && at.Offset != scene.end {
				return fmt.Errorf("the last stable offset is %d", at.Offset)
			}
			return err
		})
	}
	return scenes
}

func (c *securedCluster) testTails(t *testing.T) {
	scenes := writeTailScenes(t, c.For(t))
	describer, fetcher := c.properties(t, securePlainLogin("describer")), c.properties(t, securePlainLogin("fetcher"))

	// A principal with no ACL shows that the broker does log denials.
	c.lagwatch(t, c.Address("LOGIN"), describer, "check")
	if len(c.denials("describer")) == 0 {
		t.Fatal("the broker logs no denial")
	}
	c.allowAll(t, "User:describer")
	c.allowReading(t, "User:fetcher") // With no DescribeConfigs, any topic may be tiered.
	for _, scene := range scenes {
		c.allow(t, kadm.NewACLs().Allow("User:fetcher").Topics(scene.name).Operations(kadm.OpRead))
	}
	deniedBefore := len(c.denials("describer"))

	// These waits can only end at their timeout, so they all run at once.
	const timeout = "8s"
	withRead, withoutRead := map[tailScene]waitRun{}, map[tailScene]waitRun{}
	for _, scene := range scenes {
		patience := "2m"
		if scene.hasUnreadRecords() {
			patience = timeout
		}
		withRead[scene] = startWait(t, c.Address("LOGIN"), scene.name, patience, "--command-config", fetcher)
		withoutRead[scene] = startWait(t, c.Address("LOGIN"), scene.name, timeout, "--command-config", describer)
	}
	assertFirstRecords(t, c.Bootstrap(), scenes)
	c.awaitCheck(t, describer, "off   reading tails: Read, which is optional, is granted on no topic")
	c.awaitCheck(t, fetcher, "part  reading tails: Read is granted on 5 of 7 topics: tail-aborted, tail-large,")

	for _, scene := range scenes {
		left := fmt.Sprintf("%s/0 has %d left", scene.name, scene.end-tailCommit)
		if scene.hasUnreadRecords() {
			withRead[scene].says("has not caught up", left+"\n", "exit 1")
		} else {
			withRead[scene].says(scene.name+" has caught up", "exit 0")
		}
		withoutRead[scene].says("cannot tell whether", left, "Granting Read on the topic would settle it", "exit 1")
	}
	if denied := c.denials("describer")[deniedBefore:]; len(denied) > 0 {
		t.Errorf("the documented rights drew denials:\n%s", strings.Join(denied, ""))
	}
}

// assertFirstRecords asks about every offset of every scene in one call.
func assertFirstRecords(t *testing.T, brokers string, scenes []tailScene) {
	options := collector.DefaultOptions()
	options.RequestTimeout = time.Minute
	c, err := collector.New(collector.Cluster{Name: "tails", Options: kafka.Options{Brokers: []string{brokers}}}, options, health.Memory{}, zerolog.Nop())
	harness.Must(t, err)
	defer c.Close()
	harness.Must(t, c.Snapshot(t.Context(), 0).Err)

	var questions []logs.TailQuestion
	want := map[logs.TailQuestion]logs.TailAnswer{}
	for _, scene := range scenes {
		for from := int64(tailCommit); from <= scene.firstRecord; from++ {
			question := logs.TailQuestion{Topic: scene.name, From: from, To: scene.end}
			questions = append(questions, question)
			want[question] = logs.TailAnswer{Outcome: logs.TailRead, FirstRecord: scene.firstRecord}
		}
	}
	if diff := cmp.Diff(want, c.ReadTails(t.Context(), questions)); diff != "" {
		t.Errorf("the answers differ (-want +got):\n%s", diff)
	}
}
