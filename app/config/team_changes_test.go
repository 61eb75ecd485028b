package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// after is a reload at a time from now.
func (s site) after(d time.Duration, running *Config) *Config {
	s.t.Helper()
	next := s.load()
	next.KeepVanishedFiles(running, time.Now().Add(d))
	s.must(next.KeepTeams(running))
	return next
}

func (s site) remove(name string) { s.must(os.RemoveAll(filepath.Join(s.dir, name))) }

func (s site) listTeams(patterns string) {
	s.write("lagwatch.yaml", oneCluster+"data_dir: state\nteam_files: "+patterns)
}

func twoTeams(t *testing.T) (site, *Config) {
	s := newSite(t, "")
	s.team("pay", "url: 'https://a'")
	s.team("shop", "url: 'https://a'")
	return s, s.load()
}

func TestTheGraceStartsOnlyWhenTheFolderIsBack(t *testing.T) {
	s, running := twoTeams(t)
	s.remove("teams")
	running = s.after(time.Hour, s.after(0, running))
	expectTeams(t, running, "pay [pay] broken", "shop [shop] broken")
	if fault := running.Teams[0].Fault; !strings.Contains(fault, "its folder cannot be read") || isDue(running) {
		t.Errorf("the fault is %q, and the files are due: %v", fault, isDue(running))
	}

	s.team("shop", "url: 'https://a'")
	running = s.after(2*time.Hour, running)
	running = s.after(2*time.Hour+4*time.Minute, running)
	expectTeams(t, running, "pay [pay] broken", "shop [shop]")
	expectTeams(t, s.after(2*time.Hour+6*time.Minute, running), "shop [shop]")
}

func TestATeamGoesAtOnceWithItsEntryOrBesideAnotherFile(t *testing.T) {
	s, running := twoTeams(t)
	s.remove("teams/pay.yaml")
	expectTeams(t, s.after(0, running), "shop [shop]")
	s.remove("teams")
	s.listTeams("other/*.yaml")
	expectTeams(t, s.after(0, running))
}

func TestATeamWithAFolderOfItsOwnKeepsItsPlaceUntilItGoes(t *testing.T) {
	s := newSite(t, "")
	s.listTeams("[z/*.yaml, 'teams/*/team.yaml']")
	s.write("z/first.yaml", teamText("first", "first"))
	for _, name := range []string{"pay", "pay-eu", "shop"} {
		s.write("teams/"+name+"/team.yaml", teamText(name, name))
	}
	running := s.load()
	s.remove("teams/pay")
	running = s.after(0, running)
	expectTeams(t, running, "first [first]", "pay [pay] broken", "pay-eu [pay-eu]", "shop [shop]")
	expectTeams(t, s.after(6*time.Minute, running), "first [first]", "pay-eu [pay-eu]", "shop [shop]")
}

func TestATeamOutlivesTheLinkToItsCheckout(t *testing.T) {
	s := newSite(t, "")
	checkOut := func(revision string) {
		s.write(revision+"/pay-url", "https://example.com/"+revision)
		s.write(revision+"/pay.yaml", "name: pay\ngroups: pay-.*\nreceivers: {name: pay, slack: {url_file: pay-url}}")
		s.link("teams", revision)
	}
	checkOut("one")
	running := s.load()
	s.remove("teams")
	running = s.reread(running)
	expectTeams(t, running, "pay [pay] broken")

	s.configure("team_secrets: {files: []}")
	expectTeams(t, s.after(0, running), "pay [] broken")

	checkOut("two")
	if got := reveal(t, s.reread(running).Teams[0].Receivers[0].Slack.URL); got != "https://example.com/two" {
		t.Errorf("the URL is %q", got)
	}
}

func TestAVanishedTeamKeepsItsGroupsThroughRestarts(t *testing.T) {
	s := newSite(t, "")
	s.write("teams/pay.yaml", "name: pay\ngroups: [pay-.*, billing]\nreceivers: {name: pay, slack: {url: 'https://a/hunter2'}}")
	running := s.load()
	s.remove("teams")
	for range 2 {
		stored, err := json.Marshal(running.TeamFileRecords())
		s.must(err)
		if strings.Contains(string(stored), "hunter2") {
			t.Errorf("a secret is stored: %s", stored)
		}
		var records []TeamFileRecord
		s.must(json.Unmarshal(stored, &records))
		running = s.load()
		s.must(running.RecallTeamFiles(records, time.Now()))
		expectTeams(t, running, "pay [] broken")
		if owner := running.Owners().OfGroup("default", "billing").Name; owner != "pay" {
			t.Errorf("billing belongs to %q", owner)
		}
	}
}

func TestACheckInTheMiddleOfEmptyingAFolderRemovesNoTeam(t *testing.T) {
	s, running := twoTeams(t)
	s.remove("teams/pay.yaml")
	earlier := running.TeamFileStamps()
	s.remove("teams/shop.yaml")
	next, err := running.RereadTeamFiles(earlier)
	s.must(err)
	next.KeepVanishedFiles(running, time.Now())
	s.must(next.KeepTeams(running))
	expectTeams(t, next, "pay [pay] broken", "shop [shop]")
}

func TestAFileThatHasNotSettledStaysAsItWasLoaded(t *testing.T) {
	s, running := twoTeams(t)
	s.write("teams/shop.yaml", teamText("shop", "chat"))
	earlier := running.TeamFileStamps()
	s.write("teams/pay.yaml", "name: [")
	s.write("teams/new.yaml", "name: [")
	next, err := running.RereadTeamFiles(earlier)
	s.must(err)
	s.must(next.KeepTeams(running))
	expectTeams(t, next, "pay [pay]", "shop [chat]")
	if !isDue(next) {
		t.Error("the files would not be read once they have settled")
	}
}

func TestARenamedFileThatIsStillEditedKeepsItsTeam(t *testing.T) {
	s, running := twoTeams(t)
	s.remove("teams/pay.yaml")
	s.write("teams/payments.yaml", teamText("pay", "pay"))
	earlier := running.TeamFileStamps()
	s.write("teams/payments.yaml", teamText("pay", "pay")+"# edited\n")
	next, err := running.RereadTeamFiles(earlier)
	s.must(err)
	next.KeepVanishedFiles(running, time.Now())
	s.must(next.KeepTeams(running))
	expectTeams(t, next, "pay [pay]", "shop [shop]")
}

func TestATeamFileThatArrivesBeforeItsSecretWorksOnceThatComes(t *testing.T) {
	s := newSite(t, "")
	s.team("pay", "url_file: pay-url")
	running := s.load()
	if expectTeams(t, running, "pay [] broken"); isDue(running) {
		t.Error("the file is due, though nothing has changed")
	}
	for _, secret := range []string{"", "https://a"} {
		s.write("teams/pay-url", secret)
		if !isDue(running) {
			t.Fatalf("the file is not due after its secret became %q", secret)
		}
		running = s.reread(running)
	}
	if expectTeams(t, running, "pay [pay]"); isDue(running) {
		t.Error("the file is still due")
	}
}
