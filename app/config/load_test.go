package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/collector"
	"lagwatch/collector/logs"
	"lagwatch/exporter"
	"lagwatch/internal/setting"
)

const oneCluster = "clusters: [{brokers: localhost:9092}]\n"

func writeFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func loadText(t testing.TB, text string, sources Sources) (*Config, error) {
	t.Helper()
	sources.File = writeFile(t, t.TempDir(), "lagwatch.yaml", text)
	defaults := Default()
	defaults.DataDir = "state"
	return Load(defaults, sources, All)
}

func mustLoad(t *testing.T, text string, sources Sources) *Config {
	t.Helper()
	loaded, err := loadText(t, text, sources)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func reveal(t *testing.T, secret setting.Secret) string {
	t.Helper()
	value, err := secret.Reveal()
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func flag(name, text string) Value { return Value{Text: text, Origin: name} }

func TestBootstrapServerAloneGivesTheDefaults(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	c, err := Load(Default(), Sources{Brokers: flag("--bootstrap-server", "a:1,b:2")}, All)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintln(c.ClusterNames(), c.Clusters[0].Brokers, c.Collector.PollInterval, c.Collector.RequestTimeout,
		c.Collector.StallWindow, c.Collector.TrendWindow, c.Collector.ProbesPerSecond == collector.DefaultOptions().ProbesPerSecond, c.Web.ListenAddress, c.Alerting.GroupWait)
	if want := "[default] [a:1,b:2] 15s 5s 10m0s 10m0s true 127.0.0.1:9308 10s\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if want := filepath.Join(os.Getenv("XDG_STATE_HOME"), "lagwatch"); string(c.DataDir) != want {
		t.Errorf("data_dir is %s, want %s", c.DataDir, want)
	}
}

const clean = `poll_interval: 30s
probes_per_second: 50
shard: 1/3
log: {level: warn, format: json}
metrics:
  granularity: topic
clusters:
  - name: prod
    brokers: [a:1, b:2]
    offsets_retention: 2d
    groups:
      exclude: [tmp-.*]
    sasl:
      mechanism: PLAIN
      username: "007"
      password: hunter2
alerting:
  rules:
    - name: Behind
      when: [lag > 5]
      severity: critical
      enabled: false
`

func TestFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	dir := t.TempDir() // one for all, since a configuration remembers its file
	load := func(text string) (*Config, error) {
		defaults := Default()
		defaults.DataDir = "state"
		return Load(defaults, Sources{File: writeFile(t, dir, "lagwatch.yaml", text)}, All)
	}
	want, err := load(clean)
	if err != nil {
		t.Fatal(err)
	}
	if c := want.Clusters[0]; c.OffsetsRetention != 48*time.Hour || c.Groups.Allows("tmp-1") || c.SASL.Username != "007" ||
		want.Metrics.Granularity != exporter.ByTopic || want.Collector.Shard != (logs.Shard{Index: 1, Count: 3}) || *want.Alerting.Rules[0].Enabled {
		t.Fatalf("the clean file was read as %+v", want)
	}
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16 := "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	for name, text := range map[string]string{
		"CRLF":                 replace("\n", "\r\n"),
		"byte-order mark":      "\uFEFF" + clean,
		"UTF-16":               utf16,
		"trailing spaces":      replace("\n", "  \n"),
		"no last newline":      strings.TrimSpace(clean),
		"comments":             replace("\n", " # note\n"),
		"document markers":     "---\n" + clean + "---\n",
		"spaces after commas":  replace(", ", " ,   "),
		"letter case in enums": replace("warn", "WARNING", "json", "JSON", ": topic", ": Topic", "critical", "Critical", "false", "False"),
		"quoted values":        replace("50", `"50"`, "30s", `'30s '`, "false", `"no"`),
		"unquoted digits":      replace(`"007"`, "007"),
		"one value for a list": replace("[tmp-.*]", "tmp-.*", "[lag > 5]", "lag > 5"),
		"empty sections":       clean + "web:\nreceivers:\nstall_window:\n",
		"merged blocks":        replace("mechanism: PLAIN", "<<: {mechanism: PLAIN, username: other}"),
	} {
		if got, err := load(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func withPassword(written string) string { return strings.Replace(clean, "hunter2", written, 1) }

func TestPasswordIsReadAsWritten(t *testing.T) {
	t.Setenv("PART", "a$b#${PART}\n")
	for written, want := range map[string]string{
		`pa$$word$HOME$`: `pa$$word$HOME$`, `a#b`: `a#b`, `a=b==`: `a=b==`, `a\nb\`: `a\nb\`, `'#a: b '`: `#a: b `,
		`"a\\b"`: `a\b`, `0123`: `0123`, `1e3`: `1e3`, `0x1F`: `0x1F`, `TRUE`: `TRUE`, `2024-01-01`: `2024-01-01`, `1_000.50`: `1_000.50`,
		`x${PART}y`: `xa$b#${PART}y`, `$${PART}`: `${PART}`, `a${1}${`: `a${1}${`, `$${A:-b}`: `${A:-b}`, `abc # the password`: `abc`,
	} {
		if got := reveal(t, mustLoad(t, withPassword(written), Sources{}).Clusters[0].SASL.Password); got != want {
			t.Errorf("password: %s was read as %q, want %q", written, got, want)
		}
	}
}

func TestPasswordThatYAMLWouldChangeIsRefusedUnseen(t *testing.T) {
	for _, written := range []string{
		`#SECRET`, `x #SECRET`, `*SECRET`, `&SECRET`, `!SECRET`, `!SECRET x`, `{SECRET}`, `[SECRET]`, `@SECRET`, `%SECRET`,
		`x: SECRET`, `"x\nSECRET"`, `"x\qSECRET"`, `"x\uSECRET"`, `'x'SECRET`, `>SECRET`,
	} {
		if _, err := loadText(t, withPassword(written), Sources{}); err == nil || !strings.Contains(err.Error(), "quote") || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("password: %s gave %v", written, err)
		}
	}
}

func TestMisplacedSecretIsNotShown(t *testing.T) {
	for _, text := range []string{
		"clusters: [{brokers: a:1, sasl: {password: x,SECRET}}]",
		"clusters: [{brokers: a:1, sasl: {password:SECRET}}]",
		"clusters: [{brokers: a:1, sasl: {password=SECRET}}]",
		"clusters: [{brokers: a:1, sasl: {pasword: SECRET}}]",
		"clusters: [{brokers: a:1, sasl: SECRET}]",
		"clusters: [{brokers: a:1, sasl: {password_file: SECRET}}]",
		oneCluster + "receivers: [{name: a, slack: https://example.com/SECRET}]",
		oneCluster + "receivers: [{name: a, slack: {url_file: https://example.com/SECRET}}]",
		oneCluster + "receivers: [{name: a, webhook: {url: http://localhost, headers: {Authorization:SECRET}}}]",
		oneCluster + "receivers: [https://example.com/SECRET]",
		"sasl.jaas.config=PlainLoginModule required password=SECRET;",
	} {
		if _, err := loadText(t, text, Sources{}); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestFaultNamesItsKeyAndTheFix(t *testing.T) {
	t.Setenv("EMPTY", "")
	aliases := []string{"a0: &a0 [x, x, x, x, x, x, x, x]"}
	for i := range 12 {
		aliases = append(aliases, fmt.Sprintf("a%d: &a%[1]d [%s]", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8)))
	}
	for text, want := range map[string]string{
		"":                                     "no cluster to watch; pass --bootstrap-server",
		"poll_interval: 15":                    `poll_interval: "15" has no unit; write 15s for seconds`,
		"poll_interval: soon":                  "such as 90s or 1h30m",
		"poll_interval: [1s]":                  "poll_interval: expected one value",
		"pollInterval: 1s":                     "pollInterval: unknown key; did you mean poll_interval?",
		"web: {listen-address: ':1'}":          "web.listen-address: unknown key; did you mean listen_address?",
		"log: {colour: red}":                   "log.colour: unknown key; the keys here are format, level",
		"log: debug":                           "log: expected a block",
		"log: {level: 7}":                      `log.level: "7" is not a log level`,
		"probes_per_second: 1,000":             "not a whole number",
		"metrics: {granularity: group}":        "metrics.granularity: \"group\" is not a granularity; write partition, topic or summary",
		"shard: 3/3":                           "shard: \"3/3\" is not a shard",
		"clusters: [{groups: {include: '*'}}]": "clusters[0].groups.include[0]: ",
		"clusters:\n- groups:\n    exclude: a{1,2}, b":           "write [a{1,2}, b] for several",
		"clusters: [{brokers: a:1}, {brokers: b:1}]":             "clusters[0].name: missing",
		"clusters: [&c {name: a, brokers: a:1}, *c]":             `clusters[1].name: "a" is used twice`,
		"clusters: [{groups: {include: '${EMPTY}'}}]":            "clusters[0].groups.include[0]: the pattern is empty",
		"clusters: [{topics: {include: orders-*}}]":              "write orders-.*",
		"alerting: {rules: [{name: A, groups: pay_*}]}":          "write pay_.*",
		"web: {admin_token: '${LAGWATCH_UNSET:-x}'}":             "web.admin_token: only ${NAME} is replaced",
		"web: {admin_token: '${env:TOKEN}'}":                     "web.admin_token: only ${NAME} is replaced",
		oneCluster + "web: {external_url: 'http://localhost/?'}": "web.external_url: ",
		oneCluster + "web: {external_url: 'http://localhost/#'}": "web.external_url: ",
		oneCluster + "metrics: {otlp: {endpoint: nowhere}}":      "metrics.otlp.endpoint: ",
		"clusters:\n-\n": "clusters[0]: the item is empty",
		"web: {admin_token: a, admin_token_file: b}":                  "web.admin_token_file: admin_token is given too",
		"web: {admin_token_file: missing}":                            "web.admin_token_file: no such file",
		"web: {admin_token: '${LAGWATCH_UNSET}'}":                     "web.admin_token: the environment variable LAGWATCH_UNSET is not set",
		"web: {admin_token: '${EMPTY}'}":                              "web.admin_token: ${EMPTY} is empty in the environment",
		oneCluster + "web: {listen_address: 9308}":                    "web.listen_address: \"9308\" is not a host and port",
		`data_dir: "C:\temp"`:                                         "data_dir: in double quotes a backslash starts an escape",
		"log: {}\nlog: {}":                                            "line 2: log is given twice",
		"log: {}\n---\nweb: {}":                                       "a second document begins",
		"log:\n\tlevel: info":                                         "not valid YAML: line 2: found character that cannot start any token",
		"shard:\u00a00/1\nlog: {}":                                    "not valid YAML: line 2",
		"bootstrap.servers=a:1":                                       `expected a block of "key: value" lines`,
		"data_dir: caf\xe9\n":                                         "UTF-8",
		"a: &a [*a]":                                                  "nest too deeply",
		strings.Join(aliases, "\n"):                                   "more than the limit of 524,288 values",
		oneCluster + strings.Repeat("# padding\n", maxFileBytes/10+1): "larger than the limit of 1 MiB",
	} {
		_, err := loadText(t, text, Sources{})
		if !errors.As(err, new(*Error)) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.60q gave %v, want one line with %q", text, err, want)
		}
	}
}

func TestPathsInTheFileStartAtItsFolder(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "url", "\uFEFFhttp://localhost/${KEPT}\r\n")
	writeFile(t, dir, "token", "Bearer abc\n")
	sources := Sources{File: writeFile(t, dir, "lagwatch.yaml", oneCluster+`data_dir: state
receivers:
  - {name: a, webhook: {url_file: url, headers: {Authorization_file: token, X.Team: ops}}}
  - {name: b, alertmanager: {urls_file: url}}`)}
	c, err := Load(Default(), sources, All)
	if err != nil {
		t.Fatal(err)
	}
	hook := c.Receivers[0].Webhook
	got := []string{string(c.DataDir), reveal(t, hook.URL), reveal(t, hook.Headers["Authorization"]), reveal(t, hook.Headers["X.Team"]), reveal(t, c.Receivers[1].Alertmanager.URLs[0])}
	if want := []string{filepath.Join(dir, "state"), "http://localhost/${KEPT}", "Bearer abc", "ops", "http://localhost/${KEPT}"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	sources.Keys = map[string]Value{"data_dir": flag("--data-dir", "here")}
	if c, err = Load(Default(), sources, All); err != nil || c.DataDir != "here" {
		t.Errorf("a flag's path must start at the working folder: got %+v, %v", c, err)
	}
}

func TestBareTLSBlockTurnsTLSOn(t *testing.T) {
	for _, block := range []string{"tls:", "tls: {}"} {
		if c := mustLoad(t, "clusters:\n- brokers: a:1\n  "+block, Sources{}); c.Clusters[0].TLS == nil {
			t.Errorf("%s left TLS off", block)
		}
	}
}

func TestFlagsBeatTheFile(t *testing.T) {
	properties := writeFile(t, t.TempDir(), "client.properties", "security.protocol=PLAINTEXT\n")
	c := mustLoad(t, clean+"receivers: [{name: slack, min_severity: critical, slack: {url_file: missing}}]", Sources{
		Keys:           map[string]Value{"poll_interval": flag("--poll-interval", "1m"), "log.level": flag("LAGWATCH_LOG_LEVEL", "error")},
		Brokers:        flag("--bootstrap-server", "c:3"),
		PropertiesFile: flag("--command-config", properties),
		SlackURL:       flag("--slack-url", "https://example.com/${KEPT}"),
		WebhookURL:     flag("--webhook-url", "https://example.com/hook"),
	})
	cluster, slack, hook := c.Clusters[0], c.Receivers[0], c.Receivers[1]
	got := fmt.Sprintln(c.Collector.PollInterval, c.Log.Level, c.Log.Format, cluster.Name, cluster.Brokers, cluster.SASL == nil,
		slack.MinSeverity, reveal(t, slack.Slack.URL), hook.Name, reveal(t, hook.Webhook.URL))
	if want := "1m0s 3 json prod [c:3] true critical https://example.com/${KEPT} webhook https://example.com/hook\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestConnectionFlagsNeedOneCluster(t *testing.T) {
	const two = "clusters: [{name: a, brokers: a:1}, {name: b, brokers: b:1}]"
	brokers := flag("--bootstrap-server", "c:3")
	if c := mustLoad(t, two, Sources{Cluster: "b", Brokers: brokers}); len(c.Clusters) != 1 || c.Clusters[0].Name != "b" || c.Clusters[0].Brokers[0] != "c:3" {
		t.Errorf("got %+v", c.Clusters)
	}
	for want, sources := range map[string]Sources{
		"say with --cluster which of a, b": {Brokers: brokers},
		`no cluster "c"; it has a, b`:      {Cluster: "c"},
	} {
		if _, err := loadText(t, two, sources); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnErrorNamesWhatGaveTheValue(t *testing.T) {
	const file = "clusters: [{name: a, brokers: a:1}, {name: b, brokers: b:1, topic: x}]"
	for want, sources := range map[string]Sources{
		"clusters[b].topic: unknown key": {Cluster: "b"},
		"--bootstrap-server: ":           {Cluster: "a", Brokers: flag("--bootstrap-server", "a:port")},
		"--command-config: ":             {Cluster: "a", PropertiesFile: flag("--command-config", "missing.properties")},
		"LAGWATCH_SLACK_URL: ":           {Cluster: "a", SlackURL: flag("LAGWATCH_SLACK_URL", "hooks")},
	} {
		if _, err := loadText(t, file, sources); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyClusterNeedsNoName(t *testing.T) {
	if c := mustLoad(t, oneCluster, Sources{Cluster: "default"}); c.Clusters[0].Name != "default" {
		t.Errorf("got %+v", c.Clusters)
	}
}

func TestPartsLeftOutNeedNoSecrets(t *testing.T) {
	file := writeFile(t, t.TempDir(), "lagwatch.yaml", oneCluster+"shard: 1/2\nweb: {admin_token_file: missing}\nreceivers: [{name: a, slack: {url: '${LAGWATCH_UNSET}'}}]")
	if c, err := Load(Default(), Sources{File: file}, Clusters); err != nil || len(c.Clusters) != 1 || c.Collector.Shard.Count != 0 {
		t.Errorf("got %+v, %v", c, err)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(clean)
	f.Add("a: &a {<<: *a}\n? [x]\n: y")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "file") {
			return // it would have the test read whatever path was made up
		}
		if c, err := loadText(t, text, Sources{}); err == nil && len(c.Clusters) == 0 {
			t.Error("a configuration with no cluster was accepted")
		}
	})
}

func TestOfflineSkipsTheFormatOfUnresolvedValuesAndChecksTheRest(t *testing.T) {
	const file = `
poll_interval: ${UNSET}
web: {listen_address: '${UNSET}', external_url: '${UNSET}'}
clusters: {name: '${UNSET}', brokers: '${UNSET}'}
receivers:
  - {name: mail, min_severity: critical, email: {server: '${UNSET}', tls: '${UNSET}', from: '${UNSET}', to: [a@example.com, '${UNSET}']}}
  - {name: chat, slack: {url: '${UNSET}', mention: '${UNSET}'}}
alerting:
  rules:
    - {name: A, when: lag > 1, runbook_url: '${UNSET}/a', for: '${UNSET}', notify: chat}
teams:
  - {name: pay, groups: pay, receivers: {name: pay, email: {server: localhost, from: '${UNSET}', to: a@example.com}}, notify: mail}
`
	text := strings.ReplaceAll(file, "UNSET", "LAGWATCH_UNSET")
	c := mustLoad(t, text, Sources{Offline: true})
	got := fmt.Sprintln(c.Collector.PollInterval, c.Web.ListenAddress, c.ClusterNames(), c.AllReceivers().Names(), c.Receivers[0].Threshold())
	if want := "15s 127.0.0.1:9308 [${LAGWATCH_UNSET}] [mail chat pay] critical\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, test := range []struct{ old, new, want string }{
		{"notify: chat", "notify: chta", "alerting.rules[0].notify: there is no receiver"},
		{"notify: mail", "notify: mial", "teams[0].notify: there is no receiver"},
		{"server: localhost", "server: 'a b'", "teams[0].receivers[0].email.server: "},
		{"when: lag > 1", "when: '${LAGWATCH_UNSET}'", "alerting.rules[0].when: it needs an environment variable"},
		{"groups: pay", "groups: '${LAGWATCH_UNSET}'", "teams[0].groups[0]: the environment variable LAGWATCH_UNSET is not set"},
	} {
		if _, err := loadText(t, strings.Replace(text, test.old, test.new, 1), Sources{Offline: true}); err == nil || !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("%s gave %v, want %q", test.new, err, test.want)
		}
	}
}
