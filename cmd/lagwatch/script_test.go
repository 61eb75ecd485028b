package main

import (
	"errors"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/internal/fake"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"lagwatch": main})
}

// TestScripts runs the files of testdata/script. Each has a cluster of its own at
// $BROKERS, and the address of a server that has stopped at $GONE. The recordings of real brokers are in $RECORDINGS.
func TestScripts(t *testing.T) {
	recordings, err := filepath.Abs("../../test/recordings/testdata")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			cluster := fake.Start(func(err error) { env.T().Fatal(err) })
			env.Defer(cluster.Close)
			env.Values["kafka"] = cluster
			env.Setenv("BROKERS", cluster.Brokers())
			gone := httptest.NewServer(nil)
			gone.Close()
			env.Setenv("GONE", gone.Listener.Addr().String())
			env.Setenv("RECORDINGS", recordings)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"kafka": scriptKafka, "exits": scriptExits, "unescape": scriptUnescape,
		},
	})
}

// scriptKafka changes the cluster:
//
//	kafka topic TOPIC PARTITIONS [KEY=VALUE]...
//	kafka produce TOPIC PARTITION COUNT [AGE]
//	kafka advance TOPIC PARTITION COUNT
//	kafka purge TOPIC PARTITION START
//	kafka commit GROUP TOPIC OFFSET...
//	kafka join GROUP TOPIC CLIENT-ID
//	kafka visit GROUP TOPIC
func scriptKafka(ts *testscript.TestScript, _ bool, args []string) {
	cluster := ts.Value("kafka").(*fake.Cluster)
	number := func(i int) int64 {
		n, err := strconv.ParseInt(args[i], 10, 64)
		ts.Check(err)
		return n
	}
	switch name := args[1]; args[0] {
	case "topic":
		cluster.CreateTopic(name, int32(number(2)), args[3:]...)
	case "produce":
		age, err := time.ParseDuration(append(args, "0s")[4])
		ts.Check(err)
		cluster.ProduceAt(name, int32(number(2)), int(number(3)), time.Now().Add(-age))
	case "advance":
		cluster.Advance(name, int32(number(2)), number(3))
	case "purge":
		cluster.Purge(name, int32(number(2)), number(3))
	case "commit":
		var offsets []int64
		for i := 3; i < len(args); i++ {
			offsets = append(offsets, number(i))
		}
		cluster.Commit(name, args[2], offsets...)
	case "join":
		cluster.Join(name, args[2:3], kgo.ClientID(args[3]))
	case "visit": // A group that no member has ever joined is taken for a client that uses assign.
		cluster.Join(name, args[2:3]).Leave()
	default:
		ts.Fatalf("unknown step %s", args[0])
	}
}

// scriptExits is exec for a command that must end with one code: exits CODE PROGRAM ARG...
func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit code %s, got %v", args[0], err)
	}
}

// scriptUnescape sets a variable to text with Go's escapes: unescape VARIABLE TEXT
func scriptUnescape(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(args[1], `"`, `\"`) + `"`)
	ts.Check(err)
	ts.Setenv(args[0], text)
}
