package web

import (
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/engine"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/collector/health"
	"lagwatch/internal/setting"
)

// matchField returns the matchers that the form at target is filled in with.
func (r rig) matchField(target string) string {
	r.Helper()
	return html.UnescapeString(r.submatch(r.expect(target, http.StatusOK), `(?s)<textarea id="match"[^>]*>(.*?)</textarea>`))
}

func (r rig) submatch(text, pattern string) string {
	r.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if found == nil {
		r.Fatalf("%s is not in %s", pattern, text)
	}
	return found[1]
}

// silenced lists the silenced alerts, as in "billing on orders".
func (r rig) silenced() (subjects []string) {
	alerts, _ := r.sources.Alerts.Find(func(*notify.Identity, alert.State) bool { return true }, 0, maxLimit)
	for _, a := range alerts {
		if a.SilencedBy != "" {
			subjects = append(subjects, a.Group+" on "+a.Topic)
		}
	}
	return subjects
}

func TestAMessagesLinkSilencesItsAlertsAndNoOthers(t *testing.T) {
	bodies := make(chan []byte, 10)
	chat := notify.Receiver{Name: "chat", Discord: &notify.Discord{URL: setting.InlineSecret(answering(t, http.StatusOK, bodies))}}
	team := func(name string) route.Team {
		return route.Team{Team: alert.Team{Team: health.Team{Name: name, Groups: setting.MustPatterns(name + ".*")}}}
	}
	config := engine.Config{Options: route.DefaultOptions(), Receivers: notify.Receivers{chat}, Clusters: []string{"prod"}, ExternalURL: "http://lagwatch.test"}
	config.GroupWait, config.Teams = time.Millisecond, route.Teams{team("pay"), team("shop")}
	config.Rules = []alert.Rule{{Name: "Behind", When: []string{"lag > 10"}}}
	r, c := newRig(t, nil, "prod"), newCluster("prod", time.Minute)
	must(t, r.sources.Alerts.Configure(config))
	r.setToken(setting.InlineSecret("hunter2"))

	orders, refunds := c.Topic("orders", 1), c.Topic("refunds", 1)
	orders.Produce(0, 100)
	refunds.Produce(0, 100)
	fallBehind := func(group, topic string) {
		c.Group(group).Join(orders, refunds).Commit(c.Topics[topic], 0, 1)
	}
	fallBehind("pay.a", "orders")
	fallBehind("pay.b", "orders")
	fallBehind("pay.c", "refunds")
	r.poll(c)
	var message struct {
		Embeds []struct{ Description string }
	}
	select {
	case body := <-bodies:
		must(t, json.Unmarshal(body, &message))
	case <-time.After(time.Minute):
		t.Fatal("no message came")
	}
	link := r.submatch(message.Embeds[0].Description, `\[Silence\]\(http://lagwatch.test(.*?)\)`)

	fallBehind("pay.a", "refunds") // The message had this group and this topic, but not together.
	fallBehind("pay-a", "orders")  // The dot in pay.a would match this, if it were not quoted.
	fallBehind("shop.a", "orders")
	r.poll(c)
	r.await("/api/v1/alerts", `"total":6,`)

	r.expect(link, http.StatusOK, "These 2 silences match 3 alerts now")
	if code, body := r.submitSilences(link, url.Values{"match": {r.matchField(link)}}); code != http.StatusSeeOther {
		t.Fatalf("the form answers %d:\n%s", code, body)
	}
	if got, want := r.silenced(), []string{"pay.a on orders", "pay.b on orders", "pay.c on refunds"}; !slices.Equal(got, want) {
		t.Errorf("%q are silenced, want %q", got, want)
	}
}

func TestALinkToAnyAlertsCoversThoseAlone(t *testing.T) {
	ofGroup := func(group, topic, team string) notify.Identity {
		return notify.Identity{Name: "Behind", Cluster: "prod", Group: group, Topic: topic, Labels: map[string]string{"team": team}}
	}
	ofTopic := func(topic string) notify.Identity {
		return notify.Identity{Name: "Behind", Cluster: "prod", Topic: topic, PerTopic: true}
	}
	ofLagwatch := func(name, label, value string) notify.Identity {
		return notify.Identity{Name: name, Labels: map[string]string{label: value}}
	}
	alerts := []notify.Identity{
		ofGroup("a", "x", "pay"), ofGroup("a", "y", "pay"), ofGroup("b", "x", "pay"), ofGroup("b", "y", "pay"),
		ofGroup("c", "x", "shop"), ofGroup("c", "y", "shop"), ofGroup("a", "x", "oncall"),
		ofGroup("", "x", ""), ofGroup(".*", "x", ""), ofGroup("d|e", "x", ""), ofGroup("d", "x", ""),
		ofGroup("\xff", "x", ""), ofGroup("\ufffd", "x", ""), ofGroup("f\nor\ng\", topic=y", "x", ""),
		ofTopic("y"), ofTopic("z.1"), ofTopic("z-1"),
		{Name: "ClusterUnreadable", Cluster: "prod"}, {Name: "ClusterUnreadable", Cluster: "staging"},
		ofLagwatch("ReceiverFailing", "receiver", "chat"), ofLagwatch("ReceiverFailing", "receiver", "pager"),
		ofLagwatch("TeamFileBroken", "team_file", "teams/pay.yaml"), ofLagwatch("TeamFileBroken", "team_file", "teams/shop.yaml"),
	}
	r := newRig(t, nil, "prod")
	// Every message of one, two or three of them is tried.
	for i := range alerts {
		for j := i; j < len(alerts); j++ {
			for k := j; k < len(alerts); k++ {
				link := notify.SilenceQuery(alerts[i], alerts[j], alerts[k])
				if got, want := r.covered(link, alerts), slices.Compact([]int{i, j, k}); !slices.Equal(got, want) {
					t.Fatalf("%s covers the alerts %v, want %v", link.Encode(), got, want)
				}
			}
		}
	}
}

// covered returns the indexes of the alerts that the form would silence, as a link fills it in.
func (r rig) covered(link url.Values, alerts []notify.Identity) (indexes []int) {
	match, err := matchOfQuery(link)
	must(r, err)
	list, err := parseSilenceList(match)
	must(r, err)
	for _, matchers := range list {
		selects, err := route.SilenceSelector(matchers)
		must(r, err)
		for i := range alerts {
			if selects(&alerts[i], alert.Firing) {
				indexes = append(indexes, i)
			}
		}
	}
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

func TestALinkFillsInTheForm(t *testing.T) {
	r := newRig(t, nil, "prod")
	for query, want := range map[string]string{
		"":                      "",
		"team=-":                `team=""`,
		"cluster=prod&team=pay": "kafka_cluster=prod\nteam=pay",
		"team=pay":              "team=pay",

		"consumergroup=a&consumergroup=b&topic=x":                 "consumergroup=~a|b\ntopic=x",
		"consumergroup=a&topic=x&topic=y":                         "consumergroup=a\ntopic=~x|y",
		"consumergroup=a&consumergroup=b&owner=pay&owner=shop":    "consumergroup=a\nteam=pay\nor\nconsumergroup=b\nteam=shop",
		"alertname=Silent&consumergroup=&kafka_cluster=p&topic=x": "alertname=Silent\nconsumergroup=\"\"\nkafka_cluster=p\ntopic=x",

		// Messages that earlier releases sent have these.
		"alertname=Behind&consumergroup=a+b&kafka_cluster=prod&topic=x": "alertname=Behind\nconsumergroup=\"a b\"\nkafka_cluster=prod\ntopic=x",
		"alertname=Behind&kafka_cluster=prod&team=pay":                  "alertname=Behind\nkafka_cluster=prod\nteam=pay",
		"alertname=ReceiverFailing&receiver=chat&cluster=prod":          "alertname=ReceiverFailing\nreceiver=chat",
		"alertname=ReceiverFailing&receiver=chat":                       "alertname=ReceiverFailing\nreceiver=chat",
	} {
		if got := r.matchField("/silence?" + query); got != want {
			t.Errorf("%s gives %q, want %q", query, got, want)
		}
	}
	r.expect("/silence?consumergroup=a&consumergroup=b&consumergroup=c&topic=x&topic=y", http.StatusBadRequest, "link is damaged")
	r.expect("/silence?"+strings.Repeat("topic=x&", maxFormSilences+1), http.StatusBadRequest, "link is damaged")
}
