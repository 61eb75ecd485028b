package alert

import (
	"strings"
	"testing"
	"time"
)

func TestAWithdrawalDuringTheHoldIsDatedWhenItHappened(t *testing.T) {
	s := newScene(t, behind(0, 5*time.Minute)...)
	s.behind(time.Minute)
	s.caughtUp(3 * time.Minute)
	removedAt := s.Now
	s.rules = s.rules[1:]
	s.reload()
	s.pass(2 * time.Minute)
	for _, entry := range s.fired()[0].Timeline {
		if strings.Contains(entry.Text, "was removed") && entry.At.Before(removedAt) {
			t.Errorf("the removal is dated %v before it happened", removedAt.Sub(entry.At))
		}
	}
}

func TestAnEndThatWasNotWatchedSaysSo(t *testing.T) {
	for name, script := range map[string]func(*scene){
		"the group is deleted": func(s *scene) { s.behind(time.Minute); delete(s.Groups, "billing") },
		"a team file is mended": func(s *scene) {
			s.teams = []Team{{File: "pay.yaml", Fault: "not YAML"}}
			s.reload()
			s.pass(time.Minute)
			s.teams = nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, behind(0, 0)...)
			script(s)
			s.kill(8 * time.Hour)
			s.pass(2 * time.Minute)
			if i := s.fired()[0]; i.Ended == nil || i.ClearedAfter.IsZero() {
				t.Errorf("it lasted %v, with no gap: %v", i.Duration(s.Now), i.Timeline)
			}
		})
	}
}
