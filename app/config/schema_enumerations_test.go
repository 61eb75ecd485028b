package config

// This file lists the settings that take one of a few words, for the generator of the schemas.

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/collector/kafka"
	"lagwatch/exporter"
)

// enumeration is either a scalar type, or a string field of a block that Validate checks.
type enumeration struct {
	scalar reflect.Type
	block  reflect.Type
	field  string // This is its name in Go.

	words   []string // An editor offers these.
	aliases []string // These load too, but are not offered.
	sample  string   // This is a main file with %q in place of the word.
}

func enumerations() []enumeration {
	return []enumeration{
		{
			scalar: reflect.TypeFor[exporter.Granularity](),
			words:  []string{"partition", "topic", "summary"},
			sample: oneCluster + "metrics: {granularity: %q}",
		},
		{
			scalar: reflect.TypeFor[notify.Severity](),
			words:  []string{"info", "warning", "critical"},
			sample: oneCluster + "alerting: {rules: {name: A, when: lag > 1, severity: %q}}",
		},
		{
			scalar:  reflect.TypeFor[LogLevel](),
			words:   []string{"debug", "info", "warn", "error"},
			aliases: []string{"trace", "warning"},
			sample:  oneCluster + "log: {level: %q}",
		},
		{
			scalar:  reflect.TypeFor[LogFormat](),
			words:   []string{"auto", "text", "json"},
			aliases: []string{"console"},
			sample:  oneCluster + "log: {format: %q}",
		},
		{
			block: reflect.TypeFor[alert.Rule](), field: "Per",
			words:   []string{"group", "topic"},
			aliases: []string{""},
			sample:  oneCluster + "alerting: {rules: {name: A, when: produce_rate < 1, per: %q}}",
		},
		{
			block: reflect.TypeFor[notify.Email](), field: "TLS",
			words:   []string{"starttls", "implicit", "none"},
			aliases: []string{""},
			sample:  oneCluster + "receivers: {name: a, email: {server: localhost, from: a@example.com, to: b@example.com, tls: %q}}",
		},
		{
			block: reflect.TypeFor[kafka.SASLOptions](), field: "Mechanism",
			words:  []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM", "GSSAPI"},
			sample: "clusters: {brokers: localhost:9092, sasl: {mechanism: %q}}",
		},
	}
}

// enumerationOf looks for one field of the struct that options points to.
func enumerationOf(options, field reflect.Value) (enumeration, bool) {
	for _, e := range enumerations() {
		if e.block == options.Elem().Type() && options.Elem().FieldByName(e.field).Addr().Equal(field.Addr()) {
			return e, true
		}
	}
	return enumeration{}, false
}

func (e enumeration) schema() schema {
	spellings := strings.Join(slices.Concat(e.words, e.aliases), "|")
	// The name of a SASL mechanism may have any separator, or none.
	spellings = regexp.MustCompile(`[-_]`).ReplaceAllString(spellings, "[-_ ]?")
	advice := "Write one of " + strings.Join(e.words, ", ") + "."
	return written(advice, anyCase(spellings), schema{"enum": e.words})
}

// The loader names the choices when it refuses a word, so a choice that is added there fails here until it is listed.
func TestEnumerationsHaveTheWordsThatTheLoaderOffers(t *testing.T) {
	for _, e := range enumerations() {
		_, err := loadText(t, fmt.Sprintf(e.sample, "nonsense"), Sources{})
		choices := regexp.MustCompile(`(?:write|one of) (.*)$`).FindStringSubmatch(fmt.Sprint(err))
		if choices == nil {
			t.Fatalf("got %v, want an error that ends with the choices %v", err, e.words)
		}
		offered := regexp.MustCompile(`, | or `).Split(choices[1], -1)
		if !slices.Equal(slices.Sorted(slices.Values(offered)), slices.Sorted(slices.Values(e.words))) {
			t.Errorf("the loader offers %v and the schema %v; mend enumerations, and run go generate ./app/config", offered, e.words)
		}
	}
}

func TestTheSchemaAcceptsOnlyTheWordsOfAnEnumeration(t *testing.T) {
	validator := compileSchema(t, mainSchema)
	for _, e := range enumerations() {
		for _, word := range slices.Concat(e.words, e.aliases) {
			if err := validator.Validate(asJSON(t, fmt.Sprintf(e.sample, word))); err != nil {
				t.Errorf("the schema refuses %q: %v", word, err)
			}
		}
		if nonsense := fmt.Sprintf(e.sample, "nonsense"); validator.Validate(asJSON(t, nonsense)) == nil {
			t.Errorf("the schema accepts %s", nonsense)
		}
	}
}

func TestTheAliasesOfAnEnumerationLoad(t *testing.T) {
	for _, e := range enumerations() {
		for _, alias := range e.aliases {
			if _, err := loadText(t, fmt.Sprintf(e.sample, alias), Sources{}); err != nil {
				t.Errorf("the loader refuses %q: %v", alias, err)
			}
		}
	}
}
