package collector_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"lagwatch/collector/logs"
)

func tailOf(partition int32, from, to int64) logs.TailQuestion {
	return logs.TailQuestion{Topic: "orders", Partition: partition, From: from, To: to}
}

func firstRecordAt(offset int64) logs.TailAnswer {
	return logs.TailAnswer{Outcome: logs.TailRead, FirstRecord: offset}
}

func notRead() logs.TailAnswer   { return logs.TailAnswer{Outcome: logs.TailNotRead} }
func forbidden() logs.TailAnswer { return logs.TailAnswer{Outcome: logs.TailForbidden} }

// newTailRig has one broker, and ten records on the first partition of orders.
func newTailRig(t *testing.T, partitions int32, settings ...string) *rig {
	r := newRig(t, kfake.NumBrokers(1))
	r.CreateTopic("orders", partitions, settings...)
	r.Produce("orders", 0, 10)
	return r
}

func (r *rig) readTails(questions ...logs.TailQuestion) map[logs.TailQuestion]logs.TailAnswer {
	return r.open().ReadTails(r.t.Context(), questions)
}

func (r *rig) wantTail(question logs.TailQuestion, want logs.TailAnswer) {
	r.t.Helper()
	if got, answered := r.readTails(question)[question]; !answered || got != want {
		r.t.Errorf("%+v got %+v, want %+v", question, got, want)
	}
}

func (r *rig) wantSent(api string, want uint64) {
	r.t.Helper()
	if got := r.sent(api); got != want {
		r.t.Errorf("sent %d of %s, want %d", got, api, want)
	}
}

// transact writes a batch for each value to a partition of orders, and returns what ends the transaction.
func (r *rig) transact(partition int32, values ...[]byte) (end func(kgo.TransactionEndTry)) {
	must := func(err error) {
		if err != nil {
			r.t.Fatal(err)
		}
	}
	client := r.client(kgo.TransactionalID(fmt.Sprint("writer-", partition)), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0))
	must(client.BeginTransaction())
	for _, value := range values {
		must(client.ProduceSync(r.t.Context(), &kgo.Record{Topic: "orders", Partition: partition, Value: value}).FirstErr())
	}
	return func(how kgo.TransactionEndTry) { must(client.EndTransaction(r.t.Context(), how)) }
}

func batchesOf(count, size int) (values [][]byte) {
	for range count {
		values = append(values, make([]byte, size))
	}
	return values
}

// answerFetch answers the next fetch, of one partition, with what change makes of an empty reply.
func (r *rig) answerFetch(change func(*kmsg.FetchResponse, *kmsg.FetchResponseTopicPartition)) {
	r.Fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		asked, response := request.(*kmsg.FetchRequest).Topics[0], request.ResponseKind().(*kmsg.FetchResponse)
		partitions := []kmsg.FetchResponseTopicPartition{kmsg.NewFetchResponseTopicPartition()}
		response.Topics = []kmsg.FetchResponseTopic{{Topic: asked.Topic, TopicID: asked.TopicID, Partitions: partitions}}
		change(response, &partitions[0])
		return response, nil, true
	})
}

func TestTailsAreReadByTopicNameAndByID(t *testing.T) {
	for _, fetchVersion := range []int16{11, 12, 13, 18} {
		t.Run(fmt.Sprint(fetchVersion), func(t *testing.T) {
			versions := kversion.Stable()
			versions.SetMaxKeyVersion(kmsg.Fetch.Int16(), fetchVersion)
			r := newRig(t, kfake.MaxVersions(versions))
			r.CreateTopic("orders", 4)
			r.transact(0, batchesOf(3, 10)...)(kgo.TryCommit)
			r.transact(1, batchesOf(3, 5000)...)(kgo.TryAbort)
			end := r.transact(2, batchesOf(2, 10)...)
			r.Produce("orders", 2, 1)
			end(kgo.TryAbort)
			r.transact(3, batchesOf(2, 10)...)
			r.cleanPoll()

			want := map[logs.TailQuestion]logs.TailAnswer{
				tailOf(0, 1, 4): firstRecordAt(1), tailOf(0, 3, 4): firstRecordAt(4), tailOf(0, 4, 4): firstRecordAt(4),
				tailOf(1, 0, 4): firstRecordAt(4), tailOf(2, 0, 4): firstRecordAt(2),
				tailOf(3, 0, 2): notRead(), tailOf(0, 50, 60): notRead(), tailOf(9, 0, 1): notRead(), {Topic: "absent", To: 1}: notRead(),
			}
			var questions []logs.TailQuestion
			for question := range want {
				questions = append(questions, question, question)
			}
			if got := r.readTails(questions...); fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("got  %v\nwant %v", got, want)
			}
		})
	}
}

func TestThousandsOfTailsTakeAFewRequests(t *testing.T) {
	const partitions = 2000
	r := newTailRig(t, partitions)
	var questions []logs.TailQuestion
	var records []*kgo.Record
	for partition := range int32(partitions) {
		questions = append(questions, tailOf(partition, 0, 1))
		records = append(records, &kgo.Record{Topic: "orders", Partition: partition})
	}
	if err := r.client(kgo.RecordPartitioner(kgo.ManualPartitioner())).ProduceSync(t.Context(), records...).FirstErr(); err != nil {
		t.Fatal(err)
	}
	r.cleanPoll()
	for question, answer := range r.readTails(questions...) {
		if answer != firstRecordAt(0) {
			t.Fatalf("%+v got %+v", question, answer)
		}
	}
	r.wantSent("Fetch", 2)
}

func TestABacklogCostsOneBatchAndEarlierQuestionsGoFirst(t *testing.T) {
	const batchBytes = 100_000
	r := newTailRig(t, 4)
	for partition := int32(1); partition < 4; partition++ {
		r.transact(partition, batchesOf(5, batchBytes)...)(kgo.TryCommit)
	}
	r.cleanPoll()
	r.collector.SetTailBudget(2 * batchBytes)
	got := r.readTails(tailOf(3, 0, 6), tailOf(1, 0, 6), tailOf(2, 0, 6))
	if got[tailOf(3, 0, 6)] != firstRecordAt(0) || got[tailOf(1, 0, 6)] != firstRecordAt(0) || got[tailOf(2, 0, 6)] != notRead() {
		t.Errorf("a budget for two batches gave %v", got)
	}
	r.wantTail(tailOf(2, 0, 6), notRead())
	r.wantSent("Fetch", 2)
}

func TestAnAbortThatIsLargerThanTheBudgetIsSettledInTime(t *testing.T) {
	const batchBytes = 100_000
	r := newTailRig(t, 2)
	r.transact(1, batchesOf(5, batchBytes)...)(kgo.TryAbort)
	r.cleanPoll()
	for _, want := range []logs.TailAnswer{notRead(), notRead(), firstRecordAt(6)} {
		r.collector.SetTailBudget(2 * batchBytes)
		r.wantTail(tailOf(1, 0, 6), want)
	}
}

func TestNothingIsFetchedWithoutReadAndTheAnswerIsKept(t *testing.T) {
	r := newTailRig(t, 1)
	r.CreateTopic("other", 1)
	r.cleanPoll()
	r.Fake.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		asked := request.(*kmsg.MetadataRequest)
		if !asked.IncludeTopicAuthorizedOperations {
			return nil, nil, false
		}
		if asked.AllowAutoTopicCreation || len(asked.Topics) != 1 || *asked.Topics[0].Topic != "orders" {
			t.Errorf("asked %+v", asked)
		}
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		response.Topics = []kmsg.MetadataResponseTopic{{Topic: new("orders"), AuthorizedOperations: 1 << kmsg.ACLOperationDescribe}}
		return response, nil, true
	})
	before := r.sent("Metadata")
	r.wantTail(tailOf(0, 0, 10), forbidden())
	r.wantTail(tailOf(0, 5, 10), forbidden())
	r.wantSent("Metadata", before+1)
	r.wantSent("Fetch", 0)

	// A reload may bring another principal.
	if err := r.collector.Reconfigure(r.watch, r.options); err != nil {
		t.Fatal(err)
	}
	r.cleanPoll()
	r.wantTail(tailOf(0, 0, 10), firstRecordAt(0))
}

func TestARevokedReadIsTriedOnlyOnce(t *testing.T) {
	r := newTailRig(t, 1)
	r.cleanPoll()
	r.answerFetch(func(_ *kmsg.FetchResponse, p *kmsg.FetchResponseTopicPartition) {
		p.ErrorCode = kerr.TopicAuthorizationFailed.Code
	})
	r.wantTail(tailOf(0, 0, 10), forbidden())
	r.wantTail(tailOf(0, 0, 10), forbidden())
	r.wantSent("Fetch", 1)
}

func TestReadTailsFalseSendsNothing(t *testing.T) {
	r := newTailRig(t, 1)
	r.watch.ReadTails = new(false)
	r.cleanPoll()
	before := r.sent("Metadata")
	r.wantTail(tailOf(0, 0, 10), logs.TailAnswer{Outcome: logs.TailsOff})
	r.wantSent("Metadata", before)
	r.wantSent("Fetch", 0)
}

func TestAnEmptyReplyIsTriedAgainButAThrottleIsWaitedOut(t *testing.T) {
	r := newTailRig(t, 1)
	r.cleanPoll()
	r.answerFetch(func(*kmsg.FetchResponse, *kmsg.FetchResponseTopicPartition) {})
	r.wantTail(tailOf(0, 0, 10), notRead())
	r.wantTail(tailOf(0, 0, 10), firstRecordAt(0))

	r.answerFetch(func(response *kmsg.FetchResponse, _ *kmsg.FetchResponseTopicPartition) {
		response.ThrottleMillis = 483_000
	})
	r.wantTail(tailOf(0, 0, 10), notRead())
	r.wantTail(tailOf(0, 0, 10), notRead())
	r.wantSent("Fetch", 3)
	r.cleanPoll()
}

func TestALeaderThatHangsCostsOneTimeoutAndNoOtherAnswer(t *testing.T) {
	r := newRig(t, kfake.NumBrokers(2), kfake.SleepOutOfOrder())
	r.options.RequestTimeout = 2 * time.Second
	r.CreateTopic("orders", 2)
	for partition := range int32(2) {
		if err := r.Fake.MoveTopicPartition("orders", partition, partition); err != nil {
			t.Fatal(err)
		}
		r.Produce("orders", partition, 10)
	}
	r.cleanPoll()
	r.Fake.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		r.Fake.KeepControl()
		return nil, nil, r.Fake.CurrentNode() == 0
	})
	began := time.Now()
	got := r.readTails(tailOf(0, 0, 10), tailOf(0, 1, 10), tailOf(0, 2, 10), tailOf(1, 0, 10))
	if took := time.Since(began); took >= 2*r.options.RequestTimeout {
		t.Errorf("it took %s", took)
	}
	if got[tailOf(0, 0, 10)] != notRead() || got[tailOf(1, 0, 10)] != firstRecordAt(0) {
		t.Errorf("got %v", got)
	}
	r.cleanPoll()
}

func TestNoTailIsFetchedFromARemoteTier(t *testing.T) {
	const localStart, asksForLocalStart = 6, -4
	r := newTailRig(t, 1)
	r.Fake.ControlKey(kmsg.DescribeConfigs.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.Fake.KeepControl()
		response := request.ResponseKind().(*kmsg.DescribeConfigsResponse)
		for _, asked := range request.(*kmsg.DescribeConfigsRequest).Resources {
			response.Resources = append(response.Resources, kmsg.DescribeConfigsResponseResource{
				ResourceType: asked.ResourceType, ResourceName: asked.ResourceName,
				Configs: []kmsg.DescribeConfigsResponseResourceConfig{{Name: "retention.ms", Value: new("-1")}, {Name: "remote.storage.enable", Value: new("true")}},
			})
		}
		return response, nil, true
	})
	r.Fake.ControlKey(kmsg.ListOffsets.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.Fake.KeepControl()
		if request.(*kmsg.ListOffsetsRequest).Topics[0].Partitions[0].Timestamp != asksForLocalStart {
			return nil, nil, false
		}
		response := request.ResponseKind().(*kmsg.ListOffsetsResponse)
		response.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: "orders", Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Offset: localStart}}}}
		return response, nil, true
	})
	r.cleanPoll()
	r.wantTail(tailOf(0, localStart-1, 10), notRead())
	r.wantSent("Fetch", 0)
	r.wantTail(tailOf(0, localStart, 10), firstRecordAt(localStart))
}

// ReadTails returns only numbers, so the log is the one place where a record or an error could show.
func TestNoByteOfARecordReachesTheLog(t *testing.T) {
	secret := []byte("card-4111-1111-1111-1111")
	r := newTailRig(t, 2)
	r.transact(1, secret)(kgo.TryCommit)
	r.cleanPoll()
	r.wantTail(tailOf(1, 0, 2), firstRecordAt(0))

	type response = kmsg.FetchResponse
	type partition = kmsg.FetchResponseTopicPartition
	for _, spoil := range []func(*response, *partition){
		func(*response, *partition) {},
		func(_ *response, p *partition) { p.ErrorCode = kerr.CorruptMessage.Code },
		func(whole *response, _ *partition) { whole.ErrorCode = kerr.UnknownServerError.Code },
		func(whole *response, _ *partition) { whole.ThrottleMillis = 1 },
	} {
		r.answerFetch(func(whole *response, p *partition) {
			p.RecordBatches = bytes.Repeat(secret, 10)
			spoil(whole, p)
		})
		r.wantTail(tailOf(0, 0, 10), notRead())
	}
	logs := r.logs.String()
	if !strings.Contains(logs, "some tails were not read") {
		t.Errorf("the failures were not logged: %s", logs)
	}
	start := secret[:6]
	for _, form := range []string{string(start), hex.EncodeToString(start), base64.StdEncoding.EncodeToString(start), strings.Trim(fmt.Sprintf("%d", start), "[]")} {
		if strings.Contains(logs, form) {
			t.Errorf("%q is in the log: %s", form, logs)
		}
	}
}
