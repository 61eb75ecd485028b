package route

import (
	"testing"

	"pgregory.net/rapid"

	"lagwatch/alert/notify"
)

func TestMatchersAreReadAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]Matcher{
		`topic=orders`:       {"topic", "=", "orders"},
		`topic != "a b"`:     {"topic", "!=", "a b"},
		`topic=~"a\.b"`:      {"topic", "=~", `a\.b`},
		`topic!~a=b`:         {"topic", "!~", "a=b"},
		`topic==orders`:      {"topic", "=", "orders"},
		`consumergroup="=1"`: {"consumergroup", "=", "=1"},
	} {
		if got, err := ParseMatcher(text); err != nil || got != want {
			t.Errorf("%s: got %#v, %v", text, got, err)
		}
	}
	if _, err := ParseMatcher("billing"); err == nil {
		t.Error("a bare word was accepted")
	}
}

func TestAMatcherReadsBackAsItPrints(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.String(), rapid.StringMatching(`[=~!" \\a]*`)).Draw(t, "value")
		want := Matcher{rapid.SampledFrom(notify.OwnLabels()).Draw(t, "name"), rapid.SampledFrom(operators()).Draw(t, "op"), value}
		if got, err := ParseMatcher(want.String()); err != nil || got != want {
			t.Fatalf("%s: got %#v, %v", want, got, err)
		}
	})
}
