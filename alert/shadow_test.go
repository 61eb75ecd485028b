package alert

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"lagwatch/collector/health"
	"lagwatch/internal/setting"
)

func TestOnlyAnOverrideBelowOneThatIsNoNarrowerIsCalledShadowed(t *testing.T) {
	// Each is written as group/topic, and a rule may leave out either.
	override := func(selector string) (r Rule) {
		r.Name = "ConsumerStopped"
		groups, topics, _ := strings.Cut(selector, "/")
		r.Groups, r.Topics = setting.MustPatterns(strings.Fields(groups)...), setting.MustPatterns(strings.Fields(topics)...)
		return r
	}
	for _, test := range []struct{ first, second, live, want string }{
		{"team.*", "team01-.*", "team01-a/t team01-b/t team02-a/t", "[team01-a team01-b]"},
		{"team.*", "team01-.*", "team01-a/t", "[team01-a]"},
		{"team.*", "team01-.*", "team02-a/t", ""},
		{"team.*", "team01-.* ops-.*", "team01-a/t team02-a/t ops-a/t", "[team01-a]"},
		{"/orders.*", "/orders-eu", "a/orders-eu b/orders-us", "[a]"},
		{"/orders.*", "team01-.*", "team01-a team02-a", ""},
		{"team01-.*", "team.*", "team01-a/t team02-a/t", ""},
		{"team01-.*", "team.*", "team01-a/t", ""},
		{"team01-.*", "", "team01-a/t", ""},
	} {
		var live []health.Subject
		for subject := range strings.FieldsSeq(test.live) {
			group, topic, _ := strings.Cut(subject, "/")
			live = append(live, health.Subject{Group: group, Topic: topic})
		}
		var got strings.Builder
		for _, shadow := range Shadows([]Rule{override(test.first), override(test.second)}, "prod", slices.Values(live)) {
			fmt.Fprint(&got, shadow.Groups)
		}
		if got.String() != test.want {
			t.Errorf("%+v: got %q", test, &got)
		}
	}
}
