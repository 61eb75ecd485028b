package daemon

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// teamSite is a daemon whose team pay owns billing. That team's webhook is down, so a message waits for it.
type teamSite struct {
	*process
	configuration string
	ops           *inbox

	webhookIsUp atomic.Bool
	refused     lockedBuffer
	accepted    lockedBuffer
}

func startTeamSite(t *testing.T) *teamSite {
	s := &teamSite{process: &process{t: t, dir: t.TempDir()}, ops: newInbox(t)}
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !strings.Contains(string(body), `"Behind"`) {
			return
		}
		if s.webhookIsUp.Load() {
			fmt.Fprintln(&s.accepted, r.Header.Get("webhook-id"))
			return
		}
		fmt.Fprintln(&s.refused, r.Header.Get("webhook-id"))
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	t.Cleanup(webhook.Close)

	s.writeFile("teams/pay-url", webhook.URL)
	s.writeFile("teams/pay.yaml", "name: pay\ngroups: billing\nreceivers: {name: pay-hook, webhook: {url_file: pay-url}}")
	s.writeFile("teams/shop.yaml", s.team("shop", "shop-hook"))
	s.configuration = watching(behind(t)) + s.ops.receiver + behindRule + "team_files: teams/*.yaml"
	s.process = startIn(t, s.dir, s.configuration)
	s.await("a refused message", func() bool { return s.refused.String() != "" })
	return s
}

// team returns a file whose team owns no live group, and whose receiver is the top-level inbox under another name.
func (s *teamSite) team(name, receiver string) string {
	return fmt.Sprintf("name: %s\ngroups: %[1]s-.*\n%s", name, strings.Replace(s.ops.receiver, "inbox", receiver, 1))
}

func (s *teamSite) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *teamSite) path(name string) string { return filepath.Join(s.dir, name) }

func (s *teamSite) writeFile(name, content string) {
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	s.must(os.WriteFile(s.path(name), []byte(content), 0o600))
}

func (s *teamSite) hasReceiver(name string) bool {
	_, receivers := s.get("/api/v1/receivers")
	return strings.Contains(receivers, `"`+name+`"`)
}

func (s *teamSite) brokenFiles() int {
	_, alerts := s.get("/api/v1/alerts?state=firing")
	return strings.Count(alerts, `"team_file"`)
}

func TestTeamsLoseNothingWhileTheirFolderIsAway(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"missing", "empty"} {
		for _, meanwhile := range []string{"nothing", "a reload", "a restart"} {
			t.Run(folder+" with "+meanwhile, func(t *testing.T) {
				t.Parallel()
				s := startTeamSite(t)
				s.must(os.Rename(s.path("teams"), s.path("away")))
				if folder == "empty" {
					s.must(os.Mkdir(s.path("teams"), 0o700))
				}
				switch meanwhile {
				case "a reload":
					s.reload(s.configuration)
				case "a restart":
					s.stop()
					s.process = startIn(t, s.dir, s.configuration)
				}
				s.await("both files to be broken", func() bool { return s.brokenFiles() == 2 })
				s.afterPolls(3)
				if meanwhile != "a restart" && !s.hasReceiver("pay-hook") {
					t.Error("the team lost its last good version")
				}

				s.must(os.RemoveAll(s.path("teams")))
				s.must(os.Rename(s.path("away"), s.path("teams")))
				s.await("both files to be mended", func() bool { return s.brokenFiles() == 0 })
				s.webhookIsUp.Store(true)
				id, _, _ := strings.Cut(s.refused.String(), "\n")
				s.await("the message that waited", func() bool { return id != "" && strings.Contains(s.accepted.String(), id) })
			})
		}
	}
}

func TestDeletingATeamFileRemovesItsTeam(t *testing.T) {
	t.Parallel()
	s := startTeamSite(t)
	s.must(os.Remove(s.path("teams/shop.yaml")))
	s.await("the first team to go", func() bool { return !s.hasReceiver("shop-hook") })
	if strings.Contains(s.log.String(), "a team file is broken") {
		t.Error("a file that went alone was taken for broken")
	}

	s.vanishedGrace = time.Second
	s.reload(s.configuration)
	s.must(os.Remove(s.path("teams/pay.yaml")))
	s.awaitAlert(s.ops, "firing TeamFileBroken")
	s.await("the last team to go", func() bool { return !s.hasReceiver("pay-hook") && s.brokenFiles() == 0 })

	s.stop()
	s.process = startIn(t, s.dir, s.configuration)
	if s.afterPolls(2); s.brokenFiles() > 0 {
		t.Error("a restart brought a removed team back")
	}
}

func TestATeamFileThatKeepsChangingHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	s := startTeamSite(t)
	s.writeFile("teams/audit.yaml", s.team("audit", "audit-hook"))
	s.must(os.Remove(s.path("teams/pay.yaml")))
	othersHaveLoaded := func() bool { return s.hasReceiver("audit-hook") && !s.hasReceiver("pay-hook") }
	writes := 0
	s.await("the other files", func() bool {
		writes++
		s.writeFile("teams/shop.yaml", fmt.Sprint("name: [half written ", writes))
		return othersHaveLoaded()
	})
	if !s.hasReceiver("shop-hook") {
		t.Error("the changing file's team was lost")
	}

	s.writeFile("teams/shop.yaml", s.team("shop", "shop-chat"))
	s.await("the file that has settled", func() bool { return s.hasReceiver("shop-chat") })
}
