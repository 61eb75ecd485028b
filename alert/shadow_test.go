package alert

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"lagwatch/collector/health"
	"lagwatch/internal/setting"
)

// overrideOf reads a selector written as groups/topics/clusters, of which any part may be left out.
func overrideOf(selector string) Rule {
	groups, rest, _ := strings.Cut(selector, "/")
	topics, clusters, _ := strings.Cut(rest, "/")
	patterns := func(list string) setting.Patterns { return setting.MustPatterns(strings.Fields(list)...) }
	return Rule{Name: "ConsumerStopped", Groups: patterns(groups), Topics: patterns(topics), Clusters: patterns(clusters)}
}

func TestOnlyAnOverrideBelowAWiderOneIsCalledShadowed(t *testing.T) {
	for name, test := range map[string]struct {
		overrides  []string
		live, want string // The live subjects are written as group/topic.
	}{
		"the wider entry first":       {[]string{"team.*", "team01-.*"}, "team01-a/t team01-b/t team02-a/t", "[team01-a team01-b]"},
		"one group pattern is lost":   {[]string{"team.*", "team01-.* ops-.*"}, "team01-a/t team02-a/t ops-a/t", "[team01-a]"},
		"the wider topics first":      {[]string{"/orders.*", "/orders-eu"}, "a/orders-eu b/orders-us", "[a]"},
		"one topic pattern is lost":   {[]string{"/orders.*", "/orders-eu audit"}, "a/orders-eu b/orders-us c/audit", "[a]"},
		"the wider on one cluster":    {[]string{"team.*//prod", "team01-.*//prod"}, "team01-a/t team02-a/t", "[team01-a]"},
		"a group is named once":       {[]string{"team.*", "team01-.*"}, "team01-a/t team01-a/u team02-a/t", "[team01-a]"},
		"nothing is lost":             {[]string{"team.*", "team01-.*"}, "team02-a/t", ""},
		"the topics are not known":    {[]string{"/orders.*", "team01-.*"}, "team01-a team02-a", ""},
		"no group shows the wider":    {[]string{"team.*", "team01-.*"}, "team01-a/t", ""},
		"an exception":                {[]string{"team01-.*", "team.*"}, "team01-a/t team02-a/t", ""},
		"an exception with no others": {[]string{"team01-.*", "team.*"}, "team01-a/t", ""},
		"an exception to a catch-all": {[]string{"team01-.*", ""}, "team01-a/t", ""},
		"an exception to another":     {[]string{"team01-a", "team01-.*", "team.*"}, "team01-a/t team01-b/t", ""},
		"an exception across teams":   {[]string{".*-canary", "pay-.*"}, "pay-canary/t shop-canary/t pay-api/t", ""},
		"an exception for a topic":    {[]string{"/retries", "pay-.*"}, "pay-a/retries shop-a/retries pay-a/orders", ""},
		"an exception for a cluster":  {[]string{"//prod", "pay-.*"}, "pay-a/t shop-a/t", ""},
	} {
		var rules []Rule
		for _, selector := range test.overrides {
			rules = append(rules, overrideOf(selector))
		}
		var live []health.Subject
		for subject := range strings.FieldsSeq(test.live) {
			group, topic, _ := strings.Cut(subject, "/")
			live = append(live, health.Subject{Group: group, Topic: topic})
		}
		var got strings.Builder
		for _, shadow := range Shadows(rules, "prod", slices.Values(live)) {
			fmt.Fprint(&got, shadow.Groups)
		}
		if got.String() != test.want {
			t.Errorf("%s: got %q, want %q", name, &got, test.want)
		}
	}
}
