package recording

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kbin"

	"lagwatch/collector/logs"
)

// randomPolls returns those of two clusters in turn. In each, some groups and topics come, go and change, and most stay as they were.
func randomPolls(seed uint64, count int) (polls []*Poll) {
	random := rand.New(rand.NewPCG(seed, 1))
	versions := map[string]uint64{}
	// version returns a source that gives what it gave for that name before, or now and then something new.
	version := func(name string) *rand.Rand {
		if random.IntN(5) == 0 || versions[name] == 0 {
			versions[name] = random.Uint64()
		}
		return rand.New(rand.NewPCG(versions[name], 2))
	}
	for n := range count {
		cluster := []string{"east", "west"}[n%2]
		poll := &Poll{Cluster: cluster, Interval: 15 * time.Second, Run: int64(n / 20), Sample: randomSurroundings(version(cluster))}
		poll.Sample.Time, poll.Sample.Uptime = time.Date(2026, 3, 2, 9, 0, 15*n, n, time.UTC), time.Duration(n)*15*time.Second
		for i := range 6 {
			if name := fmt.Sprint("topic-", i); random.IntN(8) > 0 {
				poll.Sample.Topics = append(poll.Sample.Topics, randomTopic(name, version(cluster+name), random))
			}
			if name := fmt.Sprint("group-", i); random.IntN(8) > 0 {
				poll.Sample.Groups = append(poll.Sample.Groups, randomGroup(name, version(cluster+name), random))
			}
		}
		for range random.IntN(3) {
			poll.Answers = append(poll.Answers, logs.ProbeAnswer{
				Topic: fmt.Sprint("topic-", random.IntN(6)), Partition: random.Int32N(4), Asked: random.Int64() - 3, Offset: random.Int64N(99) - 1, Timestamp: random.Int64(),
			})
		}
		polls = append(polls, poll)
	}
	return polls
}

func coin(r *rand.Rand) bool { return r.IntN(2) == 0 }

func sometimes[T any](r *rand.Rand, value T) logs.Maybe[T] {
	if r.IntN(4) == 0 {
		return logs.Maybe[T]{}
	}
	return logs.Some(value)
}

func randomSurroundings(r *rand.Rand) *logs.Sample {
	s := &logs.Sample{
		Busy: time.Duration(r.IntN(1e9)), ClusterID: fmt.Sprint("id-", r.IntN(2)), Brokers: []logs.Broker{{ID: r.Int32N(3), Address: "kafka:9092"}},
		GroupsListed: coin(r), GroupsHidden: coin(r), Probing: coin(r), OffsetsRetention: sometimes(r, time.Hour),
	}
	if coin(r) {
		s.Err, s.Problems, s.LeftOut, s.Lookups = errors.New("no broker answers"), []string{"topic-5 is offline."}, []string{"elsewhere"}, map[string]logs.Lookup{"gone": logs.NotFound}
		s.Tails = map[logs.TailQuestion]logs.TailAnswer{{Topic: "topic-5", Partition: 2, From: 3, To: 9}: {Outcome: logs.TailRead, FirstRecord: 4}}
		sink := logs.Connector{Name: "stock", Instance: logs.Instance{State: logs.ConnectFailed, Worker: "w:8083", Exception: "Error"}, Tasks: []logs.Task{{ID: 1}}}
		s.Connect = &logs.Connect{Sinks: []logs.Connector{sink}, Answered: []bool{true}, Problems: []string{"Connect is slow."}}
	}
	return s
}

func randomTopic(name string, shape, numbers *rand.Rand) logs.Topic {
	t := logs.Topic{Name: name, ID: logs.TopicID{byte(shape.IntN(3))}, Retention: logs.Retention{
		Known: coin(shape), Time: sometimes(shape, time.Minute), Bytes: sometimes(shape, int64(1e6)), Compacted: coin(shape), Tiered: coin(shape), ByArrival: coin(shape),
	}}
	if coin(shape) {
		t.EpochEnds = map[int32]int64{0: shape.Int64N(99) - 1}
	}
	for range 1 + shape.IntN(4) {
		log := logs.Log{
			Leader: shape.Int32N(4) - 1, Epoch: shape.Int32N(9), Start: sometimes(shape, shape.Int64N(50)), End: sometimes(numbers, 50+numbers.Int64N(1<<40)),
			Size: sometimes(shape, shape.Int64N(1e6)), SizedOffsets: shape.Int64N(50), SizedEnd: shape.Int64N(99),
		}
		if log.End.Known {
			log.Stable = sometimes(shape, log.End.Value-shape.Int64N(3))
		}
		t.Partitions = append(t.Partitions, log)
	}
	return t
}

func randomGroup(name string, shape, numbers *rand.Rand) logs.GroupSample {
	g := logs.GroupSample{
		Name: name, Protocol: []logs.Protocol{logs.Classic, logs.Share}[shape.IntN(2)], State: "Stable", Coordinator: shape.Int32N(3), Epoch: shape.Int32N(9),
		Standalone: coin(shape), Unlisted: coin(shape), Fetched: coin(shape), Described: coin(shape), Subscribed: [][]string{nil, {}, {"topic-0"}}[shape.IntN(3)],
	}
	for i := range shape.IntN(3) {
		g.Members = append(g.Members, logs.Member{ID: fmt.Sprint("member-", i), ClientID: "\"client\"\n", Host: "/10.0.0.1", InstanceID: "pod"})
	}
	for i := range shape.IntN(3) {
		commits := logs.TopicCommits{Topic: fmt.Sprint("topic-", i), HasMetadata: coin(shape), Unsubscribed: [][]int32{nil, {0}}[shape.IntN(2)]}
		if g.Protocol == logs.Share {
			commits.ShareLag = logs.ShareLag{0: numbers.Int64N(9)}
		}
		for partition := range 1 + shape.Int32N(4) {
			commits.Commits = append(commits.Commits, logs.Commit{Partition: partition, Owner: shape.Int32N(int32(len(g.Members))+1) - 1, Offset: numbers.Int64() - 1})
		}
		g.Topics = append(g.Topics, commits)
	}
	return g
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fileOf returns the bytes of a file, and the size that it had after each poll.
func fileOf(t testing.TB, polls []*Poll) (content []byte, ends []int) {
	var out strings.Builder
	w, err := NewWriter(&out)
	must(t, err)
	for _, poll := range polls {
		must(t, w.Write(poll))
		ends = append(ends, out.Len())
	}
	return []byte(out.String()), ends
}

func readAll(r *Reader) (polls []*Poll, err error) {
	for poll, err := range r.Polls() {
		if err != nil {
			return polls, err
		}
		polls = append(polls, poll)
	}
	return polls, nil
}

func readBytes(t testing.TB, path string, content []byte, filter Filter) ([]*Poll, error) {
	must(t, os.WriteFile(path, content, 0o600))
	r, err := OpenFile(path, filter)
	must(t, err)
	return readAll(r)
}

func expectPolls(t *testing.T, got, want []*Poll) {
	t.Helper()
	sameError := cmp.Comparer(func(a, b error) bool { return fmt.Sprint(a) == fmt.Sprint(b) })
	noTopics := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == ".Topics" || len(p) == 1 }, cmpopts.EquateEmpty())
	if difference := cmp.Diff(want, got, sameError, noTopics); difference != "" {
		t.Fatal(difference)
	}
}

func TestPollsAreReadAsTheyWereWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "polls.rec")
	for seed := range uint64(20) {
		content, _ := fileOf(t, randomPolls(seed, 60))
		got, err := readBytes(t, path, content, Filter{})
		must(t, err)
		expectPolls(t, got, randomPolls(seed, 60))
	}
}

// A field that is added to a sample has to be recorded, or listed here with its reason.
func TestEveryFieldOfASampleIsRecordedOrKnownNotToBe(t *testing.T) {
	filledByTheTracker := []string{"OldTimestamps", "Window", "FirstSeen", "UnreadFor", "Changes", "Rate", "DailyRate", "BytesPerOffset", "SizeAtMost", "SizeAtLeast"}
	inNoVerdict := []string{"Replicas", "ISR"}
	isSet := map[string]bool{}
	var visit func(reflect.Value)
	visit = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Slice:
			for i := range v.Len() {
				visit(v.Index(i))
			}
		case reflect.Struct:
			for i := range v.NumField() {
				if field := v.Type().Field(i); field.IsExported() && !slices.Contains(slices.Concat(filledByTheTracker, inNoVerdict), field.Name) {
					name := v.Type().Name() + "." + field.Name
					isSet[name] = isSet[name] || !v.Field(i).IsZero()
					visit(v.Field(i))
				}
			}
		default:
		}
	}
	for _, poll := range randomPolls(1, 60) {
		visit(reflect.ValueOf(*poll.Sample))
	}
	for name, set := range isSet {
		if !set {
			t.Errorf("no random poll has %s, so nothing shows that it is recorded", name)
		}
	}
}

func TestAFileThatIsCutShortIsReadUpToTheCut(t *testing.T) {
	path, polls := filepath.Join(t.TempDir(), "cut.rec"), randomPolls(1, 4)
	content, ends := fileOf(t, polls)
	for size := range content {
		got, err := readBytes(t, path, content[:size], Filter{})
		must(t, err)
		if whole, _ := slices.BinarySearch(ends, size+1); len(got) != whole {
			t.Fatalf("%d bytes hold %d polls, and %d were read", size, whole, len(got))
		}
	}
}

func TestAFlippedBitIsAnErrorOrChangesNothing(t *testing.T) {
	path, polls := filepath.Join(t.TempDir(), "damaged.rec"), randomPolls(1, 3)
	content, _ := fileOf(t, polls)
	for i := range content {
		damaged := slices.Clone(content)
		damaged[i] ^= 1 << (i % 8)
		got, err := readBytes(t, path, damaged, Filter{})
		if err == nil && len(got) < len(polls) || err != nil && !strings.Contains(err.Error(), "damaged.rec") {
			t.Fatalf("with byte %d damaged, %d polls were read, and the error is %v", i, len(got), err)
		}
		expectPolls(t, got, polls[:len(got)])
	}
}

func TestWhatIsNoRecordingIsRefusedWithItsReason(t *testing.T) {
	content, _ := fileOf(t, randomPolls(1, 3))
	manyNumbers := &Poll{Cluster: "east", Interval: time.Second, Sample: &logs.Sample{}}
	wide := make([]logs.Log, 1<<16)
	for i := range maxWeight/len(wide)/topicColumns + 1 {
		manyNumbers.Sample.Topics = append(manyNumbers.Sample.Topics, logs.Topic{Name: fmt.Sprintf("topic-%03d", i), Partitions: wide})
	}
	tooMany, _ := fileOf(t, []*Poll{manyNumbers})
	for reason, content := range map[string]string{
		"it is not a recording":            "time,receiver,status\n",
		"unpack it first":                  "\x1f\x8b\x08",
		"a later release":                  "lagwatch recording 2\n",
		"line ends have been changed":      strings.ReplaceAll(string(content), "\n", "\r\n"),
		"past byte 21: it is damaged":      firstLine + strings.Repeat("\x00", 99),
		"a poll is malformed":              firstLine + string(newPacker().pack([]byte("\x03{}"))),
		"a poll is larger than 256 MiB":    firstLine + string(newPacker().pack(make([]byte, maxFrameSize+1))),
		"would take more than 256 MiB":     string(tooMany),
		"256 MiB of memory":                firstLine + string(newPacker().pack(kbin.AppendCompactBytes(nil, []byte(`{"tails":[`+strings.Repeat("{},", 1<<20)+"{}]}")))),
		"byte 21: a poll is larger than 2": firstLine + "\xff\xff\xff\xff\xff\xff\xff\xff",
	} {
		if _, err := readBytes(t, filepath.Join(t.TempDir(), "odd.rec"), []byte(content), Filter{}); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("the error is %v, want one with %q", err, reason)
		}
	}
}

func TestAPartNamesNoOtherGroupOrTopic(t *testing.T) {
	content, _ := fileOf(t, randomPolls(3, 60))
	part, err := readBytes(t, filepath.Join(t.TempDir(), "all.rec"), content, Filter{
		Cluster:     func(name string) bool { return name == "east" },
		Group:       func(_, name string) bool { return name == "group-2" },
		UnreadTopic: func(string, string) bool { return false },
	})
	must(t, err)
	var e encoder
	var plain []byte
	for _, poll := range part {
		plain = e.appendPoll(plain, poll, true)
	}
	for name, wanted := range map[string]bool{"group-2": true, "topic-0": true, "west": false, "group-1": false, "topic-5": false, "elsewhere": false, "gone": false, "stock": false} {
		if strings.Contains(string(plain), name) != wanted {
			t.Errorf("%s should be in the part: %t", name, wanted)
		}
	}
}
