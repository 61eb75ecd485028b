package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// teamFolder is a configuration whose team files a test rewrites.
type teamFolder struct {
	t   testing.TB
	dir string
}

func newTeamFolder(t testing.TB) teamFolder {
	f := teamFolder{t, t.TempDir()}
	f.write("lagwatch.yml", oneCluster+"data_dir: state\nteam_files: '*.yaml'\nteam_secrets: {variables: LAGWATCH_UNSET}\nreceivers: {name: ops, slack: {url: 'https://example.com'}}")
	return f
}

func (f teamFolder) write(name, content string) { writeFile(f.t, f.dir, name, content) }

func (f teamFolder) load(parts Parts) *Config {
	f.t.Helper()
	c, err := Load(Default(), Sources{File: filepath.Join(f.dir, "lagwatch.yml")}, parts)
	if err != nil {
		f.t.Fatal(err)
	}
	return c
}

func (f teamFolder) reload(running *Config) *Config {
	f.t.Helper()
	next := f.load(All)
	if err := next.KeepTeams(running); err != nil {
		f.t.Fatal(err)
	}
	return next
}

func teamText(name, receiver string) string {
	return fmt.Sprintf("name: %s\ngroups: %[1]s-.*\nreceivers: {name: %s, slack: {url: 'https://example.com'}}\n", name, receiver)
}

// expectTeams takes lines such as "pay [chat] broken".
func expectTeams(t *testing.T, c *Config, want ...string) {
	t.Helper()
	var got []string
	for _, team := range c.Teams {
		line := fmt.Sprint(team.Name, " ", team.Receivers.Names())
		if team.Fault != "" {
			line += " broken"
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the teams are %q, want %q", got, want)
	}
}

func TestAFaultInATeamFileNamesItsFileKeyAndFixAndHarmsNoOther(t *testing.T) {
	const owns = "name: pay\ngroups: pay-.*\n"
	for _, c := range []struct{ text, fault, owner string }{
		{owns + "receiver: []", "receiver: unknown key; did you mean receivers?", "pay"},
		{owns + "max_delay: 2", `max_delay: "2" has no unit; write 2s`, "pay"},
		{owns + "receivers: {name: a, slack: {url_file: pay-absent}}", "receivers[0].slack.url_file: ", "pay"},
		{owns + "receivers: {name: a, slack: {url: '${LAGWATCH_UNSET}'}}", "receivers[0].slack.url: the environment variable", "pay"},
		{owns + "receivers: {name: a, slack: {url: 'https://a', mention: '@oncall'}}", `receivers[0].slack.mention: "@oncall" would call nobody; write`, "pay"},
		{teamText("pay", "ops"), `receivers[0].name: "ops" is taken by a top-level receiver; start`, "pay"},
		{owns + "notify: shop-chat", `notify: there is no receiver "shop-chat"`, "pay"},
		{owns + "rules: {name: A, when: lag > 1, notify: shop-chat}", "rules[0].notify: there is no receiver", "pay"},
		{owns + "rules: {name: ClusterUnreadable, enabled: false}", "rules[0].name: ClusterUnreadable is about no team's groups", "pay"},
		{owns + "rules: {name: A, per: topic, when: idle > 1m}", "rules[0].per: the team owns no topic", "pay"},
		{owns + "labels: {team: shop}", "labels.team: lagwatch sets", "pay"},
		{owns + "rules: {name: DataLost, labels: {team: shop}}", "rules[0].labels.team: a team file cannot give its alerts to another team", "pay"},
		{owns + "annotations: {summary: x}", "annotations.summary: lagwatch writes", "pay"},
		{owns + "mute: {weekdays: sat}", "mute[0].weekdays[0]: ", "pay"},
		{owns + "clusters: '('", "clusters[0]: ", ""},
		{"name: pay\n\tgroups: x", "not valid YAML: line 2: ", ""},
		{"name: pay", "groups: missing; write", ""},
		{"teams: [{name: pay}]", "teams: unknown key", ""},
		{"- name: pay\n  groups: x", "expected a block", ""},
		{"", "it is empty", ""},
	} {
		f := newTeamFolder(t)
		f.write("pay.yaml", c.text)
		f.write("shop.yaml", teamText("shop", "shop-chat"))
		f.write(".#pay.yaml", "an editor's lock")
		loaded := f.load(All)
		expectTeams(t, loaded, c.owner+" [] broken", "shop [shop-chat]")
		if got := loaded.Teams[0].Fault; !strings.Contains(got, "pay.yaml: "+c.fault) {
			t.Errorf("got %q, want %q", got, c.fault)
		}
		if got := loaded.Teams.Owners().OfGroup("default", "pay-1").Name; got != c.owner {
			t.Errorf("%s: pay-1 belongs to %q", c.fault, got)
		}
	}
}

func TestABrokenTeamFileKeepsItsLastGoodVersionThroughReloads(t *testing.T) {
	f := newTeamFolder(t)
	f.write("pay.yaml", teamText("pay", "chat"))
	running := f.load(All)
	for _, broken := range []string{"name: [", teamText("pay", "ops")} {
		f.write("pay.yaml", broken)
		running = f.reload(running)
		expectTeams(t, running, "pay [chat] broken")
	}
	f.write("pay.yaml", teamText("pay", "new"))
	expectTeams(t, f.reload(running), "pay [new]")
}

func TestATeamWhoseSecretHasGoneKeepsItsReceiversAtAReload(t *testing.T) {
	f := newTeamFolder(t)
	f.write("pay.yaml", "name: pay\ngroups: pay-.*\nreceivers: {name: chat, slack: {url_file: pay-url}}")
	f.write("pay-url", "https://example.com")
	running := f.load(All)
	f.write("pay-url", "")
	expectTeams(t, f.reload(running), "pay [chat] broken")
}

func TestANewFileCannotTakeTheNamesOfARunningTeam(t *testing.T) {
	f := newTeamFolder(t)
	f.write("pay.yaml", teamText("pay", "chat"))
	running := f.load(All)
	f.write("a.yaml", teamText("pay", "other"))
	f.write("b.yaml", teamText("b", "chat"))
	expectTeams(t, f.reload(running), " [] broken", "b [] broken", "pay [chat]")
}

func TestAFaultInATeamOfTheMainFileIsAnError(t *testing.T) {
	_, err := loadText(t, oneCluster+"teams: [{name: a, groups: a}, {name: a, groups: b}]", Sources{})
	if err == nil || !strings.HasPrefix(err.Error(), `teams[1].name: "a" is taken`) {
		t.Error(err)
	}
}

func TestCommandsLearnOwnersWithoutTheTeamsSecrets(t *testing.T) {
	f := newTeamFolder(t)
	f.write("pay.yaml", "name: pay\ngroups: pay-.*\nnotify: ops\nreceivers: {name: a, slack: {url_file: absent}}")
	expectTeams(t, f.load(Clusters), "pay []")
}

func BenchmarkLoad(b *testing.B) {
	teams, overrides := newTeamFolder(b), newTeamFolder(b)
	lines := []string{oneCluster, "data_dir: state", "alerting:", "  rules:"}
	for i := range 500 {
		name := fmt.Sprint("team", i)
		teams.write(name+".yaml", teamText(name, name)+"rules: {name: ConsumerStalled, severity: critical}")
		lines = append(lines, "    - {name: ConsumerStalled, severity: critical, groups: "+name+"-.*}")
	}
	overrides.write("lagwatch.yml", strings.Join(lines, "\n"))
	for name, f := range map[string]teamFolder{"500_team_files": teams, "500_overrides": overrides} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f.load(All)
			}
		})
	}
}

func TestFilesThatShareANameAreBothRefusedAtStartUp(t *testing.T) {
	f := newTeamFolder(t)
	f.write("bill.yaml", teamText("bill", "chat"))
	f.write("pay.yaml", teamText("pay", "chat"))
	f.write("shop.yaml", teamText("shop", "shop-chat"))
	running := f.load(All)
	expectTeams(t, running, "bill [] broken", "pay [] broken", "shop [shop-chat]")
	if got := running.Teams[1].Fault; !strings.Contains(got, `receivers: "chat" is also in `) || !strings.Contains(got, "bill.yaml") {
		t.Errorf("the fault is %q", got)
	}
	expectTeams(t, f.reload(running), "bill [] broken", "pay [] broken", "shop [shop-chat]")
	f.write("bill.yaml", teamText("pay", "bill-chat"))
	expectTeams(t, f.load(All), "pay [] broken", " [] broken", "shop [shop-chat]")
	f.write("bill.yaml", teamText("bill", "bill-chat"))
	expectTeams(t, f.reload(running), "bill [bill-chat]", "pay [chat]", "shop [shop-chat]")
}
