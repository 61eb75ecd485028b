package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"lagwatch/alert/route"
	"lagwatch/internal/setting"
)

// theSecret is the content of everything that a team must not get.
const theSecret = "https://example.com/hunter2"

// site is a main file, a folder of teams beside it, and a folder of secrets.
type site struct {
	t   *testing.T
	dir string
}

func newSite(t *testing.T, main string) site {
	s := site{t, t.TempDir()}
	t.Setenv("KAFKA_PASSWORD", theSecret)
	s.write("secrets/admin", theSecret)
	s.configure(main)
	return s
}

// configure writes the main file, in which DIR stands for its folder.
func (s site) configure(main string) {
	if !strings.Contains(main, "clusters:") {
		main = oneCluster + main
	}
	s.write("lagwatch.yaml", strings.ReplaceAll(main, "DIR", s.dir)+"\ndata_dir: state\nteam_files: teams/*.yaml")
}

func (s site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// place makes room for a file, and returns its full path.
func (s site) place(name string) string {
	path := filepath.Join(s.dir, name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.must(os.RemoveAll(path))
	return path
}

func (s site) write(name, content string) {
	s.must(os.WriteFile(s.place(name), []byte(content), 0o600))
}
func (s site) link(name, target string) { s.must(os.Symlink(target, s.place(name))) }

// team writes a team's file, whose one receiver has these keys under slack.
func (s site) team(name, slack string) {
	s.write("teams/"+name+".yaml", fmt.Sprintf("name: %s\ngroups: %[1]s-.*\nreceivers: {name: %[1]s, slack: {%s}}", name, slack))
}

func (s site) loadWith(sources Sources, parts Parts) *Config {
	s.t.Helper()
	sources.File = filepath.Join(s.dir, "lagwatch.yaml")
	c, err := Load(Default(), sources, parts)
	s.must(err)
	return c
}

func (s site) load() *Config { return s.loadWith(Sources{}, All) }

// reread is what the daemon does when team files change.
func (s site) reread(running *Config) *Config {
	s.t.Helper()
	next, err := running.RereadTeamFiles(running.TeamFileStamps())
	s.must(err)
	next.KeepVanishedFiles(running, time.Now())
	s.must(next.KeepTeams(running))
	return next
}

// isDue reports whether the daemon would read the team files again once they have settled.
func isDue(c *Config) bool {
	stamps := c.TeamFileStamps()
	return c.TeamFilesAreDue(stamps, stamps, time.Now())
}

// expectRefused checks that a team has a fault, and nothing of the secret.
func (s site) expectRefused(team route.Team, fault string) {
	s.t.Helper()
	if !strings.Contains(team.Fault, fault) {
		s.t.Errorf("the fault is %q, want %q", team.Fault, fault)
	}
	if shown := fmt.Sprintf("%+v", team); len(team.Receivers) > 0 || strings.Contains(shown, "hunter2") {
		s.t.Errorf("the team is %s", shown)
	}
}

func TestByDefaultATeamFileReadsNoVariableAndOnlyFilesOfItsName(t *testing.T) {
	const (
		owns     = "name: pay\ngroups: pay-.*\n"
		receiver = owns + "receivers:\n- name: hook\n  "
		variable = "team_secrets does not allow the variable KAFKA_PASSWORD"
		file     = "team_secrets does not allow this file"
	)
	for text, fault := range map[string]string{
		receiver + "webhook: {url: 'http://a', headers: {X-A_file: ../secrets/admin}}": file,
		receiver + "webhook: {url: 'http://a', template_file: ../secrets/admin}":       file,
		receiver + "alertmanager: {urls_file: [pay-own, ../secrets/admin]}":            file,
		receiver + "slack: {url_file: pay-link}":                                       file,
		receiver + "slack: {url_file: pay-folder/admin}":                               file,
		receiver + "slack: {url_file: pay-own/../../secrets/admin}":                    file,
		receiver + "slack: {url_file: DIR/teams/down/../pay-own}":                      file,
		receiver + "slack: {url_file: /proc/self/environ}":                             file,
		receiver + "slack: {url_file: pay-own}\n  ca_file: ../secrets/admin":           file,
		receiver + "slack: {url: 'https://a/${KAFKA_PASSWORD}'}":                       variable,
		receiver + "slack: {url_file: '/${KAFKA_PASSWORD}'}":                           variable,
		owns + "annotations: {note: '${KAFKA_PASSWORD}'}":                              variable,
		owns + "max_delay: ${KAFKA_PASSWORD}":                                          variable,
		owns + "topics: ${KAFKA_PASSWORD}":                                             variable,
		"name: ${KAFKA_PASSWORD}\ngroups: a":                                           variable,
		// A team's name is neither a wildcard nor a path.
		"name: '*'\ngroups: a\nreceivers: {name: a, slack: {url_file: shop-url}}":                        file,
		"name: ../secrets/shop\ngroups: a\nreceivers: {name: a, slack: {url_file: ../secrets/shop-url}}": file,
	} {
		s := newSite(t, "")
		s.write("teams/pay-own", "https://example.com/own")
		s.write("teams/shop-url", theSecret)
		s.write("secrets/shop-url", theSecret)
		s.link("teams/pay-link", "../secrets/admin")
		s.link("teams/pay-folder", "../secrets")
		s.write("teams/one/two/any", "")
		s.link("teams/down", "one/two")
		s.link("teams/one/pay-own", "../../secrets/admin")
		s.write("teams/pay.yaml", strings.ReplaceAll(text, "DIR", s.dir))
		for _, sources := range []Sources{{}, {Offline: true}} {
			c := s.loadWith(sources, All)
			s.expectRefused(c.Teams[0], fault)
			if needed, _ := c.NeededTeamSecrets(); strings.Contains(needed.String(), "hunter2") {
				t.Errorf("check would print %s", needed)
			}
			if got := c.Teams.Owners().OfGroup("default", "pay-1").Name; strings.HasPrefix(text, owns) && got != "pay" {
				t.Errorf("%s: pay-1 belongs to %q", text, got)
			}
		}
		if fault == variable {
			s.expectRefused(s.loadWith(Sources{}, Clusters).Teams[0], fault)
		}
	}
}

func TestATeamFileReadsWhatIsAllowed(t *testing.T) {
	const own = "https://example.com/own"
	t.Setenv("PAY_EU_SLACK", own)
	for name, c := range map[string]struct {
		allowed, slack string
		prepare        func(site)
	}{
		"beside it":  {"", "url_file: pay-eu-url", func(s site) { s.write("teams/pay-eu-url", own) }},
		"a folder":   {"files: 'DIR/secrets/{team}/*'", "url_file: ../secrets/pay-eu/url", func(s site) { s.write("secrets/pay-eu/url", own) }},
		"a variable": {"variables: '{team}_*'", "url: '${PAY_EU_SLACK}'", func(site) {}},
		"a folder that is a link": {"files: 'DIR/run/{team}-*'", "url_file: ../run/pay-eu-url", func(s site) {
			s.write("secrets/pay-eu-url", own)
			s.link("run", "secrets")
		}},
		"a Kubernetes volume": {"files: 'DIR/secrets/{team}-*'", "url_file: ../secrets/pay-eu-url", func(s site) {
			s.write("secrets/..2026_11_12_09_30_00.123456789/pay-eu-url", own)
			s.link("secrets/..data", "..2026_11_12_09_30_00.123456789")
			s.link("secrets/pay-eu-url", "..data/pay-eu-url")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "team_secrets: {"+c.allowed+"}")
			c.prepare(s)
			s.team("pay-eu", c.slack)
			loaded := s.load()
			if fault := loaded.Teams[0].Fault; fault != "" {
				t.Fatal(fault)
			}
			if got := reveal(t, loaded.Teams[0].Receivers[0].Slack.URL); got != own {
				t.Errorf("the URL is %q", got)
			}
		})
	}
}

func TestWhatTheMainConfigurationIsOrReadsIsOutOfReachWhateverIsAllowed(t *testing.T) {
	const everything = "\nteam_secrets: {files: ['DIR/*', 'DIR/*/*'], variables: '*'}"
	t.Setenv("LAGWATCH_SLACK_URL", theSecret)
	t.Setenv("AWS_SECRET_ACCESS_KEY", theSecret)
	for name, c := range map[string]struct {
		main, slack string
		sources     Sources
	}{
		"the main file":     {slack: "url_file: ../lagwatch.yaml"},
		"the state file":    {slack: "url_file: ../state/lagwatch.db"},
		"a copy of it":      {slack: "url_file: ../state/lagwatch.db.damaged"},
		"another team file": {slack: "url_file: shop.yaml"},
		"a secret's file":   {main: "web: {admin_token_file: secrets/admin}", slack: "url_file: ../secrets/admin"},
		"a link to it":      {main: "web: {admin_token_file: secrets/admin}", slack: "url_file: pay-link"},
		"a variable":        {main: "web: {admin_token: '${KAFKA_PASSWORD}'}", slack: "url: '${KAFKA_PASSWORD}'"},
		"a flag's variable": {slack: "url: '${LAGWATCH_SLACK_URL}'"},
		"a library's":       {slack: "url: '${AWS_SECRET_ACCESS_KEY}'"},
		"a flag's file": {slack: "url_file: ../secrets/admin",
			sources: Sources{Keys: map[string]Value{"web.admin_token_file": flag("--web.admin-token-file", "secrets/admin")}}},
		"a properties file's": {main: "clusters: {properties_file: client.properties}", slack: "url_file: ../secrets/admin"},
		"a cluster that is left out": {slack: "url_file: ../secrets/admin", sources: Sources{Cluster: "a"},
			main: "clusters: [{name: a, brokers: 'a:9092'}, {name: b, brokers: 'b:9092', sasl: {password_file: secrets/admin}}]"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.main+everything)
			t.Chdir(s.dir)
			s.write("client.properties", "bootstrap.servers=kafka:9092\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\n"+
				"sasl.oauthbearer.token.endpoint.url=file:secrets/admin")
			s.write("state/lagwatch.db.damaged", theSecret)
			s.link("teams/pay-link", "../secrets/admin")
			s.team("shop", "url: "+theSecret)
			s.team("pay", c.slack)
			loaded := s.loadWith(c.sources, All)
			s.expectRefused(loaded.Teams[0], "belongs to the main configuration or is a team file")
			if needed, lacking := loaded.NeededTeamSecrets(); lacking {
				t.Errorf("check would suggest %s", needed)
			}
		})
	}
}

func TestTheKeyOfTheWebServerIsOutOfReach(t *testing.T) {
	s := newSite(t, "")
	s.write("web/config.yml", "tls_server_config: {cert_file: a.crt, key_file: ../secrets/admin}")
	c := Config{}
	c.Web.ConfigFile = setting.Path(filepath.Join(s.dir, "web/config.yml"))
	if got, want := fmt.Sprint(c.credentialFiles()), filepath.Join(s.dir, "secrets/admin"); !strings.Contains(got, want) {
		t.Errorf("%s is not among %s", want, got)
	}
}

func TestATeamCannotReadAnothersSecretThoughItsNameFits(t *testing.T) {
	s := newSite(t, "team_secrets: {variables: 'SLACK_*'}")
	t.Setenv("SLACK_EU", theSecret)
	s.write("teams/pay-eu-url", theSecret)
	s.team("pay-eu", "url_file: pay-eu-url, mention: '${SLACK_MENTION}'")
	t.Setenv("SLACK_MENTION", "<!here>")
	running := s.load()

	s.team("pay", "url_file: pay-eu-url")
	running = s.reread(running)
	expectTeams(t, running, "pay-eu [pay-eu]", "pay [] broken")
	s.expectRefused(running.Teams[1], "pay-eu.yaml too")

	// At start-up nothing says whose it is.
	expectTeams(t, s.load(), "pay-eu [] broken", "pay [] broken")

	// The last good version of a broken file keeps its secrets too.
	s.write("teams/pay-eu.yaml", "name: [")
	expectTeams(t, s.reread(running), "pay-eu [pay-eu] broken", "pay [] broken")

	// So does a file that is unreadable at start-up.
	expectTeams(t, s.load(), " [] broken", "pay [] broken")

	// An error about the value must not come first, since it would quote it.
	s.team("pay-eu", "url: '${SLACK_EU}'")
	s.write("teams/pay.yaml", "name: pay\ngroups: ${SLACK_EU}\nmax_delay: ${SLACK_EU}")
	s.expectRefused(s.load().Teams[1], "the variable SLACK_EU is claimed by")
}

func TestNamingAnothersSecretInVainDoesNotBreakItsOwner(t *testing.T) {
	s := newSite(t, "")
	s.write("teams/shop-url", theSecret)
	s.team("shop", "url_file: shop-url")
	s.team("pay", "url_file: shop-url")
	expectTeams(t, s.load(), "pay [] broken", "shop [shop]")
}

func TestTeamsMayShareCertificateAuthorities(t *testing.T) {
	s := newSite(t, "team_secrets: {files: DIR/ca.pem}\nreceivers: {name: ops, ca_file: ca.pem, slack: {url: 'https://a'}}")
	for _, name := range []string{"pay", "shop"} {
		s.write("teams/"+name+".yaml", fmt.Sprintf("name: %s\ngroups: a\nreceivers: {name: %[1]s, ca_file: ../ca.pem, slack: {url: 'https://a'}}", name))
	}
	expectTeams(t, s.loadWith(Sources{Offline: true}, All), "pay [pay]", "shop [shop]")
}

func TestASecretThatBecomesALinkIsNotRead(t *testing.T) {
	s := newSite(t, "")
	s.write("teams/pay-url", "https://example.com/own")
	s.team("pay", "url_file: pay-url")
	running := s.load()

	s.link("teams/pay-url", "../secrets/admin")
	if !isDue(running) {
		t.Error("the daemon would not look at the team files again")
	}
	next := s.reread(running)
	expectTeams(t, next, "pay [pay] broken")
	for _, c := range []*Config{running, next} {
		if value, err := c.Teams[0].Receivers[0].Slack.URL.Reveal(); err == nil {
			t.Errorf("the team reads %q", value)
		}
	}
	if isDue(next) {
		t.Error("the daemon would read the team files for ever")
	}

	// A link that stays within what is allowed is followed once the files are read again.
	s.write("teams/pay-new", "https://example.com/new")
	s.link("teams/pay-url", "pay-new")
	if got := reveal(t, s.reread(next).Teams[0].Receivers[0].Slack.URL); got != "https://example.com/new" {
		t.Errorf("the URL is %q", got)
	}
}

func TestAReloadThatWithdrawsASecretTakesItFromTheRunningTeam(t *testing.T) {
	s := newSite(t, "team_secrets: {variables: KAFKA_PASSWORD}")
	s.team("pay", "url: '${KAFKA_PASSWORD}'")
	running := s.load()
	expectTeams(t, running, "pay [pay]")
	s.configure("")
	next := s.load()
	s.must(next.KeepTeams(running))
	expectTeams(t, next, "pay [] broken")
}

func TestTheSuggestedLineAllowsAllThatTheTeamsAskFor(t *testing.T) {
	s := newSite(t, "")
	t.Setenv("SHOP_URL", "https://example.com/shop")
	s.write("secrets/it's [1]", "https://example.com/pay")
	s.write("secrets/post", "https://example.com/post")
	s.team("pay", `url_file: "../secrets/it's [1]"`)
	s.team("post", "url_file: "+filepath.Join(s.dir, "secrets/post"))
	s.team("shop", "url: '${SHOP_URL}'")
	needed, lacking := s.loadWith(Sources{Offline: true}, All).NeededTeamSecrets()
	if !lacking || !strings.Contains(needed.String(), "'../secrets/it") {
		t.Fatalf("the line is %s", needed)
	}
	s.configure(needed.String())
	expectTeams(t, s.load(), "pay [pay]", "post [post]", "shop [shop]")
}

// The files that a team names are found by their keys, before anything is decoded.
func TestEveryFileOfATeamIsUnderReceiversAndHasAKeyThatEndsInFile(t *testing.T) {
	var walk func(path string, of reflect.Type)
	walk = func(path string, of reflect.Type) {
		isPath := of == reflect.TypeFor[setting.Path]()
		switch kind := of.Kind(); {
		case isPath, of == reflect.TypeFor[setting.Secret]():
			if !strings.HasPrefix(path, "receivers.") || isPath && !authoritiesKey.MatchString(path) {
				t.Errorf("%s would read a file that team_secrets does not govern", path)
			}
		case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
			walk(path, of.Elem())
		case kind == reflect.Struct:
			for key, field := range fieldsOf(reflect.New(of).Elem()) {
				walk(join(path, key), field.Type())
			}
		}
	}
	walk("", reflect.TypeFor[route.Team]())
}

func TestALinkAmongTheTeamFilesTakesNoSecretFromItsTeam(t *testing.T) {
	s := newSite(t, "")
	s.write("teams/pay-url", theSecret)
	s.team("pay", "url_file: pay-url")
	running := s.load()
	s.link("teams/zzz.yaml", "pay-url")
	next := s.reread(running)
	expectTeams(t, next, "pay [pay]", " [] broken")
	s.expectRefused(next.Teams[1], "expected a block")
}

func TestTheLastGoodVersionFollowsItsFolderToANewCheckout(t *testing.T) {
	s := newSite(t, "")
	s.write("v1/pay-url", "https://example.com/old")
	s.write("v2/pay-url", "https://example.com/new")
	s.write("v2/pay.yaml", "name: [")
	s.link("teams", "v1")
	s.team("pay", "url_file: pay-url")
	running := s.load()

	s.link("teams", "v2")
	next := s.reread(running)
	expectTeams(t, next, "pay [pay] broken")
	if got := reveal(t, next.Teams[0].Receivers[0].Slack.URL); got != "https://example.com/new" {
		t.Errorf("the URL is %q", got)
	}
}

func TestALastGoodVersionCannotFollowALinkToAnothersSecret(t *testing.T) {
	s := newSite(t, "")
	s.write("teams/pay-url", "https://example.com/own")
	s.write("teams/pay-eu-url", theSecret)
	s.team("pay", "url_file: pay-url")
	s.team("pay-eu", "url_file: pay-eu-url")
	running := s.load()

	s.link("teams/pay-url", "pay-eu-url")
	s.write("teams/pay.yaml", "name: [")
	next := s.reread(running)
	expectTeams(t, next, "pay-eu [pay-eu]", "pay [pay] broken")
	if value, err := next.Teams[1].Receivers[0].Slack.URL.Reveal(); err == nil {
		t.Errorf("the team reads %q", value)
	}
}

func TestNoLineIsSuggestedForWhatTwoTeamsName(t *testing.T) {
	s := newSite(t, "")
	s.team("pay", "url_file: ../shared")
	s.team("shop", "url_file: ../shared")
	c := s.loadWith(Sources{Offline: true}, All)
	s.expectRefused(c.Teams[0], "shop.yaml too; give each team a copy of its own")
	if needed, lacking := c.NeededTeamSecrets(); lacking {
		t.Errorf("check would suggest %s", needed)
	}
}
