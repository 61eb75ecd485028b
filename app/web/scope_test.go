package web

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"lagwatch/alert"
	"lagwatch/alert/engine"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/app/view"
	"lagwatch/collector/health"
	"lagwatch/internal/setting"
)

// estate has two clusters with the same groups, which all lose data. The team pay has adopted
// billing from a team that is gone, and the history also has a cluster that was renamed.
func estate(t *testing.T) rig {
	r := newRig(t, nil, "east", "west")
	r.Configure(Options{AdminToken: setting.InlineSecret("hunter2")}, []Cluster{{Name: "east"}, {Name: "west"}}, 15*time.Second)
	for _, name := range []string{"east", "west"} {
		c := newCluster(name, 75*time.Second)
		c.SetTeams(health.Team{Name: "pay", Groups: setting.MustPatterns("billing")}, health.Team{Name: "data", Groups: setting.MustPatterns("archive")})
		orders := c.Topic("orders", 1)
		orders.Produce(0, 500)
		for _, group := range []string{"billing", "archive", "stray"} {
			c.Group(group).Join(orders).Commit(orders, 0, 40)
		}
		for poll := range 5 {
			if poll == 3 {
				orders.DeleteBefore(0, 100)
			}
			r.poll(c)
		}
	}
	r.await("/api/v1/incidents?state=open", `"total":6,`)
	for i := range 24 {
		began := time.Now().Add(-time.Duration(2*i+1) * day)
		past := &alert.Incident{Record: alert.Record{
			ID: fmt.Sprintf("past%02d", i), Subject: alert.Subject{Cluster: []string{"west", "east", "old"}[i%3], Group: "billing", Topic: "orders"},
			Team: []string{"gone", "", "data", "pay"}[i%4], Alerts: []string{"ConsumerStalled"}, Severity: notify.Warning, Cause: "unknown",
			Began: began, Alerted: began, Ended: new(began.Add(time.Hour)), Recovered: i > 0,
		}}
		must(t, r.sources.Store.Write(engine.PutIncident(past)...).Wait())
	}
	return r
}

// way is a link, or a form as it would be sent untouched.
type way struct {
	to    *url.URL
	count string // It is empty unless the link shows a number of things.
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func textOf(n *html.Node) (all string) {
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			all += d.Data
		}
	}
	return all
}

// waysFrom leaves out the controls whose purpose is to change the scope.
func waysFrom(t *testing.T, here *url.URL, page string) (ways []way) {
	document, err := html.Parse(strings.NewReader(page))
	must(t, err)
	chooses := func(n *html.Node) bool { return strings.Contains(attribute(n, "class"), "chooses") }
	for n := range document.Descendants() {
		target := attribute(n, map[string]string{"a": "href", "form": "action"}[n.Data])
		if target == "" || target == "metrics" || strings.Contains(target, "://") || n.Data == "a" && slices.ContainsFunc(slices.Collect(n.Ancestors()), chooses) {
			continue
		}
		to, err := here.Parse(target)
		must(t, err)
		if n.Data == "form" && attribute(n, "method") != "post" {
			fields := url.Values{}
			for input := range n.Descendants() {
				if value := attribute(input, "value"); input.Data == "input" && value != "" {
					fields.Set(attribute(input, "name"), value)
				}
			}
			to.RawQuery = fields.Encode()
		}
		to.Fragment, to.RawQuery = "", address{Query: to.Query()}.Without("from").Query.Encode() // It only changes the breadcrumb.
		w := way{to: to}
		if counted := regexp.MustCompile(`^(?:[A-Za-z ]+ )?(\d+)(?: firing| earlier.*)?$`).FindStringSubmatch(textOf(n)); counted != nil {
			w.count = counted[1]
		}
		ways = append(ways, w)
	}
	return ways
}

func TestNoLinkOrFormLosesTheScopeAndEachCountOpensWhatItCounted(t *testing.T) {
	r := estate(t)
	monthAgo := time.Now().UTC().AddDate(0, 0, -30).Format(time.DateOnly)
	for _, chosen := range []view.Scope{
		{Cluster: "west", Team: "pay"}, {Cluster: "east", Team: "-", Since: monthAgo}, {Team: "data", Until: monthAgo}, {Team: "pay"}, {},
	} {
		pages, counts := map[string]string{}, 0
		open := func(at *url.URL) string {
			return r.expect(strings.TrimPrefix(at.RequestURI(), "/prefix"), http.StatusOK)
		}
		start := &url.URL{Path: "/prefix/", RawQuery: view.Filter{Scope: chosen}.Query().Encode()}
		for queue := []*url.URL{start}; len(queue) > 0; queue = queue[1:] {
			here := queue[0]
			if _, seen := pages[here.String()]; seen {
				continue
			}
			pages[here.String()] = open(here)
			for _, w := range waysFrom(t, here, pages[here.String()]) {
				got := view.ParseFilter(w.to.Query()).Scope
				if strings.Contains(w.to.Path, "/api/") {
					got.Since, got.Until = chosen.Since, chosen.Until // The groups have no period.
				}
				keeps := func(chosen, got string) bool { return chosen == "" || chosen == got }
				if got.Cluster != chosen.Cluster || !keeps(chosen.Team, got.Team) || !keeps(chosen.Since, got.Since) || got.Until != chosen.Until {
					t.Fatalf("%s leads to %s", here, w.to)
				}
				if w.count != "" {
					counts++
					if rows := len(matches(`<a class="row name"()`, firstTable(open(w.to)))); fmt.Sprint(rows) != w.count {
						t.Fatalf("on %s a link says %s, and %s has %d rows", here, w.count, w.to, rows)
					}
				}
				if got == chosen { // A link may narrow the team or the period, and what follows is then another scope.
					queue = append(queue, w.to)
				}
			}
		}
		for _, path := range []string{"group", "topics", "topic", "alerts", "silence", "incidents", "incident", "report", "audit", "runbook", "post-mortem.md", "offsets.csv"} {
			if !slices.ContainsFunc(slices.Collect(maps.Keys(pages)), func(at string) bool { return strings.HasPrefix(at, "/prefix/"+path+"?") }) && chosen != (view.Scope{}) {
				t.Errorf("with %v, no link leads to %s", chosen, path)
			}
		}
		t.Logf("with %v: %d pages and %d counts", chosen, len(pages), counts)
	}
}

func firstTable(page string) string {
	table, _, _ := strings.Cut(page, "</table>")
	return table
}

func TestHistoryFollowsAGroupToItsNewTeamAndOutlivesANameInTheConfiguration(t *testing.T) {
	r := estate(t)
	for query, want := range map[string]int{
		"cluster=west&team=pay": 9, "cluster=west&team=data&group=billing": 2, "team=gone": 6, "cluster=old": 8,
		"q=cause+unknown+west+stalled": 8, "q=past0": 10, "q=ended": 1, "q=open+billing": 2,
	} {
		r.expect("/api/v1/incidents?"+query, http.StatusOK, fmt.Sprintf(`"total":%d,`, want))
	}
	r.expect("/incidents?team=pey&cluster=west", http.StatusNotFound, "you may mean pay", `id="mended" href="./incidents?cluster=west"`)
	r.expect("/alerts?on=wset", http.StatusNotFound, "No cluster is named")
	r.expect("/incidents?group=billing&on=west", http.StatusOK, `href="./incidents?group=billing&amp;on=west&amp;team=pay"`)
	r.expect("/api/v1/groups?q=wes", http.StatusOK, `"total":3,`)
	r.expect("/group?cluster=old&name=billing", http.StatusNotFound, `id="mended" href="./group?name=billing"`)
}

func TestASilenceStaysWithinTheChosenClusterUnlessItIsConfirmed(t *testing.T) {
	r := estate(t)
	if got := r.matchField("/silence?cluster=west"); got != "kafka_cluster=west" {
		t.Errorf("the form starts with %q", got)
	}
	for target, c := range map[string]struct{ match, want string }{
		"/silence?cluster=west":          {"consumergroup=quiet-so-far", "would also apply to east, outside"},
		"/silence?cluster=west&team=pay": {"kafka_cluster=west", "alerts outside the team that you have chosen"},
	} {
		code, body := r.submitSilences(target, url.Values{"match": {c.match}})
		if code != http.StatusBadRequest || !strings.Contains(body, c.want) || len(r.sources.Alerts.Silences()) > 0 {
			t.Errorf("%s answers %d:\n%s", target, code, body)
		}
	}
}

func TestATeamThatOnlyARuleNamesCanBeChosen(t *testing.T) {
	r, _ := shop(t)
	config := engine.Config{Options: route.DefaultOptions(), Clusters: []string{"prod"}}
	config.Rules = []alert.Rule{{Name: "Behind", When: []string{"lag > 1"}, Labels: map[string]string{"team": "dba"}}}
	must(t, r.sources.Alerts.Configure(config))
	r.expect("/alerts?team=dba", http.StatusOK)
}
