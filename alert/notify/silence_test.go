package notify

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestTheSilenceLinkNamesEachAlertThatFires(t *testing.T) {
	m := sample("billing", "cart", "recovered")
	m.Alerts[0].Labels = map[string]string{TeamLabel: "pay"}
	m.Alerts[1].Topic = "clicks"
	m.Alerts[2].EndsAt = m.Alerts[2].At
	want := m.ExternalURL + "/silence?alertname=RetentionRisk&consumergroup=billing&consumergroup=cart&kafka_cluster=prod&owner=pay&owner=&topic=orders&topic=clicks"
	if got := m.silenceLink(); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAMessageLinksToTheAlertsPageIfItsSilenceLinkIsTooLong(t *testing.T) {
	var many []string
	for i := range 30 {
		many = append(many, fmt.Sprint("group-", i))
	}
	for name, test := range map[string]struct {
		groups []string
		fits   bool
	}{
		"a few groups": {many[:3], true},
		"many groups":  {many, false},
		"a long name":  {[]string{strings.Repeat("a", MaxLink)}, false},
	} {
		m := sample(test.groups...)
		text := m.plainText()
		if strings.Contains(text, "/silence?") != test.fits || strings.Contains(text, "All alerts: "+m.ExternalURL+"/alerts") == test.fits {
			t.Errorf("%s: the message is %s", name, text)
		}
		var event struct{ Links []struct{ Text string } }
		render(t, "pagerduty", m, &event)
		linksTo := func(text string) bool { return slices.Contains(event.Links, struct{ Text string }{text}) }
		if linksTo("Silence") != test.fits || linksTo("All alerts") == test.fits {
			t.Errorf("%s: PagerDuty's links are %v", name, event.Links)
		}
	}
}
