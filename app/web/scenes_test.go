package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/engine"
	"lagwatch/alert/notify"
	"lagwatch/alert/wording"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// scene is the group billing, with four static members that look alike, on the four partitions of orders.
// Each partition gets 10 records a second, and the group has kept up for half an hour.
type scene struct {
	rig
	cluster *lagtest.Cluster
	orders  *lagtest.Topic
	billing *lagtest.Group
}

func newScene(tb testing.TB, prepare ...func(*lagtest.Group)) scene {
	s := scene{rig: newRig(tb, nil, "prod"), cluster: newCluster("prod", 90*time.Minute)}
	s.orders, s.billing = s.cluster.Topic("orders", 4), s.cluster.Group("billing")
	for i := range 4 {
		member := logs.Member{ID: fmt.Sprint("id-", i), ClientID: "rdkafka", InstanceID: fmt.Sprint("pod-", i), Host: "/10.0.0.7"}
		s.billing.Members = append(s.billing.Members, member)
	}
	s.billing.Join(s.orders).CatchUp(s.orders)
	for _, change := range prepare {
		change(s.billing)
	}
	s.run(30*time.Minute, 10, 10, 10, 10)
	return s
}

// run takes the records a second that each partition is read at. Partitions beyond those get no commit.
func (s scene) run(d time.Duration, speeds ...int64) {
	seconds := int64(s.cluster.Options.PollInterval / time.Second)
	for end := s.cluster.Now.Add(d); s.cluster.Now.Before(end); {
		for p := range s.orders.Partitions {
			s.orders.Produce(p, 10*seconds)
		}
		for p, speed := range speeds {
			s.billing.Commit(s.orders, p, min(s.orders.Partitions[p].End, s.billing.Committed(s.orders, p)+speed*seconds))
		}
		s.poll(s.cluster)
	}
}

// shows checks the group's page, and returns it.
func (s scene) shows(texts ...string) string {
	s.Helper()
	return s.expect("/group?name=billing", http.StatusOK, texts...)
}

func (s scene) omits(page string, texts ...string) {
	s.Helper()
	for _, text := range texts {
		if strings.Contains(withoutGlossary(page), text) {
			s.Errorf("%q has no place in:\n%s", text, page)
		}
	}
}

// withoutGlossary keeps what a page says of its own subject.
func withoutGlossary(page string) string {
	before, _, _ := strings.Cut(page, `<details id="glossary"`)
	return before
}

func TestPagesShowWhatChanged(t *testing.T) {
	s := newScene(t)
	s.billing.Members = s.billing.Members[:1]
	s.run(40*time.Minute, 3, 3, 3, 3)
	const change = "the group went from 4 members to 1.</li>"
	if seen := matches(`<ul id="observations"[^>]*>(.*?)</ul>`, s.shows()); len(seen) != 1 || !strings.HasSuffix(seen[0], change) {
		t.Errorf("the observations are %q", seen)
	}

	// The engine may skip polls that come as fast as these, so the incident is stored with a known curve.
	changed := s.cluster.PollNow().Group("billing").MemberChanges
	began, ended := changed[0].At, s.cluster.Now
	stored := alert.Incident{
		Record: alert.Record{
			ID: "1", Subject: alert.Subject{Cluster: "prod", Group: "audit", Topic: "orders"},
			Alerts: []string{"ConsumerLagging"}, Severity: notify.Warning, Began: began, Alerted: began, Ended: &ended, Changes: changed,
		},
		Curve: alert.NewCurve(alert.Point{At: began.Add(-time.Minute), Lag: logs.Some[int64](0)}, alert.Point{At: ended, Lag: logs.Some[int64](900)}),
	}
	stored.Log(began, alert.EntryKind(changed[0].Kind), wording.Change(&changed[0]))
	s.sources.Store.Write(engine.PutIncident(&stored)...)
	incident := s.expect("/incident?id=1", http.StatusOK,
		`<span class="dot at-members_changed">Members changed</span>`, ">The group went from 4 members to 1.<")
	for _, page := range []string{s.shows(), incident} {
		listed, lines := matches(`<ol id="changes"[^>]*>(.*?)</ol>`, page), matches(`<path d="M([\d.]+) 0V100"/>`, page)
		if len(listed) != 1 || !strings.HasSuffix(listed[0], change) || len(lines) != 1 {
			t.Errorf("a chart lists %q, and has marks at %q", listed, lines)
		}
	}
}

func TestMarksThatAreCloseShareANumberAndNoneIsDrawnAtAFalseTime(t *testing.T) {
	from := time.Unix(6000, 0)
	at := func(minute int) time.Time { return from.Add(time.Duration(minute) * time.Minute) }
	marks := newChangeMarks(logs.ChangeEvents{
		{Kind: logs.MembersChanged, At: at(-5)},
		{Kind: logs.NotWatched, At: at(-2), Until: at(25)},
		{Kind: logs.MembersChanged, At: at(50)},
		{Kind: logs.PartitionsAdded, At: at(52)},
		{Kind: logs.LogTruncated, At: at(100).Add(time.Millisecond)},
		{Kind: logs.MembersChanged, At: at(101)},
	}, timeAxis{from, at(100)})
	if want := []tick{{"0.0%", "1"}, {"50.0%", "2–3"}, {"100.0%", "4"}}; !slices.Equal(marks.Numbers, want) {
		t.Errorf("the numbers are %v, want %v", marks.Numbers, want)
	}
	if len(marks.Marks) != 4 || marks.Marks[0].Width != 25 || marks.Marks[1].Width != 0 {
		t.Errorf("the marks are %v", marks.Marks)
	}
}

func TestPagesSayWhenACauseIsOver(t *testing.T) {
	s := newScene(t)
	s.billing.Members = s.billing.Members[:1]
	s.run(40*time.Minute, 3, 3, 3, 3)
	s.omits(s.shows("Reading fell from a usual 40/s to 12/s", "<dd>12/s</dd>"), "caught up in", wording.CauseIsOver)
	s.run(12*time.Minute, 20, 20, 20, 20)
	s.shows("is shrinking", ", behind for ", "caught up in", wording.CauseIsOver)
	s.expect("/", http.StatusOK, wording.CauseIsOver)
}

func TestPageTellsAStaticMemberFromTheOthers(t *testing.T) {
	s := newScene(t)
	s.billing.Members[1].InstanceID = "<pod-1>"
	s.run(20*time.Minute, 10, 0, 10, 10)
	page := s.shows()
	s.omits(page, "<pod-1>")
	for _, pattern := range []string{`(?s)id="owners".*?<b class="name">([^<]*)`, `(?s)id="members".*?title="id-1">([^<]*)`, `data-label="Owner"><[^>]*>([^<]*)`} {
		if got := matches(pattern, page)[0]; got != "<pod-1>" {
			t.Errorf("%s first finds %q", pattern, got)
		}
	}
	for _, list := range []string{"groups/partitions", "groups/members"} {
		if got := s.list(list+"?limit=1").fields("client_id", "instance_id"); got != "rdkafka pod-0" {
			t.Errorf("%s gives %q", list, got)
		}
	}
}

func TestPageClaimsOnlyCommitsOfAClientThatDoesNotJoin(t *testing.T) {
	s := newScene(t, func(g *lagtest.Group) { g.Leave().Standalone = true })
	s.run(20 * time.Minute)
	page := s.shows("may still be running", "<dt>Committing</dt>", ">Unmoved 20m<", "Assigned by the client")
	s.omits(page, "<dt>Consuming</dt>", ">Stuck 20m<", ">Reading<", "No owner")
}

func TestLagOnThePagesIncludesTheRecordsWithNoCommit(t *testing.T) {
	s := newScene(t)
	s.orders.Grow(5)
	s.run(20*time.Minute, 10, 10, 10, 10)
	const cell = `data-label="Lag">12,000<small>12,000 with no commit</small>`
	page := s.shows("<dt>Lag</dt><dd>12,000</dd><dd><small>12,000 with no commit", cell, "12,000<small>with no commit", ">No commit<", "leave out the 12,000")
	s.omits(page, "of the log is consumed")
	s.expect("/", http.StatusOK, cell)
	s.expect("/topic?name=orders", http.StatusOK, cell)
	for _, list := range []string{"groups", "groups/topics", "groups/members?limit=1"} {
		if got := s.list(list).fields("lag", "uncommitted_records"); got != "0 12000" {
			t.Errorf("%s gives %q", list, got)
		}
	}
}

func TestTheAuditPageHasTheFiguresOfTheAPI(t *testing.T) {
	s := newScene(t)
	s.orders.Retention.Time = logs.Some(12 * time.Hour)
	s.cluster.Topic("<b>clicks", 1)
	s.run(time.Minute, 10, 10, 10, 10)
	s.expect("/audit", http.StatusOK, "No data would be lost in an outage of 6h", ">12h</td>", "&lt;b&gt;clicks", "Readers that do not commit are invisible")
	s.expect("/audit?outage=1d&load=2", http.StatusOK, "1 of 1 subscription could lose data in an outage of 1d at 2 times")
	s.expect("/api/v1/audit?outage=1d", http.StatusOK, `"verdict":"would_lose"`, `"survives_seconds":43200`)
	s.expect("/audit?load=-1", http.StatusBadRequest, "by how many times")
	s.expect("/topic?name=orders", http.StatusOK, "Last commit 0s ago.")
}

func TestAGroupThatIsNotLateYetShowsHowMuchOfItsAllowanceIsUsed(t *testing.T) {
	s := newScene(t)
	s.run(3 * time.Minute)
	s.shows("has waited 3m of the 10m allowed.", "Waited 3m of the 10m allowed", "which is stall_window", "<dt>Allowance</dt>")
	s.expect("/", http.StatusOK, "has waited 3m of the 10m allowed.", "<dt>OK</dt>")
}

func TestUnknownIsNotZeroAndDangerIsNotGreen(t *testing.T) {
	s := newScene(t)
	s.cluster.Group("silent").Join(s.cluster.Topic("clicks", 1))
	s.orders.Retention.Time = logs.Some(3*time.Minute + 4*time.Second)
	s.run(3 * time.Minute)
	s.omits(s.shows(">Near deletion</span></td>"), ">On time</span></td>")
	if got := s.list("groups/members?group=silent").fields("lag", "lag_seconds"); got != "<nil> <nil>" {
		t.Errorf("a member with no commit has %q", got)
	}
	s.cluster.Down = errors.New("no broker answers")
	s.poll(s.cluster)
	s.omits(s.shows("cannot be read"), "No owner", ">On time</span></td>")
}

func TestEachWordOfASearchMatchesWhatTheRowShows(t *testing.T) {
	s := newScene(t)
	s.cluster.Group("billing-eu").Join(s.cluster.Topic("refunds", 1))
	s.run(20*time.Minute, 10, 0, 10, 10)
	for search, want := range map[string]string{
		"billing": "billing billing-eu", "billing stuck": "billing", "STALLED  orders": "billing", "stuck_partition": "billing",
		"eu bill": "billing-eu", "stuck refunds": "", "tuck": "",
	} {
		if got := strings.Join(rowNames(s.expect("/?q="+url.QueryEscape(search), http.StatusOK)), " "); got != want {
			t.Errorf("%q finds %q, want %q", search, got, want)
		}
	}
}

func TestCommandsForASecuredClusterAskForItsSettings(t *testing.T) {
	s := newScene(t)
	s.run(20*time.Minute, 10, 10, 10, 10)
	s.orders.Retention.Time = logs.Some(30 * time.Minute)
	s.run(28 * time.Minute)
	s.omits(s.shows("kafka-configs.sh"), "client.properties")
	s.Configure(Options{}, []Cluster{{Name: "prod", IsSecured: true}}, 15*time.Second)
	s.shows("--command-config client.properties --alter", "client.properties stands for")
}
