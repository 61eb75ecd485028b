package notify

import (
	"maps"
	"net/url"
)

// SilenceQuery fills in the page's silence form for this alert, at any severity.
func (id *Identity) SilenceQuery() url.Values {
	query := url.Values{}
	for _, label := range [...]string{"alertname", "kafka_cluster", "consumergroup", "topic"} {
		if value := id.Label(label); value != "" {
			query.Set(label, value)
		}
	}
	if receiver := id.FailingReceiver(); receiver != "" {
		query.Set(ReceiverLabel, receiver)
	}
	return query
}

// silenceLink is the form, with the labels that all firing alerts share. It is empty if there can be none.
func (m *Message) silenceLink() string {
	if m.ExternalURL == "" || m.firing() == 0 {
		return ""
	}
	shared := m.Alerts[0].SilenceQuery()
	for _, a := range m.Alerts[:m.firing()] {
		maps.DeleteFunc(shared, func(label string, values []string) bool { return a.Label(label) != values[0] })
	}
	if m.Team != "" && !shared.Has("consumergroup") { // or it would silence other teams too
		shared.Set(TeamLabel, m.Team)
	}
	if address := m.ExternalURL + "/silence?" + shared.Encode(); len(address) <= MaxLink {
		return address
	}
	return ""
}
