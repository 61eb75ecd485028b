//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"lagwatch/internal/fake"
	"lagwatch/test/harness"
)

// pageWorld is a lagwatch on two clusters, seen through a reverse proxy under a prefix.
type pageWorld struct {
	*pageBrowser
	kafka     *fake.Cluster
	stopKafka func()
	lagwatch  *harness.Lagwatch
	receiver  *harness.Receiver
	chat      *harness.Receiver
	site      string
}

const pageFamily = "family-👨\u200d👩"

func startPageWorld(t *testing.T) *pageWorld {
	fail := func(err error) { t.Error(err) }
	w := &pageWorld{kafka: fake.Start(fail), receiver: harness.StartReceiver(t), chat: harness.StartReceiver(t)}
	staging := fake.Start(fail)
	t.Cleanup(staging.Close)
	w.stopKafka = sync.OnceFunc(w.kafka.Close)
	t.Cleanup(w.stopKafka)
	staging.CreateTopic("calm", 1)
	staging.Commit("idle", "calm", 0)
	w.kafka.CreateTopic("orders", 60, "retention.ms=99960000", "retention.bytes=1048576")
	w.kafka.Produce("orders", 7, 100)
	w.kafka.Commit("billing", "orders", make([]int64, 60)...)
	for i := range 13 {
		topic := fmt.Sprint("topic-", i)
		w.kafka.CreateTopic(topic, 1)
		w.kafka.Commit("billing", topic, 0)
	}
	w.kafka.CreateTopic("audit", 1)
	w.kafka.Produce("audit", 0, 9)
	w.kafka.Commit("doomed", "audit", 1)
	w.kafka.Commit(pageFamily, "topic-0", 0)

	var serve func(*harness.Lagwatch)
	w.site, serve = proxyWithAPrefix(t)
	w.lagwatch = harness.StartLagwatch(t, fmt.Sprintf(`
poll_interval: 500ms
clusters: [{name: prod, brokers: [%s]}, {name: staging, brokers: [%s]}]
web: {external_url: %q}
alerting:
  group_wait: 1s
  rules: [{name: Behind, when: lag > 10}]`, w.kafka.Brokers(), staging.Brokers(), w.site),
		"--webhook-url", w.receiver.URL, "--slack-url", w.chat.URL, "--web.admin-token-file", harness.WriteFile(t, t.TempDir(), "token", "sesame\n")).AwaitReady()
	serve(w.lagwatch)
	w.pageBrowser = startPageBrowser(t)
	return w
}

// proxyWithAPrefix returns the address of a reverse proxy, and a function that starts it in front of a daemon.
func proxyWithAPrefix(t *testing.T) (site string, serve func(*harness.Lagwatch)) {
	const prefix = "/tools/lagwatch"
	proxy := httptest.NewUnstartedServer(nil)
	return "http://" + proxy.Listener.Addr().String() + prefix, func(daemon *harness.Lagwatch) {
		proxy.Config.Handler = http.StripPrefix(prefix, &httputil.ReverseProxy{
			Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: daemon.Address}) },
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		})
		proxy.Start()
		t.Cleanup(proxy.Close)
	}
}

// browse opens a browser on a daemon, through such a proxy.
func browse(t *testing.T, daemon *harness.Lagwatch) *pageWorld {
	site, serve := proxyWithAPrefix(t)
	serve(daemon)
	return &pageWorld{pageBrowser: startPageBrowser(t), lagwatch: daemon, site: site}
}

func (w *pageWorld) open(path string) { w.t.Helper(); w.do(chromedp.Navigate(w.site + path)) }

func (w *pageWorld) run(script string) { w.t.Helper(); w.do(chromedp.Evaluate[chromedp.Void](script)) }

// click finds and clicks in one step, so that no refresh comes between.
func (w *pageWorld) click(selector string) {
	w.t.Helper()
	w.await(fmt.Sprintf("document.querySelector(%q)", selector))
	w.run(fmt.Sprintf("document.querySelector(%q).click()", selector))
}

// The steps share a browser and a daemon, and the last ones break the cluster.
func TestPageInUseBehindAProxy(t *testing.T) {
	t.Parallel()
	w := startPageWorld(t)
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"links keep the cluster and the search", w.linksKeepTheirPlace},
		{"a chosen status keeps its chip", w.chipStays},
		{"paging keeps the view and the other list", w.pagingStays},
		{"figures and names are shown as they are", w.figuresAreExact},
		{"search finds what the rows show", w.searchFindsRows},
		{"a message links to a silence, which can be ended", w.silenceFromMessage},
		{"silences that match nothing are confirmed first", w.silencesAreConfirmed},
		{"an incident has its timeline, offsets and chart", w.incidentIsTold},
		{"nothing looks healthy once lagwatch stops", w.offlineShows},
		{"an outage and a restart keep what was known", w.outageKeepsFigures},
	} {
		if !t.Run(step.name, func(t *testing.T) { w.t = t; step.run() }) {
			return
		}
	}
}

func (w *pageWorld) linksKeepTheirPlace() {
	for _, path := range []string{"/alerts?cluster=prod", "/group?cluster=prod&name=billing", "/group?cluster=prod&name=none"} {
		w.open(path)
		w.await(`[...document.querySelectorAll("a[href]:not(.chooses a, [href=metrics])")].every(a => a.href.includes("prod"))`)
	}
	w.open("/?cluster=prod&q=bill")
	w.click("#groups a.row")
	w.click(".crumbs a")
	w.await(`document.getElementById("search").value == "bill" && location.search.includes("cluster=prod")`)
	w.run(`search.value = ""; search.dispatchEvent(new Event("input"))`)
	w.await(`[...document.querySelectorAll("#clusters a")].every(a => !a.search.includes("q="))`)
}

func (w *pageWorld) chipStays() {
	w.open("/?status=ok")
	w.press("/zebra")
	w.awaitText(".empty", "No group matches")
	w.awaitText(".chips [aria-current]", "OK 0")
}

func (w *pageWorld) pagingStays() {
	w.open("/group?cluster=prod&name=billing&topic=orders")
	w.click("#page-next")
	w.awaitText(".pager", "51–60 of 60")
	w.run(`document.getElementById("topics").scrollIntoView(); scrollBy(0, -20)`)
	w.click("#topics-next")
	w.awaitText(".pager", "11–14 of 14")
	w.awaitText(".pager", "51–60 of 60")
	w.click("#topics tr:last-child a.row")
	w.awaitText("h2", "Topic topic-9")
	w.await(`scrollY > 0 && document.querySelectorAll("#topics tbody tr").length == 4`)
	w.open("/group?cluster=prod&name=billing&topic=deleted")
	w.awaitText("#missing-topic", "nothing on deleted")
}

func (w *pageWorld) figuresAreExact() {
	w.open("/topics?q=orders")
	w.awaitText("#topics", "1d3h46m or 1.0 MiB per partition")
	w.open("/group?cluster=prod&name=billing&topic=orders&sort=partition")
	w.awaitText("#alerts", "UTC")
	w.click(`#partitions a.sort[href*="sort=lag"]`)
	w.await(`document.querySelector("#partitions tbody th").innerText == "7"`)
	w.open("/")
	w.press(`/\u200d`)
	w.await(`document.querySelectorAll("#groups tbody tr").length == 1`)
	w.awaitText("#groups", "family-")
}

func (w *pageWorld) searchFindsRows() {
	w.kafka.Purge("audit", 0, 5)
	for _, word := range []string{"DataLost", "deleted", "prod"} {
		w.open("/alerts?q=" + word)
		w.awaitText("#events", "doomed")
	}
	w.open("/alerts?q=lag+is+100")
	w.awaitText("#alerts", "Behind")
	w.open("/alerts?q=prod")
	w.awaitText("#alerts", "Behind")
	w.kafka.DeleteGroups("doomed")
	w.await(`document.querySelector("#events a.row:not([href])")`)
	w.open("/alerts?q=zebra")
	w.awaitText(".empty", "None matches")
}

func (w *pageWorld) offlineShows() {
	w.open("/alerts")
	w.awaitText("#alerts", "webhook: sent")
	w.open("/?cluster=staging")
	w.awaitText("h1", "nothing needs attention")
	w.run(`document.querySelector("main").style.minHeight = "300vh"; scrollTo(0, 1000); getSelection().selectAllChildren(document.querySelector("h1"))`)
	w.lagwatch.Stop()
	w.await(`document.title.startsWith("No answer") && !document.body.innerText.includes("nothing needs attention")`)
	w.await(`scrollY > 0 && offline.getBoundingClientRect().top > 0 && getComputedStyle(document.getElementById("head")).filter == "grayscale(1)"`)
	w.lagwatch.Start()
	w.await(`offline.hidden && document.title.includes("Groups")`)
}

func (w *pageWorld) outageKeepsFigures() {
	w.open("/alerts")
	w.awaitText("#receivers", "Working")
	w.kafka.Produce("orders", 7, 4221)
	w.awaitText("#alerts", "4,321")
	w.stopKafka()
	w.awaitText("#notices", "prod cannot be read")
	w.awaitText("#alerts", "4,321")
	w.lagwatch.Stop()
	w.lagwatch.Start()
	w.lagwatch.AwaitReady().AwaitPolls(2)
	w.open("/group?cluster=prod&name=billing&topic=orders")
	w.awaitText("#alerts", "4,321")
	w.await(`document.title.startsWith("Stale") && !document.body.innerText.includes("0 partitions")`)
}

func (w *pageWorld) silenceFromMessage() {
	var link string
	harness.Eventually(w.t, "a link to the form", func() error {
		for _, request := range w.chat.Requests() {
			body := strings.NewReplacer(`\u0026`, "&", "amp;", "").Replace(string(request.Body))
			if link = regexp.MustCompile(`/silence\?alertname=Behind[^|]*`).FindString(body); link != "" {
				return nil
			}
		}
		return fmt.Errorf("none in %d messages", len(w.chat.Requests()))
	})
	w.open(link)
	w.awaitText("h2", "It matches 1 alert now")
	w.lookAtEveryWidth("silence")
	w.do(chromedp.EmulateViewport(1280, 800))
	w.run(`document.querySelector("[name=comment]").focus()`)
	w.press("kafka job/move")
	w.submit("guess")
	w.awaitText("#refused", "token is wrong")
	w.run(`match.value = "kafka_cluster=staging"; match.dispatchEvent(new Event("input"))`)
	w.awaitText("h2", "It matches no alert now")
	w.run(`match.value = "kafka_cluster=prod"`)
	w.submit("sesame")
	w.awaitText("#silences", "kafka job/move")
	w.awaitText("#alerts", "Silenced")
	w.open("/alerts?cluster=staging")
	w.awaitText(".empty", "Nothing is silenced")

	w.open("/alerts?cluster=prod")
	w.click("#silences .end")
	w.awaitText("h1", "End silence")
	w.submit("sesame")
	w.awaitText(".empty", "Nothing is silenced")
}

func (w *pageWorld) silencesAreConfirmed() {
	w.open("/silence")
	w.run(`match.value = "consumergroup=billing, topic=orders\nor\n{kafka_cluster=\"elsewhere\"}"`)
	w.submit("sesame")
	w.awaitText("#refused", "matches no alert now")
	w.awaitText("h2", "These 2 silences match 1 alert now")
	w.awaitText("#body .notice", "No alert matches kafka_cluster=elsewhere")
	w.await(`match.value.includes("billing, topic") && document.querySelector("[name=token]").value == ""`)
	w.lookAtEveryWidth("silence-confirmation")
	w.do(chromedp.EmulateViewport(1280, 800))
	w.submit("sesame")
	w.awaitText("#silences", "consumergroup=billing topic=orders")
	w.awaitText("#silences", "kafka_cluster=elsewhere")

	for _, left := range []int{1, 0} {
		w.click("#silences .end")
		w.awaitText("h1", "End silence")
		w.submit("sesame")
		w.await(fmt.Sprintf(`document.getElementById("silenced") && document.querySelectorAll("#silences .end").length == %d`, left))
	}
}

func (w *pageWorld) submit(token string) {
	w.t.Helper()
	w.run(fmt.Sprintf(`document.querySelector("[name=token]").value = %q`, token))
	w.click("#silence button")
}

func (w *pageWorld) incidentIsTold() {
	w.open("/incidents?q=doomed")
	w.click("#incidents a.row")
	w.awaitText("#ranges tbody", "ost\t0\t1\nwritten ")
	w.awaitText("#ranges tbody", "\t4\nwritten by ")
	w.open("/incidents?q=behind")
	w.click("#incidents a.row")
	w.awaitText("#timeline", "kafka job/move")
	w.awaitText("#timeline", "Silence ended")
	w.click("h1 a")
	w.awaitText("h2", "60 partitions")
	w.await(`document.querySelector(".chart rect.incident") && /\d\d:\d\d/.test(document.querySelector(".times").textContent)`)
	w.run(`document.querySelector(".readings").scrollIntoView({block: "center"})`)
	centre, err := chromedp.Run(w.ctx, chromedp.Evaluate[[]float64](`(b => [b.x + b.width / 2, b.y + b.height / 2])(document.querySelector(".readings").getBoundingClientRect())`))
	harness.Must(w.t, err)
	for _, touch := range []input.DispatchTouchEventParams{
		{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: centre[0], Y: centre[1]}}}, {Type: "touchEnd", TouchPoints: []*input.TouchPoint{}},
	} {
		_, err = chromedp.Call(w.ctx, input.DispatchTouchEvent, touch)
		harness.Must(w.t, err)
	}
	w.awaitText("#reading", "UTC: lag 100")
	w.click("#report-tab")
	w.awaitText("#report", "doomed")
}
