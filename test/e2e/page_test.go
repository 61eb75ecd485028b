//go:build e2e

package e2e

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"lagwatch/internal/fake"
	"lagwatch/internal/text"
	"lagwatch/test/harness"
)

func TestDemoCanBeSeen(t *testing.T) {
	t.Parallel()
	demo := harness.StartDemo(t).AwaitReady()
	prometheus := harness.StartPrometheus(t, demo.Address, dashboardRuleFiles(t)...)
	t.Run("every dashboard query returns data", func(t *testing.T) { dashboardQueriesReturnData(t, prometheus) })
	t.Run("the Prometheus rules see it", func(t *testing.T) { dashboardRulesSeeTheDemo(t, prometheus) })
	t.Run("a browser finds the group that lost data", func(t *testing.T) { pageLeadsToTheLoss(t, demo) })
}

func pageLeadsToTheLoss(t *testing.T, demo *harness.Lagwatch) {
	var alerts struct {
		Items []struct{ Name, Group, Topic, Severity, Incident string }
	}
	harness.Eventually(t, "a critical DataLost", func() error {
		demo.JSON("/api/v1/alerts?state=firing&q=DataLost", &alerts)
		if len(alerts.Items) == 0 || alerts.Items[0].Severity != "critical" {
			return fmt.Errorf("there are %v", alerts.Items)
		}
		return nil
	})
	loss := alerts.Items[0]

	b := startPageBrowser(t)
	b.do(chromedp.Navigate(demo.URL))
	for _, cause := range []string{"No members", "Stuck member", "Stuck partition", "Hot partition", "Consumer slowdown", "Under capacity", "Steady delay"} {
		b.awaitText("#groups .cause", cause)
	}
	b.press("/" + loss.Group)
	b.await(`document.querySelectorAll("#groups tbody tr").length == 1`)
	b.do(chromedp.KeyEvent(kb.ArrowDown), chromedp.KeyEvent(kb.Enter))
	b.awaitText("h1.name", loss.Group)
	b.awaitText("#alerts", "DataLost")
	b.awaitText("#events", "deleted")
	b.await(`document.querySelector(".chart .line").getTotalLength() > 0`)
	b.do(chromedp.Click("#alerts-tab"))
	b.awaitText("#receivers", "Working")
	b.awaitText("#alerts", "terminal: sent")

	for name, path := range map[string]string{
		"overview": "/", "topics": "/topics", "alerts": "/alerts",
		"incidents": "/incidents", "incident": "/incident?id=" + loss.Incident, "report": "/report", "audit": "/audit", "silence": "/silence?alertname=DataLost",
		"group": "/group?name=" + url.QueryEscape(loss.Group), "topic": "/topic?name=" + url.QueryEscape(loss.Topic),
	} {
		b.do(chromedp.Navigate(demo.URL + path))
		b.lookAtEveryWidth(name)
	}
	b.expectQuietConsole()
}

// lookAtEveryWidth takes pictures in light, in dark and on a phone, which the page must fit.
func (b *pageBrowser) lookAtEveryWidth(name string) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(1280, 720))
	for scheme, ground := range map[string]string{"light": "rgb(246, 247, 249)", "dark": "rgb(14, 16, 21)"} {
		b.preferColors(scheme)
		b.await(fmt.Sprintf("getComputedStyle(document.body).backgroundColor == %q", ground))
		b.screenshot(name + "-" + scheme)
	}
	b.do(chromedp.EmulateViewport(360, 740))
	b.await(pageFitsItsWidth)
	b.screenshot(name + "-phone")
}

const pageFitsItsWidth = `[document.documentElement, ...document.querySelectorAll(".card")].every(e => e.scrollWidth <= e.clientWidth)`

func TestPageShowsHostileNamesAsTextAndKeepsItselfFresh(t *testing.T) {
	t.Parallel()
	names := []string{
		"<!channel> @here [x](y) <script>", "=1+1", "\x1b[31mred\x1b[0m", `"><img src=x onerror=console.error(1)>`,
		"</title><script>console.error(2)</script>", "..", "a/b?c=d&e#f+g%20", "line\nbreak", "\u202egnp.exe", "주문", strings.Repeat("long", 100),
	}
	kafka := fake.Start(func(err error) { t.Error(err) })
	t.Cleanup(kafka.Close)
	kafka.CreateTopic("orders", 1)
	kafka.Produce("orders", 0, 100)
	for _, name := range names {
		kafka.Commit(name, "orders", 40)
	}
	receiver := harness.StartReceiver(t)
	lagwatch := harness.StartLagwatch(t, `
poll_interval: 500ms
alerting:
  group_wait: 1s
  rules: [{name: Behind, when: lag > 10}]`, "--bootstrap-server", kafka.Brokers(), "--webhook-url", receiver.URL).AwaitReady()

	b := startPageBrowser(t)
	for _, name := range names {
		b.do(chromedp.Navigate(lagwatch.URL + "/alerts"))
		link := fmt.Sprintf(`[...document.querySelectorAll("#alerts a.row")].find(a => a.textContent == %s)`, pageQuote(text.Line(name)))
		b.await(link)
		b.do(chromedp.Evaluate[chromedp.Void](link + ".click()"))
		b.await(`document.querySelector("h1.name").textContent == ` + pageQuote(text.Line(name)))
		b.await(`document.scripts.length == 1 && document.images.length == 1 && ` + pageFitsItsWidth)
	}

	// A refresh brings new figures, and keeps the keyboard's place.
	b.do(chromedp.Navigate(lagwatch.URL + "/?sort=name"))
	b.press("jjjk")
	focused := `document.activeElement == document.querySelectorAll("a.row")[1]`
	b.await(focused)
	kafka.Produce("orders", 0, 1174)
	b.awaitText("#groups", "1,234")
	b.await(focused)
	b.do(chromedp.EmulateViewport(360, 740))
	b.await(pageFitsItsWidth)

	// A group's page stays on its topic when another becomes worse.
	kafka.CreateTopic("refunds", 1)
	kafka.Commit("=1+1", "refunds", 0)
	b.awaitText("#groups", "on 2 topics")
	b.do(chromedp.Navigate(lagwatch.URL + "/group?name=" + url.QueryEscape("=1+1")))
	b.awaitText("h2", "Topic orders")
	kafka.Produce("refunds", 0, 100)
	kafka.Purge("refunds", 0, 50)
	b.awaitText(".evidence", "refunds")
	b.awaitText("h2", "Topic orders")
	b.expectQuietConsole()

	// When lagwatch goes away the page says so, and it recovers by itself.
	lagwatch.Stop()
	b.awaitText("#offline:not([hidden])", "not answering")
	lagwatch.Start()
	b.await(`document.getElementById("offline").hidden`)
}
