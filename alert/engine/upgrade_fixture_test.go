package engine

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/internal/setting"
	"lagwatch/internal/store"
)

// The files in testdata/upgrade were written by the releases themselves: format 1 by commit 31ab637, and
// format 2 by commit 0fc1206. Each release ran the scene below on its own scripted cluster and fake clock,
// in a test beside its world_test.go, and was then stopped. Each .db.gz is the state file that it left, and each
// .json.gz holds the fields of the type release. They must never be made again by later code.
//
// The receivers are those of upgradeReceivers. From minute 20 of the scene's 43:
//
//   - chat, oncall and the second address of am are down, and deaf answers 504, so it may have taken what it was sent.
//   - ops and pager go on accepting everything.
//
// And throughout:
//
//   - picky refuses job-refused with 400, which is tried again. It and chat reject job-rejected with 422, which is
//     given up. A reload at minute 32 queues that firing again.
//   - fussy rejects the reminder of job-old. In format 2 it also refuses the resolve of job-flap, whose next firing overtakes it.
//
// The groups are these:
//
//   - trio-a, trio-b, trio-c, over, clearing and stages stall together, and so share a PagerDuty alert. The resolve of
//     trio-c is delivered, those of trio-b and over are queued, and clearing is within its keep_firing_for.
//   - stages then loses records, which is a second stage of its incident. twice loses some before the outage, and
//     more 20 minutes later. That is a further loss of one incident in format 2, and a second alert in format 1.
//   - late fires during the outage. brief fires and ends during it, and so does the loss of spill.
//   - hushed is silenced, job-old has fired for over four hours, and job-pending has served 11 minutes of an hour's for.
//   - blind reads a partition that cannot be read, so PartitionsUnknown fires.
//
// Format 1 had no history, no teams and no alerts about receivers. Format 2 also holds 45 incidents that ended
// over the 90 days before, ReceiverFailing and TeamFileBroken. The file of the team pay broke at minute 34,
// when its PagerDuty receiver had accepted the alert of pay-1 and had that of pay-2 queued.
var releases = []string{"outage-format-1", "outage-format-2"}

// release is what an earlier release showed and sent. No code of the conversion had a part in it.
type release struct {
	file      []byte
	StoppedAt time.Time `json:"stopped_at"`

	// These three are Kafka at that time. Unread says that a partition of orders could not be read.
	Topics []recordedTopic
	Groups []recordedGroup
	Unread bool

	// These are what its pages showed. Alerts are worded as for expectAlerts.
	Alerts                              []string
	Silences, Events, Incidents, Report []map[string]any

	// Before is what its receivers were sent until it stopped, without the prose. After is what they were sent in
	// its next 90 seconds, when that same release was started again with every receiver and the team's file mended.
	Before, After []request
}

type recordedTopic struct {
	Name    string
	Start   int64
	Batches []struct {
		At      time.Time
		Records int64
	}
}

type recordedGroup struct {
	Name, Topic string
	Commit      int64
	Reads       bool
}

// request is a post to a receiver's address.
type request struct {
	Host, ID string
	At       time.Time
	Status   int
	Body     json.RawMessage
}

func gunzip(t *testing.T, name string) []byte {
	t.Helper()
	packed, err := os.ReadFile(filepath.Join("testdata", "upgrade", name))
	must(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	content, err := io.ReadAll(reader)
	must(t, err)
	return content
}

func loadRelease(t *testing.T, name string) *release {
	t.Helper()
	r := &release{file: gunzip(t, name+".db.gz")}
	must(t, json.Unmarshal(gunzip(t, name+".json.gz"), r))
	return r
}

// hasHistory is false for format 1, which had no teams either.
func (r *release) hasHistory() bool { return r.Incidents != nil }

func upgradeRules() (rules []alert.Rule) {
	for _, name := range []string{"Old", "Rejected", "Refused", "Flap", "Past", "Pending"} {
		rule := behind("lag > 50")
		rule.Name, rule.Groups = name, setting.MustPatterns("job-"+strings.ToLower(name)+".*")
		if name == "Pending" {
			rule.For = new(time.Hour)
		}
		rules = append(rules, rule)
	}
	for _, name := range []string{"ConsumerStalled", "ConsumerLagging"} {
		rule := off(name)
		rule.Groups = setting.MustPatterns("job-.*")
		rules = append(rules, rule)
	}
	return rules
}

func pagerOfWarnings(name string) notify.Receiver {
	r := pagerDuty(name)
	r.MinSeverity = notify.Warning
	return r
}

func upgradeReceivers() notify.Receivers {
	return notify.Receivers{
		webhook("ops"), webhook("chat"), webhook("picky"),
		pagerOfWarnings("pager"), pagerOfWarnings("oncall"), pagerOfWarnings("deaf"), pagerOfWarnings("fussy"),
		{Name: "am", Alertmanager: &notify.Alertmanager{URLs: []setting.Secret{address("am-1"), address("am-2")}}},
	}
}

// upgrade is a world that takes over where a release stopped.
type upgrade struct {
	*world
	old *release
}

// inUpgrade runs a test at the moment when a release stopped. Its file is in place, and nothing has opened it.
func inUpgrade(t *testing.T, name string, test func(*upgrade)) {
	old := loadRelease(t, name)
	inWorld(t, upgradeRules(), func(w *world) {
		w.stop()
		w.stop = func() {}
		w.wait(time.Until(old.StoppedAt))
		must(t, os.WriteFile(filepath.Join(w.dir, store.FileName), old.file, 0o600))
		w.config.Receivers = upgradeReceivers()
		if old.hasHistory() {
			pay := team("pay", pagerOfWarnings("pay"))
			pay.File = "pay.yaml"
			w.config.Teams = route.Teams{pay}
		}
		u := &upgrade{w, old}
		u.restoreKafka()
		test(u)
	})
}

func afterEachRelease(t *testing.T, test func(*upgrade)) {
	for _, name := range releases {
		t.Run(name, func(t *testing.T) { inUpgrade(t, name, test) })
	}
}

func (u *upgrade) restoreKafka() {
	for _, recorded := range u.old.Topics {
		topic := u.Topic(recorded.Name, 1)
		for _, batch := range recorded.Batches {
			u.Now = batch.At
			topic.Produce(0, batch.Records)
		}
		topic.DeleteBefore(0, recorded.Start)
	}
	u.Now = time.Now()
	for _, group := range u.old.Groups {
		topic := u.Topics[group.Topic]
		u.Group(group.Name).Join(topic).Commit(topic, 0, group.Commit)
	}
	if u.old.Unread {
		u.Group("blind").Join(u.orders).CatchUp(u.orders)
		u.orders.Partitions[2].Unread = true
	}
}

// open starts today's engine, and gives the judge what the state file remembers.
func (u *upgrade) open() {
	u.start()
	memory, err := u.state.Memory(u.Name)
	must(u.t, err)
	u.Resume(memory)
}

// traffic carries the scene on, with the same groups reading.
func (u *upgrade) traffic() {
	for _, topic := range u.old.Topics {
		u.Topics[topic.Name].Produce(0, 10)
	}
	for _, group := range u.old.Groups {
		if group.Reads {
			u.Group(group.Name).CatchUp(u.Topics[group.Topic])
		}
	}
}

func (u *upgrade) mendKafka() {
	for i := range u.old.Groups {
		u.old.Groups[i].Reads = true
	}
	u.orders.Partitions[2].Unread = false
}

// recoverAll mends every fault, and waits until the last alert has ended.
func (u *upgrade) recoverAll() {
	u.t.Helper()
	u.mendKafka()
	u.run(30*time.Minute, u.traffic)
	u.expectAlerts()
}

// news is what one request says of one alert.
type news struct {
	host, message string
	// alert is a name and a subject. PagerDuty is told only the name, and that only in a trigger.
	alert string
	// key is what the receiver follows an alert by: its dedup_key, or else its labels.
	key              string
	firing, accepted bool
	// inDoubt says that the request got no clear answer.
	inDoubt  bool
	incident string
	startsAt time.Time
	// body is the whole request, in which a summary lists its alerts.
	body string
}

func (n news) isPage() bool { return strings.HasPrefix(n.key, "msg_") }

// isLease says that it went to Alertmanager, to which every alert is restated each minute.
func (n news) isLease() bool { return strings.HasPrefix(n.host, "am-") }

const summaryOfMissed = "MissedAlerts"

func (u *upgrade) newsIn(requests []request) (all []news) {
	for _, r := range requests {
		var payload struct {
			Alerts  []heardAlert
			Action  string `json:"event_action"`
			Key     string `json:"dedup_key"`
			Payload *struct{ Class string }
		}
		n := news{host: r.Host, message: r.ID, body: string(r.Body)}
		n.accepted, n.inDoubt = r.Status == http.StatusOK, r.Status == http.StatusGatewayTimeout
		if n.isLease() {
			must(u.t, json.Unmarshal(r.Body, &payload.Alerts))
		} else {
			must(u.t, json.Unmarshal(r.Body, &payload))
		}
		switch {
		case payload.Action == "trigger":
			n.alert, n.key, n.firing = payload.Payload.Class, payload.Key, true
			all = append(all, n)
		case payload.Action == "resolve":
			n.key = payload.Key
			all = append(all, n)
		case payload.Payload != nil:
			n.alert, n.key = summaryOfMissed, summaryOfMissed
			all = append(all, n)
		}
		for _, a := range payload.Alerts {
			labels, err := json.Marshal(a.Labels)
			must(u.t, err)
			n.alert = strings.TrimSpace(a.Labels["alertname"] + " " + cmp.Or(a.Labels["consumergroup"], a.Labels["receiver"]))
			n.key, n.incident, n.startsAt = string(labels), a.Annotations["incident"], a.StartsAt
			n.firing = a.Status == "firing" || n.isLease() && a.EndsAt.After(r.At)
			all = append(all, n)
		}
	}
	return all
}

// sent returns all that today's engine has sent.
func (u *upgrade) sent() []news {
	u.postsMu.Lock()
	defer u.postsMu.Unlock()
	var requests []request
	for _, p := range u.posts {
		requests = append(requests, request{p.receiver, p.id, p.at, p.status, p.body})
	}
	return u.newsIn(requests)
}

// openAlert is an alert at one address.
type openAlert struct{ host, key string }

func (n news) about() openAlert { return openAlert{n.host, n.key} }

// stillOpen returns the last firing of each alert that an address takes to be firing, or may.
func stillOpen(lists ...[]news) map[openAlert]news {
	open := map[openAlert]news{}
	for _, n := range slices.Concat(lists...) {
		switch {
		case n.firing && (n.accepted || n.inDoubt):
			open[n.about()] = n
		case !n.firing && n.accepted:
			delete(open, n.about())
		}
	}
	return open
}
