package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lagwatch/alert/route"
	"lagwatch/internal/setting"
)

const silences = "/api/v1/silences"

func silenceJSON() string {
	return fmt.Sprintf(`{"matchers": [{"name": "consumergroup", "value": "warehouse"}], "ends_at": %q, "created_by": "ops", "comment": "<b>moving</b>"}`,
		time.Now().Add(time.Hour).Format(time.RFC3339))
}

func (r rig) setToken(token setting.Secret) {
	r.Configure(Options{AdminToken: token}, []Cluster{{Name: "prod"}}, 15*time.Second)
}

func TestNothingChangesWithoutTheAdminToken(t *testing.T) {
	r, _ := shop(t)
	refused := func(want int, header ...string) {
		t.Helper()
		for method, target := range map[string]string{http.MethodPost: silences, http.MethodDelete: silences + "/1"} {
			if code, body := r.send(method, target, silenceJSON(), header...); code != want || strings.Contains(body, "hunter2") {
				t.Errorf("%s with %q answers %d %s, want %d", method, header, code, body, want)
			}
		}
	}
	refused(http.StatusForbidden)
	refused(http.StatusForbidden, "Authorization", "Bearer ")
	r.setToken(setting.InlineSecret("hunter2"))
	refused(http.StatusUnauthorized)
	refused(http.StatusUnauthorized, "Authorization", "Bearer hunter")
	refused(http.StatusUnauthorized, "Authorization", "Basic hunter2")
	refused(http.StatusUnauthorized, "Cookie", "hunter2")
	r.expect(silences, http.StatusOK, "[]")
}

func TestSilenceIsAddedShownAndEnded(t *testing.T) {
	r, _ := shop(t)
	r.await("/", `class="badge">1<`)
	r.setToken(setting.InlineSecret("hunter2"))
	code, body := r.send(http.MethodPost, silences, silenceJSON(), "Authorization", "bearer hunter2")
	var added route.Silence
	if err := json.Unmarshal([]byte(body), &added); code != http.StatusOK || err != nil || added.ID == "" {
		t.Fatalf("adding answers %d %s", code, body)
	}
	r.expect(silences, http.StatusOK, added.ID)
	r.await("/alerts", ">Silenced<")
	if page := r.expect("/alerts", http.StatusOK, "consumergroup=warehouse", "&lt;b&gt;moving", added.ID); strings.Contains(page, `class="badge"`) {
		t.Error("a silenced alert still counts in the badge")
	}

	for _, want := range []int{http.StatusOK, http.StatusNotFound} {
		if code, body := r.send(http.MethodDelete, silences+"/"+added.ID, "", AdminTokenHeader, "hunter2"); code != want {
			t.Errorf("ending answers %d %s, want %d", code, body, want)
		}
	}
	r.expect(silences, http.StatusOK, "[]")
}

func TestASilenceForAClusterThatTheDaemonLacksIsAcceptedAndListed(t *testing.T) {
	r, _ := shop(t)
	r.setToken(setting.InlineSecret("hunter2"))
	silence := strings.NewReplacer("consumergroup", "kafka_cluster", "warehouse", "elsewhere").Replace(silenceJSON())
	if code, body := r.send(http.MethodPost, silences, silence, AdminTokenHeader, "hunter2"); code != http.StatusOK || !strings.Contains(body, `"matches":0`) {
		t.Fatalf("adding answers %d %s", code, body)
	}
	r.expect("/alerts", http.StatusOK, "kafka_cluster=elsewhere")
	r.expect("/alerts?cluster=prod", http.StatusOK, "kafka_cluster=elsewhere")
}

func TestTokenFileCanBeReplacedWhileRunning(t *testing.T) {
	r, _ := shop(t)
	file := filepath.Join(t.TempDir(), "token")
	r.setToken(setting.FileSecret(setting.Path(file)))
	for _, step := range []struct {
		content string
		want    int
	}{{"\uFEFFfirst\r\n", http.StatusOK}, {"second\n", http.StatusUnauthorized}, {"\n", http.StatusInternalServerError}} {
		must(t, os.WriteFile(file, []byte(step.content), 0o600))
		if code, body := r.send(http.MethodPost, silences, silenceJSON(), AdminTokenHeader, "first"); code != step.want {
			t.Errorf("with %q in the file: %d %s, want %d", step.content, code, body, step.want)
		}
	}
}

func TestBadSilencesAreRefusedWithTheCause(t *testing.T) {
	r, _ := shop(t)
	r.setToken(setting.InlineSecret("hunter2"))
	for _, test := range []struct {
		body  string
		code  int
		cause string
	}{
		{"", http.StatusBadRequest, "empty"},
		{"group=a", http.StatusBadRequest, "not a silence"},
		{`{"endsAt": "2030-01-01T00:00:00Z"}`, http.StatusBadRequest, "endsAt"},
		{`{}`, http.StatusBadRequest, "matcher"},
		{silenceJSON() + silenceJSON(), http.StatusBadRequest, "one at a time"},
		{`{"comment": "` + strings.Repeat("a", maxBodyBytes) + `"}`, http.StatusRequestEntityTooLarge, "64 KiB"},
	} {
		if code, body := r.send(http.MethodPost, silences, test.body, AdminTokenHeader, "hunter2"); code != test.code || !strings.Contains(body, test.cause) {
			t.Errorf("%.40q answers %d %s, want %d and %q", test.body, code, body, test.code, test.cause)
		}
	}
	r.expect(silences, http.StatusOK, "[]")
}

func TestAdminTokenFromAYAMLBlockCanBePresented(t *testing.T) {
	r, _ := shop(t)
	r.setToken(setting.InlineSecret("hunter2\n"))
	if code, body := r.send(http.MethodPost, silences, silenceJSON(), "Authorization", "Bearer hunter2"); code != http.StatusOK {
		t.Errorf("got %d %s", code, body)
	}
}
