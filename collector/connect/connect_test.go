package connect

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"lagwatch/collector/logs"
	"lagwatch/internal/setting"
)

const (
	password = "hunter2-of-connect"
	wrapper  = "org.apache.kafka.connect.errors.ConnectException: Exiting WorkerSinkTask due to unrecoverable exception.\n\tat a.B.c(B.java:1)\n"
	statuses = `{
		"stock": {"status": {"name": "stock", "type": "sink", "connector": {"state": "RUNNING", "worker_id": "w1:8083", "version": "1"}, "tasks": [
			{"id": 1, "state": "RUNNING", "worker_id": "w2:8083"},
			{"id": 0, "state": "FAILED", "worker_id": "w1:8083", "trace": "a.Outer: x\n\tat a.B.c(B.java:1)\nCaused by: java.sql.SQLException: card 4111\n"}]}},
		"feed": {"status": {"name": "feed", "type": "source", "connector": {"state": "RUNNING", "worker_id": "w1:8083"}, "tasks": []}}}`
)

func serve(t *testing.T, handler http.HandlerFunc) Options {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Options{URL: setting.InlineSecret(server.URL + "/prefix/"), Username: "monitor", Password: setting.InlineSecret(password)}
}

func says(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func TestSinksAreReadWithOneGETAndKeepOnlyTheClassOfATrace(t *testing.T) {
	options := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, given, _ := r.BasicAuth()
		if request := r.Method + " " + r.RequestURI; request != "GET /prefix/connectors?expand=status" || user != "monitor" || given != password || r.Header.Get("X-Tenant") != "data" {
			t.Errorf("got %s with %v", request, r.Header)
		}
		fmt.Fprint(w, statuses)
	})
	options.Headers = map[string]setting.Secret{"X-Tenant": setting.InlineSecret("data")}
	got, err := NewClient(options, time.Minute).Sinks(t.Context())
	want := []logs.Connector{{Name: "stock", Instance: logs.Instance{State: "RUNNING", Worker: "w1:8083"}, Tasks: []logs.Task{
		{ID: 0, Instance: logs.Instance{State: "FAILED", Worker: "w1:8083", Exception: "java.sql.SQLException"}},
		{ID: 1, Instance: logs.Instance{State: "RUNNING", Worker: "w2:8083"}},
	}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTheInnermostExceptionIsFoundAndNoMessageIsTakenForOne(t *testing.T) {
	for trace, want := range map[string]string{
		"":      "",
		wrapper: "org.apache.kafka.connect.errors.ConnectException",
		wrapper + "Caused by: a.b.First: x\n\t... 3 more\nCaused by: a.b.Bad$Record\n":                           "a.b.Bad$Record",
		strings.ReplaceAll(wrapper+"Caused by: a.b.OnWindows\n", "\n", "\r\n"):                                   "a.b.OnWindows",
		wrapper + "Caused by: a.b.HasNoFrames: x\nCaused by: a.b.TimeoutException: y\n":                          "a.b.TimeoutException",
		wrapper + "Caused by: a.b.Real: the record was\nCaused by: jane.Doe: 4111\n\tat a.B.c(B.java:1)\n":       "a.b.Real",
		wrapper + "Caused by: a.b.Real\n\tSuppressed: a.b.Other\n\tCaused by: a.b.OfTheSuppressedException\n":    "a.b.Real",
		wrapper + "Caused by: a.b.Real\n\tat a.B.c(B.java:1)\nCaused by: a." + strings.Repeat("B", maxClassName): "a.b.Real",
		"the password is " + password: "",
	} {
		if got := innermostException(trace); got != want {
			t.Errorf("got %q, want %q, from %q", got, want, trace)
		}
	}
}

func TestABadAnswerIsNamedAndNeverQuoted(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, password, code)
		}
	}
	endless := func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			fmt.Fprint(w, strings.Repeat(password, 1000))
		}
	}
	for name, script := range map[string]struct {
		handler http.HandlerFunc
		want    string
	}{
		"unauthorized":    {status(http.StatusUnauthorized), "HTTP 401 Unauthorized; check username, password and headers"},
		"starting":        {status(http.StatusNotFound), "HTTP 404 Not Found"},
		"a login page":    {status(http.StatusFound), "HTTP 302 Found"},
		"HTML":            {says("<html>" + password), errNotConnect.Error()},
		"null":            {says("null"), errNotConnect.Error()},
		"only names":      {says(`["stock"]`), errNotConnect.Error()},
		"another service": {says(`{"health": {"ok": true}}`), errNotConnect.Error()},
		"endless":         {endless, "the answer is over 16 MiB"},
		"100 MB":          {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "100000000") }, "the answer is over 16 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			if sinks, err := NewClient(serve(t, script.handler), time.Minute).Sinks(t.Context()); err == nil || err.Error() != script.want {
				t.Errorf("got %v, %v", sinks, err)
			}
		})
	}
}

func TestAPasswordInTheURLIsInNoError(t *testing.T) {
	server := httptest.NewServer(says("{}"))
	server.Close()
	address := strings.Replace(server.URL, "//", "//monitor:"+password+"@", 1)
	_, err := NewClient(Options{URL: setting.InlineSecret(address)}, time.Minute).Sinks(t.Context())
	if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "connection refused") {
		t.Errorf("got %v", err)
	}
}

func TestOptionsThatCannotWorkAreNamed(t *testing.T) {
	url, empty := setting.InlineSecret("http://connect:8083"), filepath.Join(t.TempDir(), "empty")
	if err := os.WriteFile(empty, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for want, options := range map[string]Options{
		"url: missing":           {},
		"url: not a web address": {URL: setting.InlineSecret("connect:8083")},
		"password: missing":      {URL: url, Username: "monitor"},
		"username: missing":      {URL: url, Password: setting.InlineSecret(password)},
		"password_file: ":        {URL: url, Username: "monitor", Password: setting.FileSecret(setting.Path(empty))},
		"ca_file: ":              {URL: url, CAFile: setting.Path(empty)},
	} {
		if err := options.Validate(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAClusterThatHangsHoldsUpNeitherAPollNorAnotherCluster(t *testing.T) {
	var asked atomic.Int32
	hangs := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		<-r.Context().Done()
	})
	w := NewWatcher([]Options{hangs, serve(t, says(statuses))}, time.Hour, time.Hour)
	defer w.Close()
	for asked.Load() == 0 || w.Latest().Sink("stock") == nil {
		w.Ask()
		w.Wait(t.Context(), time.Millisecond)
	}
	w.Ask()
	if latest := w.Latest(); latest.Complete() || len(latest.Problems) > 0 || asked.Load() != 1 {
		t.Errorf("after %d requests it has %+v", asked.Load(), latest)
	}
}

func TestOnlyAFreshAnswerCounts(t *testing.T) {
	var down atomic.Bool
	w := NewWatcher([]Options{serve(t, func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			<-r.Context().Done()
		}
		fmt.Fprint(w, statuses)
	})}, time.Hour, time.Hour)
	defer w.Close()
	ask := func() *logs.Connect {
		w.Ask()
		w.Wait(t.Context(), time.Hour)
		return w.Latest()
	}
	if latest := ask(); !latest.Complete() || len(latest.Sinks) != 1 {
		t.Errorf("got %+v", latest)
	}
	w.clusters[0].endedAt = time.Now().Add(-4 * time.Hour) // as after the machine has slept
	if latest := w.Latest(); latest.Complete() || len(latest.Sinks) > 0 {
		t.Errorf("an old answer gives %+v", latest)
	}
	down.Store(true)
	w.clusters[0].timeout = 10 * time.Millisecond
	if latest := ask(); len(latest.Sinks) > 0 || latest.Problems[0] != "Could not read Kafka Connect at connect[0]: no answer within 10ms" {
		t.Errorf("got %+v", latest)
	}
}

func TestAStandbySpeaksNeitherForAFailedSinkNorForASilentOne(t *testing.T) {
	standby := `{"stock": {"status": {"type": "sink", "connector": {"state": "STOPPED"}, "tasks": []}}}`
	var down atomic.Bool
	active := func(w http.ResponseWriter, _ *http.Request) {
		if !down.Load() {
			fmt.Fprint(w, `{"stock": {"status": {"type": "sink", "connector": {"state": "RUNNING"}, "tasks": [{"id": 0, "state": "FAILED"}]}}}`)
		}
	}
	w := NewWatcher([]Options{serve(t, says(standby)), serve(t, active)}, time.Hour, time.Hour)
	defer w.Close()
	ask := func() []logs.Connector {
		w.Ask()
		w.Wait(t.Context(), time.Hour)
		return w.Latest().Sinks
	}
	if sinks := ask(); len(sinks) != 1 || !sinks[0].AllFailed() {
		t.Errorf("got %+v", sinks)
	}
	down.Store(true)
	if sinks := ask(); len(sinks) > 0 {
		t.Errorf("got %+v", sinks)
	}
}
