package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/alert/engine"
	"lagwatch/alert/route"
	"lagwatch/app/statefile"
	"lagwatch/app/web"
	"lagwatch/collector/state"
	"lagwatch/internal/setting"
)

// silenceServer serves the real API with the given admin token, and returns its address.
func silenceServer(t *testing.T, token string) string {
	st, err := statefile.Open(t.TempDir(), zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = st.Close() })
	alerts, err := engine.New(engine.Config{Options: route.DefaultOptions(), Clusters: []string{"prod"}}, st, zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	kept, err := state.New(st)
	if err != nil {
		t.Fatal(err)
	}
	site := web.NewSite(web.Sources{Metrics: http.NotFoundHandler(), Alerts: alerts, Store: kept})
	site.Configure(web.Options{AdminToken: setting.InlineSecret(token)}, nil, time.Second)
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func runSilence(t *testing.T, wantCode int, args ...string) string {
	t.Helper()
	var output strings.Builder
	if code := execute(t.Context(), append([]string{"silence"}, args...), &output, &output); code != wantCode {
		t.Fatalf("%q: exit code %d, want %d: %s", args, code, wantCode, &output)
	}
	return output.String()
}

func TestSilencesAreAddedListedAndExpiredWithTheDaemonsOwnConfiguration(t *testing.T) {
	config := filepath.Join(t.TempDir(), "lagwatch.yaml")
	if err := os.WriteFile(config, []byte("web: {admin_token: sesame, listen_address: '"+silenceServer(t, "sesame")+"'}"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("LAGWATCH_CONFIG", config)
	id, note, _ := strings.Cut(runSilence(t, 0, "add", "--group", "a\x1b[2J b", "--cluster", "prod", "topic=~orders.*", "-d", "2d", "-c", "two\nlines"), "\n")
	if !strings.HasPrefix(note, "Warning: the silence was added, but it matches no alert now.\n") || !strings.HasSuffix(note, "silence expire "+id+"\n") {
		t.Errorf("got %q", note)
	}

	want := `kafka_cluster=prod consumergroup="a\x1b[2J b" topic=~orders.*`
	if table := runSilence(t, 0, "list"); !strings.Contains(table, id) || !strings.Contains(table, want) || !strings.Contains(table, `two\nlines`) {
		t.Errorf("got %s", table)
	}
	var listed []route.Silence
	if err := json.Unmarshal([]byte(runSilence(t, 0, "list", "-o", "json")), &listed); err != nil || listed[0].EndsAt.Sub(listed[0].StartsAt).Round(time.Hour) != 48*time.Hour {
		t.Errorf("got %v, %v", listed, err)
	}
	runSilence(t, 0, "expire", id)
	if got := runSilence(t, 0, "list", "-o", "json") + runSilence(t, exitFailure, "expire", id); !strings.HasPrefix(got, "[]\n") || !strings.Contains(got, "no such silence") {
		t.Errorf("got %s", got)
	}
}

func TestOneArgumentMayHoldSeveralMatchersForAClusterThatTheDaemonLacks(t *testing.T) {
	t.Setenv("LAGWATCH_URL", silenceServer(t, "sesame"))
	t.Setenv("LAGWATCH_ADMIN_TOKEN", "sesame")
	runSilence(t, 0, "add", "consumergroup=billing, topic=orders", `{kafka_cluster="elsewhere", region=~a{1,2}}`)
	want := `kafka_cluster=elsewhere region=~"a{1,2}"`
	if table := runSilence(t, 0, "list"); !strings.Contains(table, "consumergroup=billing topic=orders "+want) {
		t.Errorf("got %s", table)
	}
}

func TestTheSilenceCommandCountsTheAlertsThatMatch(t *testing.T) {
	for matches, want := range map[int]string{1: "The silence matches 1 alert now.", 3: "The silence matches 3 alerts now."} {
		if got := matchesNote("k3x7q2mzpa", matches); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheSilenceCommandSaysWhatIsWrong(t *testing.T) {
	daemon, locked := silenceServer(t, "sesame"), silenceServer(t, "")
	other, gone := httptest.NewServer(http.NotFoundHandler()), httptest.NewServer(nil)
	defer other.Close()
	gone.Close()
	t.Setenv("LAGWATCH_URL", daemon)
	t.Setenv("LAGWATCH_ADMIN_TOKEN", "sesame")
	for want, test := range map[string]struct {
		code int
		args []string
	}{
		"missing or wrong":         {exitFailure, []string{"add", "topic=a", "--admin-token", "guess"}},
		"until web.admin_token":    {exitFailure, []string{"add", "topic=a", "--url", locked}},
		"not as lagwatch's API":    {exitFailure, []string{"list", "--url", other.URL}},
		"no lagwatch answers":      {exitFailure, []string{"list", "--url", strings.Replace(gone.URL, "//", "//me:sesame@", 1)}},
		"say what to silence":      {exitUsage, []string{"add"}},
		"is not a matcher":         {exitUsage, []string{"add", "billing"}},
		"cannot be a label":        {exitUsage, []string{"add", "kafka-cluster=prod"}},
		"to silence everything":    {exitUsage, []string{"add", "topic=~.*"}},
		"such as 90m":              {exitUsage, []string{"add", "topic=a", "--duration", "30"}},
		"--start":                  {exitUsage, []string{"add", "topic=a", "--start", "tonight"}},
		"--admin-token-file: open": {exitUsage, []string{"add", "topic=a", "--admin-token-file", "absent"}},
		"add, list and expire":     {exitUsage, nil},
	} {
		if got := runSilence(t, test.code, test.args...); !strings.Contains(got, want) || strings.Contains(got, "sesame") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
