package route

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
)

// View is a pending or firing alert, as the API and the page show it.
type View struct {
	Name     string            `json:"name"`
	Severity notify.Severity   `json:"severity"`
	Cluster  string            `json:"cluster"`
	Group    string            `json:"group,omitempty"`
	Topic    string            `json:"topic,omitempty"`    // empty for an alert about the cluster
	Labels   map[string]string `json:"labels,omitempty"`   // beside those above: the rule's own, and shard
	PerTopic bool              `json:"per_topic,omitzero"` // it is about the topic itself

	State   alert.State `json:"state"`
	Since   time.Time   `json:"since"`
	FiredAt time.Time   `json:"fired_at,omitzero"`
	// Clearing says that the condition no longer holds: the alert waits for
	// keep_firing_for, or for its incident to end.
	Clearing    bool              `json:"clearing"`
	Summary     string            `json:"summary"`
	RunbookURL  string            `json:"runbook_url,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`

	HeldBackBy string     `json:"held_back_by,omitempty"` // the name of an alert that inhibits it
	SilencedBy string     `json:"silenced_by,omitempty"`  // the id of a silence
	Muted      bool       `json:"muted,omitzero"`         // its team is in a mute time
	Notified   []Notified `json:"notified,omitempty"`

	IncidentID string   `json:"incident,omitempty"`
	Stages     []string `json:"-"` // only from FindByIncident
}

// Notified is how far one receiver has got with an alert.
type Notified struct {
	Receiver string `json:"receiver"`
	// At is when it last accepted the alert. If it never has, At is when the alert fired.
	At       time.Time `json:"at"`
	Delivery Delivery  `json:"delivery"`
	Error    string    `json:"error,omitempty"` // why it has not accepted the last message
	// Alert is set, by FindByIncident, if the receiver has heard only of another stage.
	Alert string `json:"-"`
}

// Delivery is what became of the last message about an alert.
type Delivery string

// The deliveries.
const (
	Sent    Delivery = "sent"
	Queued  Delivery = "queued"
	Refused Delivery = "refused"
	Dropped Delivery = "dropped"
)

// Selector picks among the pending and firing alerts. It must be quick, and must not keep the pointer.
type Selector func(*notify.Identity, alert.State) bool

// Find returns a page of the selected alerts, most severe first, and says how many
// there are in all. The limit must be positive. Only that page is put in words,
// so it costs little however many alerts fire.
func (r *Router) Find(selects Selector, offset, limit int) (views []View, total int) {
	var id notify.Identity
	found, total := r.find(func(s *alert.Stage) bool {
		id = s.Identity()
		return selects(&id, s.State())
	}, offset, limit)
	views = []View{}
	for _, s := range found {
		views = append(views, r.view(s))
	}
	return views, total
}

// FindByIncident is Find with one view for the firing stages of an incident: that of the
// most severe that is selected, with the names of them all and everyone who was told.
func (r *Router) FindByIncident(selects func(*alert.Stage) bool, offset, limit int) (views []View, total int) {
	found, total := r.find(func(s *alert.Stage) bool { return selects(s) && leads(s, selects) }, offset, limit)
	for _, s := range found {
		view := r.view(s)
		if s.State() == alert.Firing {
			r.addStages(&view, s)
		}
		views = append(views, view)
	}
	return views, total
}

// leads reports whether a stage is pending, or the first of the most severe in its incident that are selected.
func leads(s *alert.Stage, selects func(*alert.Stage) bool) bool {
	if s.State() == alert.Pending {
		return true
	}
	isOlder := true
	for other := range s.Incident().Firing() {
		isOlder = isOlder && other != s
		order := cmp.Or(cmp.Compare(other.Severity, s.Severity), cmp.Compare(other.Rank(), s.Rank()))
		if (order > 0 || order == 0 && isOlder) && selects(other) {
			return false
		}
	}
	return true
}

func (r *Router) addStages(view *View, lead *alert.Stage) {
	for s := range lead.Incident().Firing() {
		view.Stages = append(view.Stages, s.Name)
		for _, notified := range r.notified(s) {
			if !slices.ContainsFunc(view.Notified, func(n Notified) bool { return n.Receiver == notified.Receiver }) {
				notified.Alert = s.Name
				view.Notified = append(view.Notified, notified)
			}
		}
	}
}

func (r *Router) find(keep func(*alert.Stage) bool, offset, limit int) (found []*alert.Stage, total int) {
	var last *alert.Stage // of those wanted, once that many have been seen
	wanted := offset + limit
	keepMostSevere := func() {
		slices.SortFunc(found, mostSevereFirst)
		found = found[:min(wanted, len(found))]
	}
	for s := range r.incidents.Alerting() {
		if !keep(s) {
			continue
		}
		if total++; last != nil && mostSevereFirst(s, last) > 0 {
			continue
		}
		if found = append(found, s); len(found)/2 > wanted {
			keepMostSevere()
			last = found[wanted-1]
		}
	}
	keepMostSevere()
	return found[min(offset, len(found)):], total
}

func mostSevereFirst(a, b *alert.Stage) int {
	firingFirst := cmp.Compare(a.State(), b.State())
	if order := cmp.Or(firingFirst, cmp.Compare(b.Severity, a.Severity)); order != 0 {
		return order
	}
	if a.Name != b.Name {
		return cmp.Or(cmp.Compare(b.Rank(), a.Rank()), cmp.Compare(a.Name, b.Name))
	}
	i, j := a.Incident(), b.Incident()
	return cmp.Or(cmp.Compare(i.Cluster, j.Cluster), cmp.Compare(i.Group, j.Group), cmp.Compare(i.Topic, j.Topic))
}

func (r *Router) view(s *alert.Stage) View {
	i := s.Incident()
	view := View{
		Name: s.Name, Severity: s.Severity, Cluster: i.Cluster, Group: i.Group, Topic: i.Topic, PerTopic: i.PerTopic, Labels: s.Labels,
		State: s.State(), Since: s.Since, FiredAt: s.FiredAt, Clearing: s.Lapsed(), Summary: r.describe(s).Summary,
		RunbookURL: s.RunbookURL(), Annotations: s.Annotations(), SilencedBy: s.SilencedBy, Muted: r.muted(s), Notified: r.notified(s),
	}
	if s.State() == alert.Firing {
		view.Since, view.IncidentID = i.Began, i.ID
	} else if found := silencing(s, r.silences.active); found != nil {
		view.SilencedBy = found.ID
	}
	if other := r.inhibitorForAll(s); other != nil {
		view.HeldBackBy = other.Name
	}
	return view
}

// notified has an entry for each receiver that has been sent a firing stage, or whose failures keep it from being sent.
// A receiver with several addresses has accepted it only when they all have.
func (r *Router) notified(s *alert.Stage) (all []Notified) {
	add := func(next Notified) {
		i := slices.IndexFunc(all, func(n Notified) bool { return n.Receiver == next.Receiver })
		switch {
		case i < 0:
			all = append(all, next)
		case all[i].Delivery == Sent:
			all[i] = next
		}
	}
	for _, receipt := range s.Receipts {
		if delivery := deliveryOf(receipt); delivery != "" {
			add(Notified{Receiver: receipt.Receiver, At: cmp.Or(receipt.Repeated, s.FiredAt), Delivery: delivery, Error: receipt.Attempt.Failure})
		}
	}
	for to := range r.outboxesOf(s) {
		isWaiting := s.State() == alert.Firing && s.Receipts.Of(to.Key) == nil && !to.FailingSince.IsZero()
		if isWaiting && r.newsOf(to, s, r.incidents.Of(s.Incident().Subject)) == alert.FiringNews {
			add(Notified{Receiver: to.Receiver, At: s.FiredAt, Delivery: Queued, Error: to.retries.lastError})
		}
	}
	slices.SortFunc(all, func(a, b Notified) int { return cmp.Compare(a.Receiver, b.Receiver) })
	return all
}

func deliveryOf(receipt *alert.Receipt) Delivery {
	switch {
	case receipt.Dropped && receipt.Fired.IsZero():
		return Dropped
	case receipt.Dropped:
		return ""
	case !receipt.Attempt.GivenUp.IsZero():
		return Refused
	case receipt.Attempt.Message != "":
		return Queued
	case receipt.Knows == alert.Heard:
		return Sent
	}
	return ""
}

// inhibitorForAll returns the stage that holds s back from every outbox that it would
// reach. With no such outbox, it answers for one that hears all and was told nothing.
func (r *Router) inhibitorForAll(s *alert.Stage) (by *alert.Stage) {
	siblings := r.incidents.Of(s.Incident().Subject)
	for to := range r.outboxesOf(s) {
		if r.reaches(s, to) {
			if by = r.inhibitor(s, siblings, to); by == nil {
				return nil
			}
		}
	}
	if by == nil {
		return r.inhibitor(s, siblings, anyone)
	}
	return by
}

// CountActionable counts the selected alerts that need action: those that fire,
// are more than info, and are not silenced, muted or held back.
func (r *Router) CountActionable(selects Selector) (count int) {
	var id notify.Identity
	for s := range r.incidents.Alerting() {
		id = s.Identity()
		isSerious := s.State() == alert.Firing && s.Severity > notify.Info
		if isSerious && selects(&id, alert.Firing) && s.SilencedBy == "" && !r.muted(s) && r.inhibitorForAll(s) == nil {
			count++
		}
	}
	return count
}
