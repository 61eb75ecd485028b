package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/incident"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/internal/store"
)

// restore carries on from the state file.
func (e *Engine) restore() error {
	var entries []*route.Entry
	notices, strings := route.NoticePool{}, stringPool{}
	err := store.Each(e.store, store.Alerts, "", func(entry *route.Entry) {
		notices.Share(entry)
		strings.intern(&entry.Name, &entry.Cluster, &entry.Group, &entry.Topic, &entry.IncidentID, &entry.Cause, &entry.Summary, &entry.Advice)
		for i := range entry.Steps {
			strings.intern(&entry.Steps[i].Purpose, &entry.Steps[i].Command)
		}
		entries = append(entries, entry)
	})
	if err != nil {
		return err
	}
	slices.Reverse(entries)
	marks, err := store.Load[alert.Checkpoint](e.store, store.LossMarks, "")
	if err != nil {
		return err
	}
	silences, err := store.Load[route.Silence](e.store, store.Silences, "")
	if err != nil {
		return err
	}
	histories, err := store.Load[*alert.ClusterHistory](e.store, store.ClusterHistories, "")
	if err != nil {
		return err
	}
	alerts := make([]*alert.Alert, len(entries))
	for i, entry := range entries {
		alerts[i] = entry.Alert
	}
	e.evaluator = alert.NewEvaluator(alerts, marks, histories)
	if e.router, err = route.New(entries, silences, e.evaluator.Describe); err != nil {
		return err
	}
	e.archive, err = openArchive(e.store, e.router, entries, strings)
	return err
}

// stringPool keeps one copy of equal strings. The rows of a mass incident repeat most of theirs.
type stringPool map[string]string

func (p stringPool) intern(fields ...*string) {
	for _, field := range fields {
		if pooled, found := p[*field]; found {
			*field = pooled
		} else {
			p[*field] = *field
		}
	}
}

// subject is what the alerts of one incident have in common.
type subject struct{ cluster, group, topic string }

func subjectOf(id *notify.Identity) subject { return subject{id.Cluster, id.Group, id.Topic} }

// clusterChanges are rows about whole clusters, which must not reach the file before their alerts.
type clusterChanges struct {
	rows []store.Change
	// switched says that a name leads to another cluster, so neither may the alerts reach it before these.
	switched bool
}

// save stores a step and queues its messages, and reports whether an alert changed.
//
// A subject's alerts and incidents are one transaction, and share it with any message
// about them. Other subjects are written apart, so that a mass incident takes little memory.
func (e *Engine) save(messages []*notify.Message, clusters clusterChanges, now time.Time) bool {
	changed := e.router.Changes()
	e.archive.recorder.Note(changed.Entries, now)
	inMessage := map[subject]bool{}
	for _, m := range messages {
		for i := 0; m.CopyOf == "" && i < len(m.Alerts); i++ {
			inMessage[subjectOf(&m.Alerts[i].Identity)] = true
		}
	}
	var together []store.Change
	for _, u := range bySubject(changed.Entries, e.archive.recorder.Changes()) {
		if clusters.switched || inMessage[u.subject] {
			together = u.appendRows(together)
		} else {
			e.store.Write(u.appendRows(nil)...)
			e.store.Throttle()
		}
	}
	for _, id := range changed.EndedSilences {
		together = append(together, store.Silences.Delete(id))
	}
	e.outbox.Add(messages, append(together, clusters.rows...))

	e.archive.recorder.NoteMessages(messages, now)
	e.archive.save(false)
	return len(changed.Entries) > 0
}

// unsaved is what has changed on one subject.
type unsaved struct {
	subject
	entries   []*route.Entry
	incidents []*incident.Open
}

// bySubject keeps rows that lie together in the file together: alerts by sequence, and then the other incidents.
func bySubject(entries []*route.Entry, incidents []*incident.Open) (all []unsaved) {
	index := map[subject]int{}
	of := func(s subject) *unsaved {
		if _, found := index[s]; !found {
			index[s], all = len(all), append(all, unsaved{subject: s})
		}
		return &all[index[s]]
	}
	slices.SortFunc(entries, func(a, b *route.Entry) int { return cmp.Compare(a.Sequence, b.Sequence) })
	for _, entry := range entries {
		u := of(subjectOf(&entry.Identity))
		u.entries = append(u.entries, entry)
	}
	for _, open := range incidents {
		u := of(subject{open.Cluster, open.Group, open.Topic})
		u.incidents = append(u.incidents, open)
	}
	return all
}

func (u *unsaved) appendRows(rows []store.Change) []store.Change {
	for _, entry := range u.entries {
		if key := fmt.Sprintf("%016x", entry.Sequence); entry.Gone {
			rows = append(rows, store.Alerts.Delete(key))
		} else {
			rows = append(rows, store.Alerts.Put(key, entry))
		}
	}
	for _, open := range u.incidents {
		rows = append(rows, incidentChanges(open)...)
	}
	return rows
}
