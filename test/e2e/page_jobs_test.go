//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"lagwatch/internal/fake"
	"lagwatch/test/harness"
)

// jobs is an engineer at the page, behind a prefix. The clusters prod and west both have the group doomed, which has lost
// data. The team pay owns no topic, and has adopted groups from the 80 days of history.
type jobs struct {
	*pageWorld
	ready time.Time
}

func startJobs(t *testing.T) *jobs {
	prod, west := fake.Start(func(err error) { t.Error(err) }), recordCluster(t, 0)
	stopProd := sync.OnceFunc(prod.Close)
	t.Cleanup(stopProd)
	prod.CreateTopic(recordTopic, 1)
	prod.Commit(recordGroup(7), recordTopic, 0)
	for _, c := range []*fake.Cluster{prod, west} {
		c.CreateTopic("audit", 1)
		c.Produce("audit", 0, 300)
		c.Commit("doomed", "audit", 40)
	}
	prod.CreateTopic("orders", 1)
	prod.Commit("billing", "orders", 0)

	daemon := harness.StartLagwatch(t, fmt.Sprintf(`
poll_interval: 500ms
clusters: [{name: prod, brokers: [%s]}, {name: west, brokers: [%s]}]
teams: [{name: pay, groups: ["doomed", "billing", "payments-.*"]}]
alerting: {group_wait: 1s}`, prod.Brokers(), west.Brokers()),
		"--webhook-url", harness.StartReceiver(t).URL, "--web.admin-token-file", harness.WriteFile(t, t.TempDir(), "token", "sesame\n")).AwaitReady()
	daemon.Stop()
	fillRecord(t, filepath.Join(daemon.Dir, "data"), 80)
	daemon.Start()
	daemon.AwaitReady().AwaitPolls(4)
	prod.Purge("audit", 0, 100)
	west.Purge("audit", 0, 100)

	j := &jobs{pageWorld: browse(t, daemon), ready: time.Now()}
	j.kafka, j.stopKafka = prod, stopProd
	return j
}

// The steps share a browser and a daemon, and the last one breaks the cluster.
func TestPageFinishesEverydayJobs(t *testing.T) {
	t.Parallel()
	j := startJobs(t)
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"a group that is not late yet says why, on a phone too", j.whyNotLate},
		{"a loss gives its offsets and its post-mortem", j.downloads},
		{"dates can be chosen, typed and cleared", j.dates},
		{"each word of a search matches the screen", j.search},
		{"the cluster and the team hold everywhere", j.scopeHolds},
		{"a team has the topics and the history of its groups", j.teamHasItsOwn},
		{"two clicks add one silence, and errors use the form's words", j.silenceOnce},
		{"unknown is not zero, and danger is not green", j.unknownAndDanger},
		{"the last hour and a new group outlive a kill", j.acrossAKill},
		{"a command is copied, and a paused page shows an outage", j.copyThenOutage},
	} {
		if !t.Run(step.name, func(t *testing.T) { j.t = t; step.run() }) {
			return
		}
	}
}

func (w *pageWorld) text(script string) string {
	w.t.Helper()
	got, err := chromedp.Run(w.ctx, chromedp.Evaluate[string](script))
	harness.Must(w.t, err)
	return got
}

func (j *jobs) whyNotLate() {
	j.kafka.ProduceAt("orders", 0, 10_810, time.Now().Add(-3*time.Minute))
	j.do(chromedp.EmulateViewport(360, 740))
	j.open("/group?name=billing")
	j.await(`/^Waited \d\S* of the 10m allowed$/.test(waited.innerText)`)
	j.awaitText("#guesses", "Data may wait 10m, which is stall_window.")
	j.do(chromedp.Click(".explains"))
	j.awaitText("#glossary dd", "The lag may still be large, or rising.")
	j.await(`glossary.getBoundingClientRect().top < innerHeight && ` + pageFitsItsWidth)
	j.lookAtEveryWidth("glossary")
	j.do(chromedp.EmulateViewport(1280, 800))
}

// download fetches what a link would save.
func (j *jobs) download(id string) (content string) {
	j.await(fmt.Sprintf(`document.getElementById(%q).hasAttribute("download")`, id))
	j.run(fmt.Sprintf(`window.file = null; fetch(document.getElementById(%q).href).then(async r => window.file = r.headers.get("Content-Disposition") + "\n" + await r.text())`, id))
	j.await("window.file")
	return j.text("window.file")
}

func (j *jobs) downloads() {
	j.open("/group?cluster=west&name=doomed")
	j.awaitText("#incidents", "DataLost")
	j.open("/group?cluster=prod&name=doomed")
	j.awaitText("#incidents", "Told webhook")
	j.kafka.Commit("doomed", "audit", 211) // It was reset to earliest, and has read on.
	j.click("#incidents a.row")
	j.awaitText("#ranges", "Possibly skipped")
	j.awaitText(".tiles", "Lost, at most\n171")
	j.lookAtEveryWidth("loss")
	j.do(chromedp.EmulateViewport(1280, 800))

	offsets, postMortem := j.download("offsets"), j.download("post-mortem")
	secureAssertHolds(j.t, offsets, "attachment; filename=", ",possible,to_is_exclusive\n", ",lost,40,100,", ",skipped,100,211,")
	if !strings.HasSuffix(offsets, ",true,true\n") {
		j.t.Errorf("the skipped range is not marked as possible:\n%s", offsets)
	}
	secureAssertHolds(j.t, postMortem, "-post-mortem.md", ": `doomed` on `audit`", "| 0 | Possibly skipped | 100 | 210 |")
	if strings.ContainsAny(postMortem, `\_&`) {
		j.t.Errorf("the post-mortem has an escape or a code:\n%s", postMortem)
	}
	id := j.text(`new URLSearchParams(location.search).get("id")`)
	if printed := harness.RunLagwatch(j.t, "incidents", id, "--url", j.site, "-o", "csv").Stdout; printed == "" || !strings.HasSuffix(offsets, printed) {
		j.t.Errorf("the command prints\n%s\nand the page gives\n%s", printed, offsets)
	}
}

func (j *jobs) dates() {
	var stored struct{ Began time.Time }
	j.lagwatch.JSON("/api/v1/incidents/"+recordID(30), &stored)
	day := stored.Began.UTC().Format(time.DateOnly)
	j.open("/incidents?cluster=prod")
	j.press("/payments")
	j.awaitText("h1", "80 incidents")
	j.run(fmt.Sprintf(`for (const field of dates.querySelectorAll("[type=date]")) field.value = %q`, day))
	j.click("#dates button")
	j.awaitText("#filters", "History until "+day)
	j.await(`search.value == "payments" && location.search.includes("cluster=prod") && document.querySelectorAll("#incidents a.row").length <= 2`)
	j.awaitText("#incidents", recordID(30))
	j.lookAtEveryWidth("dates")
	j.do(chromedp.EmulateViewport(1280, 800))

	j.click("#report-tab")
	j.awaitText("#report", recordGroup(30))
	j.click("[aria-label=Period] a:last-child") // last month
	j.await(`document.querySelector("[aria-label=Period] a:last-child[aria-current]") && dates.since.value.endsWith("-01")`)
	for _, left := range []int{1, 0} {
		j.click("#filters a")
		j.await(fmt.Sprintf(`document.querySelectorAll("#filters a").length == %d`, left))
	}
	j.open("/incidents?since=" + day)
	j.awaitText("#filters", "History since "+day)
}

func (j *jobs) search() {
	for _, c := range []struct{ page, words, table string }{
		{"/", "doomed losing west", "#groups"}, {"/incidents", "group-79 no members", "#incidents"}, {"/incidents", "doomed cause unknown west", "#incidents"},
	} {
		j.open(c.page)
		j.press("/" + c.words)
		j.await(fmt.Sprintf(`document.querySelectorAll("%s tbody tr").length == 1`, c.table))
	}
	j.open("/incidents")
	j.press("/" + recordID(70)[:11])
	j.awaitText("h1", "10 incidents")
}

func (j *jobs) scopeHolds() {
	j.open("/?cluster=west&team=pay")
	for _, link := range []string{
		"#groups a.row", "h2 a.name", "#groups a.row", "#events small a", "#incidents a.row", "h1 a", "#report-tab", "a.count", "#audit-tab", "#alerts-tab", "#new-silence",
	} {
		from := j.text("location.href")
		j.click(link)
		j.await(fmt.Sprintf(`location.href != %q && /cluster=west.*team=pay/.test(location.search)`, from))
	}
	j.await(`match.value == "kafka_cluster=west\nteam=pay"`)
	j.open("/?cluster=west&team=pey")
	j.awaitText(".empty", "No team is named \"pey\"; you may mean pay.")
	j.click("#mended")
	j.awaitText("#groups", "doomed")
}

func (j *jobs) teamHasItsOwn() {
	j.open("/topics?team=pay&cluster=prod")
	j.awaitText("h1", "3 topics")
	j.open("/report?team=pay&since=90d&q=" + recordGroup(7))
	j.awaitText("#report a.count", "1")
	j.click("#report a.count")
	j.awaitText("h1", "1 incident of "+recordGroup(7))
}

func (j *jobs) silenceOnce() {
	j.open("/silence?cluster=west")
	j.run(`silence.duration.value = "2y"`)
	j.submit("sesame")
	j.awaitText("#refused", "“For”: a silence must end within a year")
	j.run(`silence.duration.value = "1h"; match.value = "consumergroup=doomed"`)
	j.submit("sesame")
	j.awaitText("#refused", "would also apply to prod")
	// A second click may cancel the first request before it leaves, so here both are sure to arrive.
	j.run(`match.value += ", kafka_cluster=west"; silence.token.value = "sesame"
		fetch(silence.action, {method: "POST", body: new URLSearchParams(new FormData(silence))}).then(() => silence.querySelector("button").click())`)
	j.await(`document.querySelectorAll("#silences tbody tr").length == 1`)
}

func (j *jobs) unknownAndDanger() {
	j.kafka.CreateTopic("brief", 1, "retention.ms=300000")
	j.kafka.Commit("hurried", "brief", 0)
	j.kafka.ProduceAt("brief", 0, 5, time.Now().Add(-270*time.Second))
	j.open("/group?cluster=prod&name=hurried")
	j.awaitText("#partitions .pill", "Near deletion")
	j.kafka.CreateTopic("clicks", 1)
	member := j.kafka.Join("silent", []string{"clicks"})
	defer member.Leave()
	j.open("/group?cluster=prod&name=silent")
	j.await(`document.querySelector("#members [data-label=Partitions]").innerText == "1" && document.querySelector("#members [data-label=Lag]").innerText == "–"`)
}

func (j *jobs) acrossAKill() {
	time.Sleep(time.Until(j.ready.Truncate(time.Minute).Add(2*time.Minute + 2*time.Second))) // Two minutes have then begun.
	j.lagwatch.Stop()                                                                        // This saves the time that was watched.
	j.lagwatch.Start()
	j.lagwatch.AwaitReady().AwaitPolls(4)
	j.kafka.Commit("newcomer", "orders", 10_810)
	j.open("/?q=newcomer")
	j.awaitText("#groups", "newcomer")
	j.lagwatch.Kill()
	killed := time.Now().UTC()
	j.lagwatch.Start()
	j.lagwatch.AwaitReady().AwaitPolls(4)

	j.open("/report?cluster=prod&since=1m&until=" + killed.Add(-10*time.Second).Format(time.RFC3339))
	notWatched := `[...document.querySelectorAll("#report tbody tr")].find(r => r.innerText.includes(%q)).querySelector("[data-label='Not watched']").innerText`
	j.await(fmt.Sprintf(notWatched+` == "100%%" && parseFloat(`+notWatched+`) < 50`, "newcomer", "billing"))

	j.open("/group?cluster=prod&name=billing")
	j.click("#spans a")
	j.awaitText("#spans [aria-current]", "1 hour")
	for _, minute := range []time.Time{j.ready.Add(time.Minute), j.ready.Add(2 * time.Minute)} {
		j.await(fmt.Sprintf(`[...document.querySelectorAll(".readings title")].some(t => /%s:0\d.UTC: lag \d/.test(t.textContent))`, minute.UTC().Format("15:04")))
	}
}

// copyCommand clicks as a mouse does, since only that may copy, and returns what the browser copied.
func (w *pageWorld) copyCommand(holding string) string {
	w.t.Helper()
	w.awaitText(".command pre", holding)
	w.click("#pause") // A refresh would replace the button under the mouse.
	w.run(fmt.Sprintf(`document.addEventListener("copy", () => window.copied = getSelection().toString())
		;[...document.querySelectorAll(".command")].find(c => c.innerText.includes(%q)).querySelector("button").id = "wanted"`, holding))
	w.do(chromedp.Click("#wanted"))
	w.await(`window.copied && getSelection().isCollapsed`)
	return w.text("window.copied")
}

func (j *jobs) copyThenOutage() {
	j.kafka.Join("copier", []string{"audit"}).Leave() // A group that no member has joined is offered no reset.
	j.kafka.Commit("copier", "audit", 40)
	j.open("/group?cluster=prod&name=copier")
	secureAssertHolds(j.t, j.copyCommand("--reset-offsets"), "kafka-consumer-groups.sh --bootstrap-server", "--dry-run")
	j.awaitText(".copy", "Copied")
	j.stopKafka()
	j.awaitText("#notices", "prod cannot be read")
	j.await(`document.title.startsWith("Stale") && getComputedStyle(document.getElementById("body")).filter == "grayscale(1)"`)
	j.screenshot("paused-outage")
	j.click("#pause")
	j.await(`document.querySelector("#body .stale") && !/No owner/.test(document.body.innerText)`)
}
