//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"lagwatch/alert/route"
	"lagwatch/app/view"
	"lagwatch/internal/fake"
	"lagwatch/internal/text"
	"lagwatch/test/harness"
)

// incidentScene is a lagwatch of its own, on a cluster where billing is caught up, and a browser that it shares.
type incidentScene struct {
	*pageBrowser
	kafka    *fake.Cluster
	lagwatch *harness.Lagwatch
	ops      *harness.Receiver // It is a webhook.
	chat     *harness.Receiver // It is Slack.
}

func TestPageTellsWhatBecameOfAnIncident(t *testing.T) {
	t.Parallel()
	browser := startPageBrowser(t)
	for _, c := range []struct {
		name string
		run  func(*incidentScene)
	}{
		{"receivers that refuse were not told", (*incidentScene).refusalsAreNotTold},
		{"a silenced loss is not shown as sent", (*incidentScene).silencedLossIsNotSent},
		{"an end after a stop is a range and a gap", (*incidentScene).endAfterAStop},
		{"an end after a kill is a range and a gap", (*incidentScene).endAfterAKill},
		{"a hold shows as clearing from the recovery", (*incidentScene).holdShowsAsClearing},
		{"a third outage says so and links to the last", (*incidentScene).thirdOutageSaysSo},
		{"a message's link silences what the message covered", (*incidentScene).linkSilencesItsMessage},
		{"matchers with a comma silence their alert", (*incidentScene).commaSeparatesMatchers},
	} {
		t.Run(c.name, func(t *testing.T) {
			browser.t = t
			c.run(&incidentScene{pageBrowser: browser, kafka: alertCluster(t, "billing"), ops: harness.StartReceiver(t), chat: harness.StartReceiver(t)})
			browser.do(chromedp.Navigate("about:blank")) // The page would go on asking a daemon that has ended.
		})
	}
}

// config adds the cluster and the receivers to the rest of a configuration.
func (s *incidentScene) config(rest string) string {
	return fmt.Sprintf(`
poll_interval: 250ms
clusters: [{name: prod, brokers: [%q]}]
web: {external_url: %q}
receivers: [{name: ops, webhook: {url: %q}}, {name: chat, slack: {url: %q}}]
%s`, s.kafka.Brokers(), sceneURL, s.ops.URL, s.chat.URL, rest)
}

func (s *incidentScene) start(rest string) {
	s.t.Helper()
	s.lagwatch = harness.StartLagwatch(s.t, s.config(rest), adminTokenFlag(s.t)).AwaitReady()
}

// sceneURL starts the links in messages. Only their paths are followed.
const sceneURL = "http://lagwatch.test"

// behindFor has the rule Behind, with a hold.
func behindFor(hold time.Duration) string {
	return fmt.Sprintf("alerting: {group_wait: 20ms, group_interval: 0s, rules: [{name: Behind, when: lag > 0, keep_firing_for: %s}]}\n", hold)
}

func (s *incidentScene) open(path string) {
	s.t.Helper()
	s.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(s.lagwatch.URL+path))
}

// awaitIncident waits until billing's latest incident passes a test, and returns it.
func (s *incidentScene) awaitIncident(what string, done func(*view.Incident) bool) view.Incident {
	s.t.Helper()
	var list struct{ Items []view.Incident }
	s.lagwatch.Await(what, func() error {
		list.Items = nil
		if s.lagwatch.JSON("/api/v1/incidents?group=billing", &list); len(list.Items) == 0 || !done(&list.Items[0]) {
			return fmt.Errorf("the incidents are %+v", list.Items)
		}
		return nil
	})
	return list.Items[0]
}

func isToldToBoth(i *view.Incident) bool { return i.Ended == nil && len(i.Told) == 2 }

func hasEnded(i *view.Incident) bool { return i.Ended != nil }

func isSettled(i *view.Incident) bool {
	return hasEnded(i) && !slices.ContainsFunc(i.Receipts, func(r view.Receipt) bool { return r.Owed })
}

// expectTexts checks what the elements of a selector say now, each with single spaces. Each wanted text is a pattern for the whole of one.
func (s *incidentScene) expectTexts(selector string, want ...string) {
	s.t.Helper()
	script := fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText.replace(/\s+/g, " ").trim())`, selector)
	got, err := chromedp.Run(s.ctx, chromedp.Evaluate[[]string](script))
	harness.Must(s.t, err)
	fits := func(got, pattern string) bool { return regexp.MustCompile("^(?:" + pattern + ")$").MatchString(got) }
	if !slices.EqualFunc(got, want, fits) {
		s.t.Errorf("%s says\n  %s\nwant\n  %s", selector, strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

// onTheClock is a pattern for a time as the page writes it, which has the date too once midnight has passed.
func onTheClock(at time.Time) string { return `(\w+ \d+ )?` + at.UTC().Format(time.TimeOnly) + " UTC" }

// These are parts of an incident's page.
const (
	stateOfIncident    = ".titled .pill"
	durationOfIncident = ".tiles > :first-child"
)

// look keeps a picture of the page, and checks that it also fits a phone.
func (s *incidentScene) look(name string) {
	s.t.Helper()
	s.screenshot(name)
	s.do(chromedp.EmulateViewport(360, 740))
	s.await(pageFitsItsWidth)
	s.screenshot(name + "-phone")
	s.do(chromedp.EmulateViewport(1280, 800))
}

// chatLink waits for a Slack message that has a text, and returns the path of its link with a label.
func (s *incidentScene) chatLink(saying, label string) (path string) {
	s.t.Helper()
	link := regexp.MustCompile("<" + regexp.QuoteMeta(sceneURL) + `([^|>]*)\|` + label + ">")
	unescape := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026amp;`, "&", "&amp;", "&")
	s.lagwatch.Await("a message that says "+saying, func() error {
		var bodies []string
		for _, request := range s.chat.Requests() {
			body := unescape.Replace(string(request.Body))
			if found := link.FindStringSubmatch(body); found != nil && strings.Contains(body, saying) {
				path = found[1]
				return nil
			}
			bodies = append(bodies, body)
		}
		return fmt.Errorf("the messages are %s", bodies)
	})
	return path
}

func (s *incidentScene) refusalsAreNotTold() {
	s.ops.Respond(func(harness.Request) int { return http.StatusServiceUnavailable })
	s.chat.Respond(func(harness.Request) int { return http.StatusUnprocessableEntity })
	s.start(behindFor(0))
	s.kafka.Commit("billing", "orders", 4)
	incident := s.awaitIncident("both refusals", func(i *view.Incident) bool {
		return len(i.Receipts) == 2 && i.Receipts[0].Error != "" && i.Receipts[1].Error != ""
	})
	s.open("/alerts")
	s.expectTexts("#alerts tbody tr", ".*chat: (queued|refused).*ops: queued.*")

	s.kafka.Commit("billing", "orders", 10)
	s.awaitIncident("the end", hasEnded)
	s.open("/incident?id=" + incident.ID)
	s.expectTexts(".facts > *", "Stages Behind", "Told nobody")
	s.expectTexts("#untold", "Nobody was told. ops did not accept it: .*503.* chat did not accept it: .*422.*")
	s.expectTexts("#receipts tbody tr", "chat .*422.* Behind warning Not accepted .*", "ops .*503.* Behind warning Not accepted Still owed")
	s.expectTexts("#timeline .at-notified")
	s.look("refused")
}

func (s *incidentScene) silencedLossIsNotSent() {
	s.start("stall_window: 1s\nalerting: {group_wait: 20ms, group_interval: 0s}")
	addSilence(s.t, s.lagwatch, "alertname", "DataLost")
	s.kafka.Produce("orders", 0, 90)
	warned := s.awaitIncident("the warning", isToldToBoth)
	s.kafka.Purge("orders", 0, 50)
	s.awaitIncident("the loss", func(i *view.Incident) bool { return slices.Contains(i.Alerts, "DataLost") })
	s.lagwatch.AwaitPolls(2)
	if heard := alertsNamed(s.ops, "DataLost"); len(heard) > 0 {
		s.t.Fatalf("ops heard %q", heard)
	}

	s.open("/alerts")
	s.expectTexts("#alerts tbody tr", ".*DataLost.*Silenced.*chat: only ConsumerStopped sent ops: only ConsumerStopped sent")
	s.look("silenced-loss-alerts")
	s.open("/incident?id=" + warned.ID)
	s.expectTexts(".facts > :last-child", `Told (ops|chat) \(only ConsumerStopped\), (ops|chat) \(only ConsumerStopped\)`)
	s.expectTexts("#receipts tbody tr",
		"chat ConsumerStopped warning "+onTheClock(warned.Receipts[0].Firing)+" –",
		"ops ConsumerStopped warning "+onTheClock(warned.Receipts[1].Firing)+" –")
	s.expectTexts("#timeline tr:has(.at-silenced)", ".*DataLost.*")
	s.look("silenced-loss")
	if postMortem := harness.RunLagwatch(s.t, "incidents", warned.ID, "--url", s.lagwatch.URL).Stdout; !strings.Contains(postMortem, "only ConsumerStopped") {
		s.t.Errorf("the post-mortem says:\n%s", postMortem)
	}
}

func (s *incidentScene) endAfterAStop() {
	id := s.unwatchedEndIsARange("unwatched-stop", func() { s.lagwatch.Stop() })
	s.open("/incident?id=" + id)
	s.await(`[...document.querySelectorAll(".readings title")].filter(reading => reading.textContent.includes("lag 6,")).length >= 2`)
}

// A kill may forget the last points of the chart, but not when the last poll was.
func (s *incidentScene) endAfterAKill() {
	s.unwatchedEndIsARange("unwatched-kill", func() { s.lagwatch.Kill() })
}

// unwatchedEndIsARange ends a fault while lagwatch is down, and returns the incident's id.
func (s *incidentScene) unwatchedEndIsARange(picture string, takeDown func()) (id string) {
	const outage = 3 * time.Second // The curve has one point a second, and needs one for the gap.
	s.start(behindFor(0))
	s.kafka.Commit("billing", "orders", 4)
	s.awaitIncident("the firing", isToldToBoth)
	s.lagwatch.AwaitPolls(8)
	watchedAt := time.Now()
	s.lagwatch.AwaitPolls(3)
	takeDown()
	down := time.Now()
	s.kafka.Commit("billing", "orders", 10)
	time.Sleep(outage)
	restarted := time.Now().Truncate(time.Millisecond)
	s.lagwatch.Start()
	s.lagwatch.AwaitReady()

	incident := s.awaitIncident("the resolves", isSettled)
	from, to := incident.ClearedAfter, incident.Cleared
	if from.Before(watchedAt) || from.After(down) || to.Before(restarted) {
		s.t.Errorf("it ended between %v and %v, and lagwatch was down from %v to %v", from, to, down, restarted)
	}
	s.chatLink(from.Format(time.TimeOnly)+" and ", "[^>]*")
	s.open("/incident?id=" + incident.ID)
	s.expectTexts(durationOfIncident, "Lasted at most .*; ended between "+onTheClock(from)+" and "+onTheClock(to))
	s.expectTexts("#timeline tr:has(.at-not_watched)", onTheClock(from)+" Not watched Not watched for .*"+to.Format(time.TimeOnly)+".*")
	// Each M starts a stroke, so two of them leave a gap.
	s.await(`[...document.querySelectorAll(".chart .line")].map(line => line.getAttribute("d").match(/M/g).length).join() == "2,2"`)
	s.look(picture)
	s.open("/incidents")
	s.expectTexts("#incidents tbody [data-label=Lasted]", "up to .*")
	return incident.ID
}

func (s *incidentScene) holdShowsAsClearing() {
	s.start(behindFor(time.Hour))
	s.kafka.Commit("billing", "orders", 4)
	s.awaitIncident("the firing", isToldToBoth)
	s.lagwatch.AwaitPolls(4)
	s.kafka.Commit("billing", "orders", 10)
	incident := s.awaitIncident("the recovery", (*view.Incident).Clearing)
	span := text.Span(incident.Cleared.Sub(incident.Began))
	expect := func(state string) {
		s.open("/incidents")
		s.expectTexts("#incidents tbody .pill", state)
		s.expectTexts("#incidents tbody [data-label=Lasted]", span)
		s.open("/incident?id=" + incident.ID)
		s.expectTexts(stateOfIncident, state)
		s.expectTexts(durationOfIncident, "Lasted "+span+" from "+onTheClock(incident.Began)+" to "+onTheClock(incident.Cleared))
		s.expectTexts("#timeline tr:has(.at-cleared)", onTheClock(incident.Cleared)+" Cleared .*")
		s.look(strings.ToLower(state))
	}
	s.lagwatch.AwaitPolls(8) // A duration that went on growing would now show it.
	expect("Clearing")

	// A shorter hold ends the incident, however long the browser took.
	s.lagwatch.Reload(s.config(behindFor(time.Second)))
	s.awaitIncident("the resolves", isSettled)
	expect("Resolved")
}

func (s *incidentScene) thirdOutageSaysSo() {
	s.start(behindFor(0))
	var ids []string
	for range 2 {
		s.kafka.Commit("billing", "orders", 4)
		ids = append(ids, s.awaitIncident("a firing", isToldToBoth).ID)
		s.kafka.Commit("billing", "orders", 10)
		s.awaitIncident("its resolves", isSettled)
	}
	s.kafka.Commit("billing", "orders", 4)
	third := s.awaitIncident("the third firing", isToldToBoth)

	s.open(s.chatLink("The third in 24 hours.", "The last one"))
	s.expectTexts(".crumbs", "Incidents / prod / "+ids[1])
	s.open("/incident?id=" + third.ID)
	s.expectTexts(".facts dd:has(a)", "2 earlier incidents · See the last")
	s.look("third")
	s.do(chromedp.Click(".facts a"))
	s.awaitText(".crumbs", ids[1])
	s.expectTexts(".facts dd:has(a)", "1 earlier incident · See the last")
}

// submitSilence sends the form, and returns the alerts that are then silenced, as in "billing on orders".
func (s *incidentScene) submitSilence() (silenced []string) {
	s.t.Helper()
	s.do(chromedp.Evaluate[chromedp.Void](`document.querySelector("[name=token]").focus()`))
	s.press(adminToken)
	s.do(chromedp.Click("#silence button"))
	s.await(`document.querySelector("#silences .end")`)
	var alerts struct{ Items []route.View }
	s.lagwatch.JSON("/api/v1/alerts", &alerts)
	for _, a := range alerts.Items {
		if a.SilencedBy != "" {
			silenced = append(silenced, a.Group+" on "+a.Topic)
		}
	}
	return silenced
}

func (s *incidentScene) awaitFiring(alerts int) {
	s.t.Helper()
	s.lagwatch.AwaitMetrics("the alerts", func(m harness.Metrics) error {
		return m.Is(float64(alerts), "lagwatch_alerts", "alertname=Behind", "state=firing")
	})
}

func (s *incidentScene) linkSilencesItsMessage() {
	s.kafka.CreateTopic("refunds", 1)
	s.kafka.Produce("refunds", 0, 10)
	// Both are behind at the first poll, so they share a message.
	s.kafka.Commit("billing", "orders", 4)
	s.kafka.Commit("ledger", "refunds", 4)
	s.start(behindFor(0) + "teams: [{name: payments, groups: billing|ledger}, {name: search, groups: indexer}]")
	link := s.chatLink("ledger", "Silence")
	s.kafka.Commit("indexer", "orders", 4)  // This is another team's.
	s.kafka.Commit("billing", "refunds", 4) // The message had this group and this topic, but not together.
	s.awaitFiring(4)

	s.open(link)
	s.expectTexts("h2", "These 2 silences match 2 alerts now")
	s.look("silence-link")
	if got, want := s.submitSilence(), []string{"billing on orders", "ledger on refunds"}; !slices.Equal(got, want) {
		s.t.Errorf("%q are silenced, want %q", got, want)
	}
	s.look("silence-link-followed")
}

// TestPageInUseBehindAProxy has the form that asks before it saves a silence that matches nothing.
func (s *incidentScene) commaSeparatesMatchers() {
	s.start(behindFor(0))
	s.kafka.Commit("billing", "orders", 4)
	s.kafka.Commit("ledger", "orders", 4)
	s.awaitFiring(2)

	s.open("/silence")
	s.do(chromedp.Click("#match"))
	s.press("consumergroup=billing, topic=orders")
	s.awaitText("h2", "It matches 1 alert now")
	s.look("silence-comma")
	if got := s.submitSilence(); !slices.Equal(got, []string{"billing on orders"}) {
		s.t.Errorf("%q are silenced", got)
	}

	for cluster, want := range map[string]int{"elsewhere": 0, "prod": 2} {
		if added := addSilence(s.t, s.lagwatch, "kafka_cluster", cluster); added.Matches == nil || *added.Matches != want {
			s.t.Errorf("a script's silence of the cluster %s was answered %+v, want %d matches", cluster, added, want)
		}
	}
}
