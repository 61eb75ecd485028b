package notify

import (
	"net/url"
	"slices"
)

// OwnerParameter gives an alert's team in a link to the silence form. The
// parameter "team" is not used for this, since it also narrows the pages to one team.
const OwnerParameter = "owner"

// subjectParameters name the alert's rule and subject. They leave out its
// severity, so that a silence still holds when the alert's severity changes.
func (id *Identity) subjectParameters() map[string]string {
	parameters := map[string]string{"alertname": id.Name}
	addIfSet := func(name, value string) {
		if value != "" {
			parameters[name] = value
		}
	}
	addIfSet("kafka_cluster", id.Cluster)
	addIfSet(ReceiverLabel, id.FailingReceiver())
	addIfSet(TeamFileLabel, id.Labels[TeamFileLabel])
	addIfSet(OwnerParameter, id.Team()) // Two rules of one name may give one subject's alerts to different teams.
	if id.Topic != "" {
		// The group is given even if it is empty, or the silence would cover every group on the topic.
		parameters["consumergroup"], parameters["topic"] = id.Group, id.Topic
	}
	return parameters
}

// SilenceQuery fills in the page's silence form for these alerts. A parameter that
// they share is given once, and any other once for each alert, in their order.
func SilenceQuery(alerts ...Identity) url.Values {
	query := url.Values{}
	for i := range alerts {
		for name, value := range alerts[i].subjectParameters() {
			if !query.Has(name) {
				query[name] = make([]string, len(alerts))
			}
			query[name][i] = value
		}
	}
	for name, values := range query {
		differs := func(value string) bool { return value != values[0] }
		if !slices.ContainsFunc(values, differs) {
			query.Set(name, values[0])
		}
	}
	return query
}

// silenceLink is the form, filled in for the alerts that fire. It is empty if there can be none.
func (m *Message) silenceLink() string {
	firing := m.Alerts[:m.firing()]
	// Each alert adds to the link, so that of a mass incident need not be built to know that it is too long.
	if m.ExternalURL == "" || len(firing) == 0 || len(firing) > MaxLink {
		return ""
	}
	alerts := make([]Identity, len(firing))
	for i := range firing {
		alerts[i] = firing[i].Identity
	}
	if address := m.ExternalURL + "/silence?" + SilenceQuery(alerts...).Encode(); len(address) <= MaxLink {
		return address
	}
	return ""
}

// silenceLinkIsTooLong reports whether the message must send its reader to the alerts page to add a silence.
func (m *Message) silenceLinkIsTooLong() bool {
	return m.ExternalURL != "" && m.firing() > 0 && m.silenceLink() == ""
}
