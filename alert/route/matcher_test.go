package route

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"lagwatch/alert/notify"
)

func TestMatchersAreReadAsPeopleTypeThem(t *testing.T) {
	billing, orders := Matcher{"consumergroup", "=", "billing"}, Matcher{"topic", "=", "orders"}
	for text, want := range map[string][]Matcher{
		`topic=orders`:       {orders},
		`topic != "a b"`:     {{"topic", "!=", "a b"}},
		`topic=~"a\.b"`:      {{"topic", "=~", `a\.b`}},
		`topic!~a=b`:         {{"topic", "!~", "a=b"}},
		`topic==orders`:      {orders},
		`consumergroup="=1"`: {{"consumergroup", "=", "=1"}},

		`consumergroup=billing, topic=orders`:           {billing, orders},
		`consumergroup=billing,topic=orders`:            {billing, orders},
		`consumergroup=billing topic=orders`:            {billing, orders},
		`{consumergroup="billing", topic="orders"}`:     {billing, orders},
		` { consumergroup = billing , topic=orders, } `: {billing, orders},
		`consumergroup=billing,`:                        {billing},
		`consumergroup=, topic=orders`:                  {{"consumergroup", "=", ""}, orders},

		`consumergroup="a, topic=orders"`:      {{"consumergroup", "=", "a, topic=orders"}},
		`consumergroup="a\", b", topic=orders`: {{"consumergroup", "=", `a", b`}, orders},
		`consumergroup=a,b c`:                  {{"consumergroup", "=", "a,b c"}},
		`consumergroup=~a{1,2}`:                {{"consumergroup", "=~", "a{1,2}"}},
		`consumergroup=~a{1,}, topic=orders`:   {{"consumergroup", "=~", "a{1,}"}, orders},
		`{topic=orders,consumergroup=~a{1,2}}`: {orders, {"consumergroup", "=~", "a{1,2}"}},
	} {
		if got, err := ParseMatchers(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %#v, %v", text, got, err)
		}
	}
}

func TestTextThatIsNoListOfMatchersIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		``:                   "is not a matcher",
		`{}`:                 "is not a matcher",
		`billing`:            "is not a matcher",
		`=billing`:           "is not a matcher",
		`{topic=orders`:      "is not a matcher",
		`topic="a", billing`: `"billing" is not a matcher`,
		`topic="orders`:      "is not a quoted value",
		`topic="a"b`:         "is not a quoted value",
	} {
		if got, err := ParseMatchers(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %#v, %v", text, got, err)
		}
	}
}

func TestAMatcherReadsBackAsItPrints(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.String(), rapid.StringMatching(`[=~!" \\a]*`)).Draw(t, "value")
		want := Matcher{rapid.SampledFrom(notify.OwnLabels()).Draw(t, "name"), rapid.SampledFrom(operators()).Draw(t, "op"), value}
		if got, err := ParseMatchers(want.String()); err != nil || !slices.Equal(got, []Matcher{want}) {
			t.Fatalf("%s: got %#v, %v", want, got, err)
		}
	})
}

func TestAListOfMatchersReadsBackAsItPrints(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	pieces := []string{"a", "or", "topic=", "{1,2}", ",", " ", "{", "}", `"`, "'", `\`, "=", "!", "~", "\n", "\t", "\u00a0", "é", "\xff"}
	for range 20_000 {
		var want []Matcher
		var printed []string
		for range 1 + random.IntN(3) {
			var value strings.Builder
			for range random.IntN(5) {
				value.WriteString(pick(pieces...))
			}
			matcher := Matcher{pick(notify.OwnLabels()...), pick(operators()...), value.String()}
			want, printed = append(want, matcher), append(printed, matcher.String())
		}
		list := strings.Join(printed, pick(",", ", ", " "))
		text := pick(list, "{"+list+"}")
		if got, err := ParseMatchers(text); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%s: got %#v, %v", text, got, err)
		}
	}
}
