package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/setting"
)

func matches(pattern, page string) []string {
	return present(regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1), func(m []string) string { return html.UnescapeString(m[1]) })
}

func rowNames(page string) []string { return matches(`<a class="row name"[^>]*>([^<]*)<`, page) }

// crawl follows every link from the front page, as if the site lay under a
// prefix, and returns each answer by its address. All must answer 200.
func (r rig) crawl() map[string]string {
	const prefix = "/lagwatch"
	pages := map[string]string{}
	for queue := []*url.URL{{Path: prefix + "/"}}; len(queue) > 0; queue = queue[1:] {
		target, inside := strings.CutPrefix(queue[0].RequestURI(), prefix)
		if !inside || queue[0].Host != "" {
			r.Fatalf("%s leaves the site", queue[0])
		}
		if _, seen := pages[target]; seen {
			continue
		}
		pages[target] = r.expect(target, http.StatusOK)
		for _, link := range matches(`(?:href|src|action)="([^"]*)"`, pages[target]) {
			next, err := queue[0].Parse(link)
			must(r, err)
			next.RawQuery = regexp.MustCompile(`from=[^&]*&`).ReplaceAllString(next.RawQuery, "") // it only changes the breadcrumb
			if next.Query().Has("since") && next.Path != queue[0].Path {                          // Every page would otherwise be visited for every period.
				next.RawQuery = address{Query: next.Query()}.Without("since", "until").Query.Encode()
			}
			queue = append(queue, next)
		}
	}
	return pages
}

// answering starts a receiver, and returns its URL. It passes on each body if asked.
func answering(t *testing.T, status int, bodies chan<- []byte) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		select {
		case bodies <- body:
		default:
		}
		http.Error(w, "no handler for "+r.URL.Path, status)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestOverviewPutsTheMostEndangeredFirstAndDormantLast(t *testing.T) {
	r, _ := shop(t)
	page := r.expect("/", http.StatusOK, "1 of 4 groups needs attention", "13,853,346", "60 lost")
	if got, want := rowNames(page), []string{"warehouse", "analytics", "checkout", "ancient"}; !slices.Equal(got, want) {
		t.Errorf("the order is %q, want %q", got, want)
	}
	r.expect("/?q=nothing", http.StatusOK, "No group matches")
}

func TestGroupPageShowsEvidenceAlertsOwnersAndLosses(t *testing.T) {
	r, c := shop(t)
	c.Groups["warehouse"].Members = []logs.Member{{ID: "loader-1-uuid", ClientID: "loader-1", Host: "10.0.0.7"}}
	r.poll(c)
	r.await("/group?name=warehouse", "DataLost")
	evidence := r.list("groups?group=warehouse").fields("evidence")
	r.expect("/group?cluster=prod&name=warehouse", http.StatusOK, html.EscapeString(evidence), "loader-1", "10.0.0.7",
		"start 100", "commit <b>40</b>", "end 500", "Up to 60 records deleted before being read.")
	r.expect("/group?name=checkout&topic=Refunds", http.StatusOK, "1 partition<", "end 50<")
}

func TestSearchFindsWhatRowsShow(t *testing.T) {
	r, _ := shop(t)
	r.await("/alerts", "DataLost")
	for _, word := range []string{"DataLost", "critical", "prod"} {
		r.expect("/alerts?q="+word, http.StatusOK, `id="alerts"`, `id="events"`)
	}
	if got := rowNames(r.expect("/?q=losing+data", http.StatusOK)); !slices.Contains(got, "warehouse") || slices.Contains(got, "checkout") {
		t.Errorf("a status finds %q", got)
	}
}

func TestTrendLeavesOutAnAbandonedTopicAsTheLagDoes(t *testing.T) {
	r, c := shop(t)
	refunds := c.Topics["Refunds"]
	c.Groups["checkout"].Join(c.Topics["orders"])
	for range 4 {
		refunds.Produce(0, 1000)
		r.poll(c)
	}
	line := matches(`class="line" d="M([^"]*)h0"`, r.expect("/?q=checkout", http.StatusOK))
	if want := "0.0 100.0 12.5 100.0 25.0 100.0 37.5 100.0 50.0 100.0 62.5 100.0 75.0 100.0 87.5 100.0 100.0 100.0 "; !slices.Equal(line, []string{want}) {
		t.Errorf("the line is %q, want a flat one", line)
	}
}

func TestPagesCanBeReadWhilePollsArePublished(t *testing.T) {
	r, c := shop(t)
	var polling sync.WaitGroup
	defer polling.Wait()
	polling.Go(func() {
		for range 2 * historyMoments {
			r.poll(c)
		}
	})
	for range 20 {
		r.expect("/", http.StatusOK, "checkout")
		r.expect("/group?name=warehouse", http.StatusOK, "Point or tap")
	}
}

func TestRetentionBarAgreesWithTheEvidence(t *testing.T) {
	r, c := newRig(t, nil, "prod"), newCluster("prod", 0)
	orders := c.Topic("orders", 1)
	orders.Retention.Time = logs.Some(100 * time.Minute)
	orders.Produce(0, 999_999)
	c.Group("billing").Join(orders).Commit(orders, 0, 999_900)
	r.poll(c)
	r.Publish(c.Run(68*time.Minute + 30*time.Second))
	r.expect("/group?name=billing", http.StatusOK, "has used 69% of", "<span>69%</span>", "99% of the log is consumed")
}

func TestWhatIsMissingIsExplained(t *testing.T) {
	r, c := shop(t)
	r.expect("/group?name=long_gone", http.StatusNotFound, "No group is named &#34;long_gone&#34;")
	r.expect("/topic", http.StatusNotFound, "No topic is named")
	r.expect("/?cluster=staging", http.StatusNotFound, "No cluster is named")
	r.expect("/?sort=size", http.StatusBadRequest, "must be one of")
	c.Down = errors.New("connection refused")
	r.poll(c)
	r.expect("/topic?name=orders", http.StatusServiceUnavailable, "has not been read", "connection refused")

	other := logs.Shard{Index: 0, Count: 2}
	if other.Owns("gone") {
		other.Index = 1
	}
	r.Publish(&health.Report{Cluster: "prod", Report: &logs.Report{Time: time.Now(), Shard: other}})
	r.expect("/group?name=gone", http.StatusNotFound, "another shard")
}

func TestPageNeverCallsOldOrMissingFiguresFine(t *testing.T) {
	r, c := newRig(t, nil, "prod"), newCluster("prod", 10*time.Minute)
	orders := c.Topic("orders", 1)
	c.Group("checkout").Join(orders).CatchUp(orders)
	const fine = "nothing needs attention"
	notFine := func(texts ...string) {
		t.Helper()
		if strings.Contains(r.expect("/", http.StatusOK, texts...), fine) {
			t.Errorf("a page with %q says %q", texts, fine)
		}
	}
	notFine("Waiting for the first poll of prod", "No data yet")
	r.poll(c)
	notFine("The figures for prod are stale", `class="stale"`)
	c.Now = time.Now()
	r.poll(c)
	r.expect("/", http.StatusOK, fine)
	c.Groups["checkout"].Unread = true
	r.poll(c)
	notFine("1 of 1 group is unknown")
	c.Down = errors.New("connection refused")
	r.poll(c)
	notFine("Cluster prod cannot be read", "connection refused")
	r.Publish(&health.Report{Cluster: "prod", Vanished: true, Report: &logs.Report{Time: time.Now(), Problems: []string{"broker 2 timed out"}}})
	notFine("went missing at once", "broker 2 timed out")
}

func TestClustersAreShownTogetherOrAlone(t *testing.T) {
	r := newRig(t, nil, "prod", "eu west")
	for i, name := range []string{"prod", "eu west"} {
		c := newCluster(name, 0)
		orders := c.Topic("orders", 1)
		orders.Produce(0, int64(7001+i))
		c.Group("billing").Join(orders).Commit(orders, 0, 0)
		r.poll(c)
	}
	r.expect("/", http.StatusOK, "7,001", "7,002", `class="tag">eu west<`)
	pages := r.crawl()
	for _, target := range []string{"/?cluster=eu+west", "/group?cluster=eu+west&name=billing", "/topic?cluster=eu+west&name=orders"} {
		if page := pages[target]; !strings.Contains(page, "7,002") || strings.Contains(page, "7,001") {
			t.Errorf("%s does not show that cluster alone:\n%s", target, page)
		}
	}
}

func TestNextLinksVisitEveryRowOnce(t *testing.T) {
	r, c := newRig(t, nil, "prod"), newCluster("prod", 0)
	wide := c.Topic("wide", 120)
	for i := range 120 {
		wide.Produce(i, int64(i))
		c.Group("everything").Commit(wide, i, 0)
		c.Group(fmt.Sprint("group-", i)).CatchUp(c.Topic(fmt.Sprint("topic-", i), 1))
	}
	r.poll(c)
	for _, start := range []string{"./?q=group-", "./topics?q=topic-", "./group?name=everything", "./topic?name=wide"} {
		var rows []string
		for next := []string{start}; len(next) > 0; {
			page := r.expect(next[0][1:], http.StatusOK)
			rows = append(rows, matches(`(?:-|data-label="Partition">)(\d+)</(?:a|th)>`, page)...)
			next = matches(`id="page-next" rel="next" href="([^"]*)"`, page)
		}
		if distinct := slices.Compact(slices.Sorted(slices.Values(rows))); len(rows) != 120 || len(distinct) != 120 {
			t.Errorf("%s shows %d rows, %d of them distinct; want 120", start, len(rows), len(distinct))
		}
	}
	r.expect("/?page=99", http.StatusOK, "101–121 of 121")
	if first := matches(`data-label="Partition">(\d+)`, r.expect("/group?name=everything", http.StatusOK))[0]; first != "119" {
		t.Errorf("partition %s comes first, want the worst, 119", first)
	}
}

func TestAnyNameStaysTextAndAlertsLinkToItsPage(t *testing.T) {
	for name, shown := range map[string]string{
		`<script>"x"</script>`: `<script>"x"</script>`, "a/../b?c=d&e#f+%20": "a/../b?c=d&e#f+%20", "..": "..",
		"\x1b[31m\n\u202e": `\x1b[31m\n\u202e`, "주문": "주문", " ": `" "`, "": `""`,
	} {
		bodies := make(chan []byte, 1)
		receiver := notify.Receiver{Name: "ops", Webhook: &notify.Webhook{URL: setting.InlineSecret(answering(t, http.StatusOK, bodies))}}
		r, c := newRig(t, notify.Receivers{receiver}, "prod"), newCluster("prod", 30*time.Second)
		orders := c.Topic("orders", 1)
		orders.Produce(0, 10)
		c.Group(name).Join(orders).Commit(orders, 0, 1).Members = []logs.Member{{ID: name + "1", ClientID: name, Host: name}}
		r.poll(c)
		orders.DeleteBefore(0, 5)
		r.poll(c)

		var message struct {
			Alerts []struct{ GeneratorURL string }
		}
		must(t, json.Unmarshal(<-bodies, &message))
		page := r.expect(message.Alerts[0].GeneratorURL, http.StatusOK)
		if got := matches(`<h1 class="name">([^<]*)<`, page); !slices.Equal(got, []string{shown}) {
			t.Errorf("the link for %q opens the page of %q", name, got)
		}
		for target, page := range r.crawl() {
			if strings.HasPrefix(page, "<!doctype") && (strings.Count(page, "<script") != 1 || strings.ContainsAny(page, "\x1b\u202e")) {
				t.Errorf("%q is not text at %s:\n%s", name, target, page)
			}
		}
	}
}

func TestAnAlertAboutAClusterLinksToThatCluster(t *testing.T) {
	bodies := make(chan []byte, 1)
	receiver := notify.Receiver{Name: "ops", Webhook: &notify.Webhook{URL: setting.InlineSecret(answering(t, http.StatusOK, bodies))}}
	r, c := newRig(t, notify.Receivers{receiver}, "prod"), newCluster("prod", time.Hour)
	c.Down = errors.New("connection refused")
	for _, state := range []string{"all", "firing"} {
		for range 60 {
			r.poll(c)
		}
		r.await("/api/v1/alerts?state="+state, "ClusterUnreadable")
	}
	if body := string(<-bodies); !strings.Contains(body, "http://lagwatch.test/alerts?cluster=prod") {
		t.Errorf("the message is %s", body)
	}
}

func TestFailedDeliveryIsShownWithoutItsSecrets(t *testing.T) {
	address := answering(t, http.StatusServiceUnavailable, nil)
	r, _ := shop(t, notify.Receiver{Name: "ops", Webhook: &notify.Webhook{
		URL:     setting.InlineSecret(address + "/hunter2-path"),
		Headers: map[string]setting.Secret{"Authorization": setting.InlineSecret("hunter2-header")},
	}})
	r.setToken(setting.InlineSecret("hunter2-token"))
	r.await("/alerts", ">Failing<")
	r.expect("/alerts", http.StatusOK, "503", "ops: queued")
	r.expect("/?cluster=prod", http.StatusOK, "Alerts are not reaching ops", `href="./alerts?cluster=prod#delivery"`)

	pages := r.crawl()
	for _, list := range []string{"alerts", "receivers", "events", "silences"} {
		pages[list] = r.expect("/api/v1/"+list, http.StatusOK)
	}
	for target, page := range pages {
		if strings.Contains(page, "hunter2") || strings.Contains(page, address) {
			t.Errorf("%s shows a secret:\n%s", target, page)
		}
	}
}
