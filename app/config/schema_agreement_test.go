package config

import (
	"errors"
	"strings"
	"testing"
)

// Each row is a main file. One that names no cluster gets one, and a file named secret lies beside it.
var (
	unusualMainFiles = map[string]string{
		"empty sections":            "log:\nweb:\nmetrics:\nalerting:\nreceivers:\nteams:\nrecording: {}\ndelays: []",
		"empty values":              "poll_interval:\nshard: ~\nprobes_per_second: null\nlog: {level: }\nmetrics: {members: }\nweb: {external_url: }",
		"an empty tls block":        "clusters:\n  - brokers: a:1\n    tls:",
		"one block for a list":      "clusters: {brokers: a:1, groups: {exclude: tmp-.*}}",
		"a secret's file":           "heartbeat: {url_file: secret}",
		"a list of one file":        "heartbeat: {url_file: [secret]}",
		"a list of secrets' files":  "receivers: {name: a, alertmanager: {urls_file: [secret]}}",
		"one file for a list":       "receivers: {name: a, alertmanager: {urls_file: secret}}",
		"an empty list of secrets":  "receivers: {name: a, alertmanager: {url_file: secret, urls: }}",
		"a header's file":           "receivers: {name: a, webhook: {url_file: secret, headers: {A_file: secret, B_file: [secret], C: 1}}}",
		"numbers as text":           "clusters: {name: 7, brokers: a:1, groups: {include: [1, 2.5]}, sasl: {mechanism: PLAIN, username: true, password: 0123}}",
		"labels of any name":        "teams: {name: a, groups: a, labels: {tier: 1, paged: true, log_file: x}}",
		"numbers in a mute":         "teams: {name: a, groups: a, mute: {days_of_month: [1, -1], years: 2030, times: {start_time: 22:00, end_time: 24:00}}}",
		"variables":                 "probes_per_second: ${NUMBER}\npoll_interval: ${DURATION}\nmetrics:\n  members: ${BOOLEAN}\nlog:\n  level: ${LEVEL}",
		"variables in part":         "poll_interval: ${NUMBER}s\nshard: ${NUMBER}/9\nrecording:\n  max_size: ${NUMBER}GiB",
		"values in quotes":          `{probes_per_second: "5", poll_interval: " 1m30s ", metrics: {members: "true"}, clusters: {brokers: a:1}}`,
		"other words for a boolean": "metrics: {members: Yes, partition_ages: off}",
		"zero with no unit":         "alerting: {group_wait: 0, rules: {name: A, when: lag > 1, for: '0'}}",
		"every unit":                "alerting: {repeat_interval: 1y1w1d1h1m1s1ms}",
		"a size in bytes":           "recording: {max_size: 2097152}",
		"a size with a space":       "recording: {max_size: 1.5 gb}",
		"any letter case":           "log: {level: WARNING, format: Json}\nmetrics: {granularity: Topic}",
		"a mechanism's separators":  "clusters: {brokers: a:1, sasl: {mechanism: scram_sha512, username: a, password: b}}",
		"anchors and merges":        "clusters:\n  - &a {name: a, brokers: &b [a:1]}\n  - {<<: *a, name: b}\n  - {<<: [*a], name: c, brokers: *b}",
	}
	invalidMainFiles = map[string]string{
		"an unknown key":              "pol_interval: 1s",
		"an unknown key for anchors":  "x-common: &a {name: a}",
		"an unknown key, merged":      "log: {<<: {levl: info}}",
		"an unknown key in one block": "receivers: {name: a, slack: {uri: x}}",
		"a key in capitals":           "Log: {}",
		"a key with a dot":            "log.level: info",
		"a key of a team file":        "groups: a",
		"a field that has no key":     "'-': true",
		"a file for what is public":   "web: {listen_address_file: secret}",
		"a value for a block":         "log: debug",
		"a variable for a block":      "log: ${LEVEL}",
		"a list for a block":          "log: [{level: info}]",
		"a list for a value":          "web: {listen_address: [a:1]}",
		"a block for a value":         "data_dir: {a: b}",
		"a list in a list":            "team_files: [[a]]",
		"an empty item":               "team_files: [a, ~]",
		"an empty block in a list":    "delays: [~]",
		"an empty label":              "teams: {name: a, groups: a, labels: {tier: }}",
		"a list for a label":          "teams: {name: a, groups: a, labels: {tier: [1]}}",
		"an empty secret":             "web: {admin_token: }",
		"no file for a secret":        "web: {admin_token_file: }",
		"an empty list of files":      "web: {admin_token_file: []}",
		"two files for one secret":    "web: {admin_token_file: [secret, secret]}",
		"a duration with no unit":     "poll_interval: 30",
		"a duration with a fraction":  "poll_interval: 1.5s",
		"a duration in words":         "poll_interval: 5 minutes",
		"a variable with a default":   "poll_interval: ${DURATION:-5s}",
		"a variable with no braces":   "poll_interval: $DURATION",
		"a word for a number":         "probes_per_second: many",
		"a fraction for a number":     "probes_per_second: 1.5",
		"a number for a boolean":      "metrics: {members: 1}",
		"a word for a boolean":        "metrics: {members: maybe}",
		"a number for a shard":        "shard: 1",
		"a size of no known unit":     "recording: {max_size: 1 gig}",
		"a size below zero":           "recording: {max_size: -1}",
	}
)

// Each row follows a team's name and groups. A file named pay-secret lies beside it.
var (
	unusualTeamFiles = map[string]string{
		"empty sections":       "receivers:\nrules:\nmute:\nlabels:\nmax_delay:",
		"one block for a list": "receivers: {name: a, slack: {url_file: pay-secret}}\ndelays: {topics: a, max_delay: 1h}",
		"a variable":           "max_delay: ${DURATION}",
		"anchors and merges":   "rules:\n  - &a {name: A, when: lag > 1}\n  - {<<: *a, name: B, severity: Critical}",
	}
	invalidTeamFiles = map[string]string{
		"an unknown key":          "max_dealy: 1m",
		"a key of the main file":  "poll_interval: 1m",
		"a cluster for a pattern": "clusters: [{name: a}]",
		"an unknown severity":     "rules: {name: A, when: lag > 1, severity: fatal}",
	}
)

func TestTheSchemaAndTheLoaderAgreeOnMainFiles(t *testing.T) {
	expectAgreement(t, mainSchema, unusualMainFiles, invalidMainFiles, func(t *testing.T, text string) (string, error) {
		if !strings.Contains(text, "clusters:") {
			text = oneCluster + text
		}
		dir := t.TempDir()
		writeFile(t, dir, "secret", theSecret)
		defaults := Default()
		defaults.DataDir = "state"
		_, err := Load(defaults, Sources{File: writeFile(t, dir, "lagwatch.yaml", text)}, All)
		return text, err
	})
}

func TestTheSchemaAndTheLoaderAgreeOnTeamFiles(t *testing.T) {
	expectAgreement(t, teamSchema, unusualTeamFiles, invalidTeamFiles, func(t *testing.T, text string) (string, error) {
		text = "name: pay\ngroups: pay-.*\n" + text
		s := newSite(t, oneCluster+"team_secrets: {variables: DURATION}")
		s.write("teams/pay-secret", theSecret)
		s.write("teams/pay.yaml", text)
		if fault := s.load().Teams[0].Fault; fault != "" {
			return text, errors.New(fault)
		}
		return text, nil
	})
}

// rowLoader makes a whole file of a row, and returns it with the loader's verdict.
type rowLoader func(t *testing.T, row string) (file string, err error)

func expectAgreement(t *testing.T, schemaFile string, valid, invalid map[string]string, load rowLoader) {
	for name, value := range map[string]string{"NUMBER": "5", "DURATION": "5m", "BOOLEAN": "true", "LEVEL": "debug"} {
		t.Setenv(name, value)
	}
	validator := compileSchema(t, schemaFile)
	for name, row := range valid {
		t.Run("both accept "+name, func(t *testing.T) {
			file, err := load(t, row)
			if err != nil {
				t.Errorf("the loader refuses it: %v", err)
			}
			if err := validator.Validate(asJSON(t, file)); err != nil {
				t.Errorf("the schema refuses it: %v", err)
			}
		})
	}
	for name, row := range invalid {
		t.Run("both refuse "+name, func(t *testing.T) {
			file, err := load(t, row)
			if err == nil {
				t.Error("the loader accepts it")
			}
			if validator.Validate(asJSON(t, file)) == nil {
				t.Error("the schema accepts it")
			}
		})
	}
}

// Flags can give the cluster, so a file may hold nothing but its line for the editor.
func TestTheSchemaAndTheLoaderAcceptAnEmptyMainFile(t *testing.T) {
	const text = "# yaml-language-server: $schema=lagwatch.schema.json\n"
	mustLoad(t, text, Sources{Brokers: flag("--bootstrap-server", "a:1")})
	if err := compileSchema(t, mainSchema).Validate(asJSON(t, text)); err != nil {
		t.Error(err)
	}
}
