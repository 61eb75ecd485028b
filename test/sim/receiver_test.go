package sim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// notice is one alert in one delivered message.
type notice struct {
	at             time.Duration
	name, severity string
	group, topic   string
	fingerprint    string
	firing         bool
	summary, cause string

	description, advice, together string
}

// pages reports whether the notice counts as telling somebody.
func (n notice) pages() bool { return n.severity == "warning" || n.severity == "critical" }

// offersADelay reports whether the notice admits that the wait may be meant, and gives the line that accepts it.
func (n notice) offersADelay() bool {
	return strings.Contains(n.description, "has not yet been seen to keep up") && strings.Contains(n.description, "under delays with `{groups: ")
}

func (n notice) status() string {
	if n.firing {
		return "firing"
	}
	return "resolved"
}

func (n notice) String() string {
	return fmt.Sprintf("%s %s %s %s", clock(n.at), n.status(), n.severity, n.name)
}

// receiver is a webhook in memory.
type receiver struct {
	epoch time.Time

	mu    sync.Mutex
	heard []notice
}

func (r *receiver) RoundTrip(request *http.Request) (*http.Response, error) {
	defer request.Body.Close()
	var message struct {
		Alerts []struct {
			Status, Fingerprint string
			Labels, Annotations map[string]string
		}
	}
	if err := json.NewDecoder(request.Body).Decode(&message); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, a := range message.Alerts {
		r.heard = append(r.heard, notice{
			at: time.Since(r.epoch), name: a.Labels["alertname"], severity: a.Labels["severity"],
			group: a.Labels["consumergroup"], topic: a.Labels["topic"], fingerprint: a.Fingerprint,
			firing: a.Status == "firing", summary: a.Annotations["summary"], cause: a.Annotations["cause"],
			description: a.Annotations["description"], advice: a.Annotations["advice"], together: a.Annotations["together"],
		})
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func (r *receiver) notices() notices {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.heard
}

// notices are in the order of delivery.
type notices []notice

func (ns notices) where(keep func(notice) bool) (kept notices) {
	for _, n := range ns {
		if keep(n) {
			kept = append(kept, n)
		}
	}
	return kept
}

// about returns the notices for a group on a topic, with those for the group as a whole.
func (ns notices) about(s *subscription) notices {
	return ns.where(func(n notice) bool {
		return strings.HasPrefix(n.group, s.group.app) && (n.topic == s.topic.name || n.topic == "")
	})
}

// firing returns the times during which the receiver knew of a firing warning or critical.
func (ns notices) firing() (spans []span) {
	open := map[string]bool{}
	for _, n := range ns.where(notice.pages) {
		wasQuiet := len(open) == 0
		if n.firing {
			open[n.fingerprint] = true
		} else {
			delete(open, n.fingerprint)
		}
		switch {
		case wasQuiet && len(open) > 0:
			spans = append(spans, span{n.at, never})
		case !wasQuiet && len(open) == 0:
			spans[len(spans)-1].to = n.at
		}
	}
	return spans
}

// toldFrom returns the first time, from t on, at which the receiver knew of a firing alert.
func (ns notices) toldFrom(t time.Duration) time.Duration {
	spans := ns.firing()
	if i := slices.IndexFunc(spans, func(s span) bool { return s.to > t }); i >= 0 {
		return max(t, spans[i].from)
	}
	return never
}

func (ns notices) String() string {
	const most = 12
	if len(ns) == 0 {
		return "nothing"
	}
	var words []string
	for _, n := range ns[:min(most, len(ns))] {
		words = append(words, n.String())
	}
	if len(ns) > most {
		words = append(words, fmt.Sprintf("and %d more", len(ns)-most))
	}
	return strings.Join(words, "; ")
}
