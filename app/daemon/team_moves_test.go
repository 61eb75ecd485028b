package daemon

import (
	"os"
	"strings"
	"testing"
)

func TestATeamThatMovesToAnotherFolderKeepsItsAlerts(t *testing.T) {
	for name, isStopped := range map[string]bool{"while it runs": false, "while it is stopped": true} {
		t.Run(name, func(t *testing.T) {
			s, pay := &teamSite{process: &process{t: t, dir: t.TempDir()}, ops: newInbox(t)}, newInbox(t)
			s.writeFile("teams/pay/team.yaml", "name: pay\ngroups: billing\n"+strings.Replace(pay.receiver, "inbox", "pay-hook", 1))
			s.configuration = watching(behind(t)) + s.ops.receiver + behindRule + "team_files: teams/*/team.yaml"
			s.process = startIn(t, s.dir, s.configuration)
			s.awaitAlert(pay, "firing Behind")
			s.afterPolls(2)

			if isStopped {
				s.stop()
			}
			s.must(os.Rename(s.path("teams/pay"), s.path("teams/payments")))
			if isStopped {
				s.process = startIn(t, s.dir, s.configuration)
			}
			s.afterPolls(10)
			if n := strings.Count(pay.lines.String(), " Behind"); n != 1 {
				t.Errorf("the team got %d messages about one alert that never ended", n)
			}
			if n := s.brokenFiles(); n > 0 {
				t.Errorf("%d files are called broken", n)
			}
		})
	}
}
