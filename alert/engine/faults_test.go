package engine

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/notify/notifytest"
	"lagwatch/alert/route"
	"lagwatch/collector/lagtest"
	"lagwatch/internal/setting"
	"lagwatch/internal/store"
)

var (
	faultSeeds = flag.Uint64("seeds", 4, "how many histories of delivery faults to run")
	firstSeed  = flag.Uint64("first-seed", 0, "the seed of the first")
)

func everyKind() notify.Receivers {
	pager := pagerDuty("pagerduty")
	pager.MinSeverity = notify.Info
	return notify.Receivers{
		slack("slack"), webhook("webhook"), pager, slackApp("slackapp"),
		{Name: "alertmanager", Alertmanager: &notify.Alertmanager{URL: address("alertmanager")}},
		{Name: "teams", Teams: &notify.Teams{URL: address("teams")}},
		{Name: "discord", Discord: &notify.Discord{URL: address("discord")}},
		{Name: "email", Email: &notify.Email{Server: "email", TLS: "none", From: "lagwatch@example.com", To: []string{"ops@example.com"}}},
	}
}

func TestEveryReceiverEndsUpWithTheTruthThroughRefusalsHangsOutagesAndKills(t *testing.T) {
	total := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*faultSeeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inWorld(t, nil, func(w *world) {
				h := newOrdeal(w, seed, total)
				for range 150 {
					h.step()
				}
				h.settle()
				for _, group := range h.groups {
					group.CatchUp(w.orders)
				}
				h.settle()
				h.checkHistory()
				for _, table := range []store.Table{liveIncidents} {
					if rows, err := store.Load[any](w.store, table, ""); err != nil || len(rows) > 0 {
						w.t.Errorf("%s still has %v (%v)", table, rows, err)
					}
				}
			})
		})
	}
	t.Log(total)
	if total["summaries"] == 0 || total["kills"] == 0 || total["losses"] == 0 || total["told true"] == 0 || total["told false"] == 0 {
		t.Error("too little happened to prove anything")
	}
}

// ordeal is a random run of consumers that fall behind and lose data, while receivers and lagwatch fail.
type ordeal struct {
	*world
	random    *rand.Rand
	receivers *standIns
	groups    []*lagtest.Group
	losers    []string
	tally     map[string]int
}

func newOrdeal(w *world, seed uint64, tally map[string]int) *ordeal {
	h := &ordeal{world: w, random: rand.New(rand.NewPCG(seed, 0)), receivers: &standIns{byKind: map[string]*standIn{}, workspace: newWorkspace()}, tally: tally}
	w.config.Receivers = everyKind()
	for i, kind := range w.config.Receivers.Names() {
		h.receivers.byKind[kind] = &standIn{
			random: rand.New(rand.NewPCG(seed, uint64(i+1))), tally: tally, open: map[string]string{}, leases: map[string]time.Time{},
			pages: map[string][]string{}, everTold: map[string]bool{}, losses: map[string]bool{}, confirmed: map[string][]firing{},
		}
	}
	h.receivers.workspace.EditWindow = time.Duration(seed%3/2) * 10 * time.Minute
	w.config.Receivers[1].Webhook.MaxAlerts = int(seed % 3)
	w.config.GroupInterval, w.config.RepeatInterval = time.Duration(seed%2)*time.Minute, 20*time.Minute
	critical := behind("lag > 50")
	critical.Groups, critical.Severity = setting.MustPatterns("a", "b"), notify.Critical
	warning := behind("lag > 50")
	warning.Groups = setting.MustPatterns("c", "d")
	w.config.Rules = []alert.Rule{critical, warning, {Name: "DataLost", KeepFiringFor: new(time.Minute)}}
	for _, name := range alert.Builtins() {
		withStages := seed%4 >= 2 && (name == "ConsumerStalled" || name == "RetentionRisk")
		if name != "DataLost" && name != "ReceiverFailing" && !withStages {
			w.config.Rules = append(w.config.Rules, alert.Rule{Name: name, Enabled: new(bool)})
		}
	}
	w.stop()
	w.transport = h.receivers
	w.start()
	for _, name := range []string{"a", "b", "c", "d"} {
		h.groups = append(h.groups, w.healthy(name))
	}
	return h
}

func (h *ordeal) count(what string) {
	h.receivers.mu.Lock()
	defer h.receivers.mu.Unlock()
	h.tally[what]++
}

func (h *ordeal) step() {
	switch n := h.random.IntN(20); {
	case n < 3:
		h.produce()
	case n < 8:
		h.groups[h.random.IntN(len(h.groups))].CatchUp(h.orders)
	case n < 9:
		h.loseData()
	case n < 15:
		kind := h.config.Receivers[h.random.IntN(len(h.config.Receivers))].Name
		h.receivers.with(kind, func(r *standIn) {
			r.mood = mood(h.random.IntN(int(moods)))
			r.status = []int{302, 400, 401, 403, 404, 410, 429, 500, 502, 503, 504}[h.random.IntN(11)]
		})
	case n < 18:
		h.wait(time.Duration(h.random.IntN(15_000)) * time.Millisecond)
		h.crash()
		h.count("kills")
	case n < 19:
		h.reload()
	default:
		h.run(10 * time.Minute)
	}
	h.upsetSlack()
	h.run(time.Duration(1+h.random.IntN(60)) * time.Second)
}

// upsetSlack now and then deletes a message of the app's, or changes how one of Slack's methods fails.
func (h *ordeal) upsetSlack() {
	workspace := h.receivers.workspace
	switch n := h.random.IntN(20); {
	case n < 1:
		if posts := workspace.Thread(""); len(posts) > 0 {
			workspace.Delete(posts[len(posts)-1].TS)
		}
	case n < 4:
		faults := []notifytest.SlackFault{{}, {}, {}, {Error: "is_archived"}, {Error: "fatal_error"}, {Error: "rate_limited"}, {RetryAfter: time.Minute}}
		workspace.Fail(slackMethods[h.random.IntN(2)], faults[h.random.IntN(len(faults))])
	}
}

var slackMethods = []string{"chat.postMessage", "chat.update"}

// checkSlackPosts wants no alert that is over to look as if it fired, to someone who opens no thread.
// It goes by the newest message that names each, since a post whose answer was lost, or whose window has closed, cannot be edited.
func (h *ordeal) checkSlackPosts(firing []string) {
	h.t.Helper()
	shown := map[string]bool{}
	for _, post := range h.receivers.workspace.InChannel() {
		if strings.Contains(post.Text, "began and ended") {
			continue
		}
		for _, a := range alertsInText(withoutMarkup(post.Text)) {
			if a.name == "Behind" { // Its incidents have one stage, so a post's title is true of them all.
				shown[a.key()] = a.firing
			}
		}
	}
	for key, showsFiring := range shown {
		if showsFiring && !slices.Contains(firing, key) {
			h.t.Errorf("the app's newest post about %s still shows it as firing", key)
		}
		h.count(fmt.Sprint("posts that show firing: ", showsFiring))
	}
}

// loseData makes a new group lose records and recover.
func (h *ordeal) loseData() {
	name := fmt.Sprint("loser-", len(h.losers))
	topic := h.Topic(name, 1)
	group := h.Group(name).Join(topic).CatchUp(topic)
	h.poll()
	topic.Produce(0, 100)
	h.run(3 * time.Minute)
	topic.DeleteBefore(0, 50)
	h.run(time.Minute)
	group.CatchUp(topic)
	h.losers = append(h.losers, name)
	h.count("losses")
}

// settle fixes every receiver, and checks what each then believes against the cluster itself.
func (h *ordeal) settle() {
	h.t.Helper()
	for _, kind := range h.config.Receivers.Names() {
		h.receivers.with(kind, func(r *standIn) { r.mood = working })
	}
	for _, method := range slackMethods {
		h.receivers.workspace.Fail(method, notifytest.SlackFault{})
	}
	h.run(30 * time.Minute)
	var firing []string
	for _, group := range h.groups {
		if group.Committed(h.orders, 0) < h.orders.Partitions[0].End {
			firing = append(firing, "Behind "+group.Name)
			if slices.ContainsFunc(h.Alerts(), func(a route.View) bool { return a.Name == "ConsumerStalled" && a.Group == group.Name }) {
				firing = append(firing, "ConsumerStalled "+group.Name)
			}
		}
	}
	slices.Sort(firing)
	h.checkSlackPosts(firing)
	for _, kind := range h.config.Receivers.Names() {
		h.receivers.with(kind, func(r *standIn) {
			if believed := r.belief(kind, firing); !slices.Equal(believed, firing) {
				h.t.Errorf("%s believes %q, want %q", kind, believed, firing)
			}
			if untold := slices.DeleteFunc(slices.Clone(h.losers), func(group string) bool { return r.losses[group] }); len(untold) > 0 {
				h.t.Errorf("%s never heard of the losses of %q", kind, untold)
			}
			if len(r.lone) > 0 {
				h.t.Errorf("%s got resolves with no firing: %q", kind, r.lone)
			}
		})
	}
}

// checkHistory compares the history's receipts with the firings that each receiver answered with a success.
func (h *ordeal) checkHistory() {
	h.t.Helper()
	incidents := h.incidents()
	for _, kind := range h.config.Receivers.Names() {
		h.receivers.with(kind, func(r *standIn) {
			unclaimed := maps.Clone(r.confirmed)
			for _, i := range incidents {
				accepted := false
				for _, s := range i.Stages {
					key := s.Name + " " + i.Group + s.Labels["receiver"]
					for _, receipt := range s.Receipts {
						if receipt.Receiver != kind || receipt.Fired.IsZero() {
							continue
						}
						accepted = true
						isOfThis := func(f firing) bool { return f.incident == "" || f.incident == i.ID }
						if !slices.ContainsFunc(r.confirmed[key], func(f firing) bool { return isOfThis(f) && f.at.Equal(receipt.Fired) }) {
							h.t.Errorf("%s is said to have accepted %s at %s, and did not", kind, key, receipt.Fired)
						}
						unclaimed[key] = slices.DeleteFunc(slices.Clone(unclaimed[key]), func(f firing) bool {
							return isOfThis(f) && !f.at.Before(i.Alerted) && !f.at.After(cmp.Or(receipt.Resolved, time.Now()))
						})
					}
				}
				if told := slices.Contains(i.Told, kind); told != accepted {
					h.t.Errorf("%s accepted %s %s: %v, and the history says %q", kind, i.Alerts, i.Group, accepted, i.Told)
				}
				h.tally[fmt.Sprint("told ", accepted)]++
			}
			for key, left := range unclaimed {
				if len(left) > 0 {
					h.t.Errorf("%s accepted %s at %v, and the history does not say so", kind, key, left)
				}
			}
		})
	}
}

// belief lists the alerts that the receiver takes to be firing. A page stays
// open until its last alert ends, so it is wrong only if none of them fires.
func (r *standIn) belief(kind string, firing []string) (believed []string) {
	switch kind {
	case "alertmanager":
		maps.DeleteFunc(r.open, func(key, _ string) bool { return r.leases[key].Before(time.Now()) })
	case "pagerduty":
		for key, alerts := range r.pages {
			live := slices.DeleteFunc(slices.Clone(alerts), func(a string) bool { return !slices.Contains(firing, a) })
			if believed = append(believed, live...); len(live) == 0 {
				believed = append(believed, key)
			}
		}
		slices.Sort(believed)
		return slices.Compact(believed)
	}
	return slices.Sorted(maps.Keys(r.open))
}
