// Package notify writes messages for Slack, webhooks, Alertmanager, PagerDuty, Teams,
// Discord and email, and makes single attempts to deliver them. Each kind of receiver has
// a file. It keeps no state: package route decides what is sent, and what is tried again.
package notify

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"lagwatch/alert/wording"
	"lagwatch/internal/text"
)

// Message tells one receiver of alerts that share a rule, a severity and a cluster.
// Those of a post that is edited did so at first, and may since have gone on to other stages.
type Message struct {
	ID       string
	Receiver string
	Alerts   []Alert // empty only for an edit alone; firing ones come first, and the worst at the top

	Team   string // empty unless all its alerts are this team's
	Repeat bool   // Nothing has changed.
	// Others counts the alerts that the receiver knows of, still fire and are not listed.
	Others      int
	ExternalURL string
	// Missed makes it a summary of this many alerts that ended before they could
	// be told. Alerts then lists the most severe of them, of any rule and cluster.
	Missed int

	// Unlisted counts the alerts of a post that have ended, and that it no longer names.
	Unlisted int
	// Edit is nil unless the receiver has an earlier post about these incidents.
	Edit *Edit
}

// LossName is the name of the alert that is told even after it has ended.
const LossName = "DataLost"

// NewID returns an id for a message.
func NewID() string { return "msg_" + rand.Text() }

// firing counts the alerts that are not resolved.
func (m *Message) firing() (count int) {
	for i := range m.Alerts {
		if m.Alerts[i].firing() {
			count++
		}
	}
	return count
}

// maxSeverity is the highest severity among the alerts that fire, or zero.
func (m *Message) maxSeverity() (severity Severity) {
	for i := range m.Alerts {
		if m.Alerts[i].firing() {
			severity = max(severity, m.Alerts[i].Severity)
		}
	}
	return severity
}

// Identity tells one alert from another.
type Identity struct {
	Name     string            `json:"name"`
	Severity Severity          `json:"severity"`
	Cluster  string            `json:"cluster"`
	Group    string            `json:"group,omitempty"`
	Topic    string            `json:"topic,omitempty"`  // empty for an alert about the cluster or a receiver
	Labels   map[string]string `json:"labels,omitempty"` // beside the above
	// PerTopic says that it is about the topic itself. A group's name can be empty too.
	PerTopic bool `json:"per_topic,omitzero"`
}

// OwnLabels lists the labels that the fields of an Identity give.
func OwnLabels() []string {
	return []string{"alertname", "severity", "kafka_cluster", "consumergroup", "topic"}
}

// Label returns one label's value, which is empty if there is no such label.
func (id *Identity) Label(name string) string {
	switch name {
	case "alertname":
		return id.Name
	case "severity":
		return id.Severity.String()
	case "kafka_cluster":
		return id.Cluster
	case "consumergroup":
		return id.Group
	case "topic":
		return id.Topic
	}
	return id.Labels[name]
}

// LabelSet returns every label.
func (id *Identity) LabelSet() map[string]string {
	labels := map[string]string{}
	for _, name := range OwnLabels() {
		if value := id.Label(name); value != "" {
			labels[name] = value
		}
	}
	maps.Copy(labels, id.Labels)
	return labels
}

// fingerprint is Alertmanager's hash of the labels.
func (id *Identity) fingerprint() string {
	return model.Fingerprint(model.LabelsToSignature(id.LabelSet())).String()
}

// TeamLabel names the team that an alert belongs to.
const TeamLabel = "team"

// Team returns the team that the alert belongs to, if any.
func (id *Identity) Team() string { return id.Labels[TeamLabel] }

// TeamFileLabel names the team file that an alert with no cluster is about.
const TeamFileLabel = "team_file"

// ReceiverLabel names the receiver that an alert with no cluster is about.
const ReceiverLabel = "receiver"

// FailingReceiver returns the receiver that the alert is about, if it is about one.
func (id *Identity) FailingReceiver() string {
	if id.Cluster != "" {
		return ""
	}
	return id.Labels[ReceiverLabel]
}

func (id *Identity) ruleOnCluster() string {
	if id.Cluster == "" {
		return id.Name
	}
	return id.Name + " on " + name(id.Cluster).text
}

// Alert is one alert as a message tells it. The JSON of one that has ended is part of the state file's format.
type Alert struct {
	Identity
	Details
	StartsAt time.Time `json:"starts_at"`
	EndsAt   time.Time `json:"ends_at"` // zero while it fires
	// EndedAfter is set if the end was not watched, and came at some time between this and EndsAt.
	EndedAfter time.Time `json:"ended_after,omitzero"`
	// Recovered says that it ended because all is well, and not because data was lost or its group or rule went away.
	Recovered bool `json:"recovered,omitzero"`

	// Thread is the id of the receiver's first message about the incident.
	Thread string `json:"-"`
	// IncidentID is the same for every stage of an incident, whoever hears of it.
	IncidentID string `json:"incident"`
	// Earlier counts the like incidents in the day before, and PreviousLink is the page of the last.
	Earlier      int    `json:"-"`
	PreviousLink string `json:"-"`

	RunbookURL  string            `json:"-"`
	Link        string            `json:"link,omitempty"`
	Annotations map[string]string `json:"-"` // from the configuration

	description string // replaces the annotation of that name
}

// Details are what changes while an alert fires. A figure that is not known is nil.
// Its JSON is part of the state file's format.
type Details struct {
	Summary    string         `json:"summary,omitempty"` // what is wrong, or why it ended
	Advice     string         `json:"advice,omitempty"`
	At         time.Time      `json:"at,omitzero"` // of the poll that gave them
	Lag        *int64         `json:"lag,omitempty"`
	Age        *time.Duration `json:"age,omitempty"`
	Headroom   *time.Duration `json:"headroom,omitempty"`
	Partitions []Partition    `json:"partitions,omitempty"` // the worst few, where no cause names them

	// Unclaimed counts the records that wait on partitions with no commit, which Lag leaves out.
	Unclaimed int64 `json:"unclaimed,omitzero"`
	// Observations are sentences about what else was seen, each with its own time.
	Observations []string `json:"observations,omitempty"`
	// Together counts the groups that stopped or slowed at the same moment, this one included. It is 0 if none did.
	Together int `json:"together,omitzero"`

	Cause string        `json:"cause,omitempty"`
	Wait  time.Duration `json:"wait,omitzero"` // how late it is, or 0
	// WaitMayBeLonger says that the oldest record has not been dated, or that older offsets may be records too.
	WaitMayBeLonger bool `json:"wait_may_be_longer,omitzero"`
	// RetentionNear says that people should be told the headroom, and that the summary does not.
	RetentionNear bool `json:"retention_near,omitzero"`
	// Of its partitions, how many are not behind, and how many there are.
	Fine  int            `json:"fine,omitzero"`
	Total int            `json:"total,omitzero"`
	Steps []wording.Step `json:"steps,omitempty"`
}

// Partition is one partition of an alert. Client and Host are empty when it has no owner.
type Partition struct {
	Number int32  `json:"number"`
	State  string `json:"state"` // such as "lag 460, up to 60 lost"
	Client string `json:"client,omitempty"`
	Host   string `json:"host,omitempty"`
}

func (a *Alert) firing() bool { return a.EndsAt.IsZero() }

// subject names what the alert is about.
func (a *Alert) subject() line {
	switch {
	case a.FailingReceiver() != "":
		return line{words("receiver "), name(a.FailingReceiver())}
	case a.Cluster == "" && a.Labels[TeamFileLabel] != "":
		return line{words("team file "), name(a.Labels[TeamFileLabel])}
	case a.Cluster == "":
		return line{words("lagwatch itself")}
	case a.Topic == "":
		return line{words("cluster "), name(a.Cluster)}
	case a.PerTopic:
		return line{words("topic "), name(a.Topic)}
	}
	return line{name(a.Group), words(" on "), name(a.Topic)}
}

// Moment writes a time as messages do.
func Moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// between writes two times, and gives the date only once if they have the same.
func between(from, to time.Time) string {
	return "between " + strings.TrimSuffix(Moment(from), " UTC") + " and " + momentAfter(from, to)
}

// momentAfter leaves out the date of a time, if the one before it in the sentence has the same.
func momentAfter(before, t time.Time) string {
	return strings.TrimPrefix(Moment(t), before.UTC().Format(time.DateOnly)+" ")
}

// recurrence says how often the like has happened lately, or is empty.
func (a *Alert) recurrence() line {
	if a.Earlier == 0 || !a.firing() {
		return nil
	}
	l := line{words("The " + text.Ordinal(a.Earlier+1) + " in 24 hours.")}
	if a.PreviousLink != "" {
		l = append(l, words(" "), link("The last one", a.PreviousLink))
	}
	return l
}

// figures says how much waits, how much is fine, and how near a loss is. It dates
// them, since a message can outlast the last good poll.
func (a *Alert) figures() string {
	since := Moment(a.StartsAt)
	switch {
	case !a.EndedAfter.IsZero():
		return fmt.Sprintf("It began at %s, and ended %s, while it was not watched.", since, between(a.EndedAfter, a.EndsAt))
	case !a.firing():
		return fmt.Sprintf("It began at %s and lasted %s.", since, text.Span(a.EndsAt.Sub(a.StartsAt)))
	}
	facts := a.facts()
	switch {
	case len(facts) == 0:
		return "Since " + since + "."
	case a.Wait > 0: // the symptom says since when
		return fmt.Sprintf("As of %s: %s.", Moment(a.At), strings.Join(facts, "; "))
	}
	return fmt.Sprintf("Since %s. As of %s: %s.", since, momentAfter(a.StartsAt, a.At), strings.Join(facts, "; "))
}

func (a *Alert) facts() (facts []string) {
	if a.Lag != nil && (*a.Lag > 0 || a.Unclaimed == 0) {
		facts = append(facts, "lag is "+text.Records(*a.Lag))
	}
	if a.Unclaimed > 0 {
		facts = append(facts, "partitions with no commit hold at least "+text.Records(a.Unclaimed))
	}
	if a.Wait == 0 && a.Age != nil && *a.Age >= time.Second {
		facts = append(facts, "the oldest has waited "+text.Span(*a.Age))
	}
	if 0 < a.Fine && a.Fine < a.Total {
		verb := "are"
		if a.Fine == 1 {
			verb = "is"
		}
		facts = append(facts, fmt.Sprintf("%s of %s %s fine", text.Count(int64(a.Fine)), text.Partitions(a.Total), verb))
	}
	switch {
	case a.Headroom == nil || !a.RetentionNear:
	case *a.Headroom < time.Second:
		facts = append(facts, "unread data can be deleted at any moment")
	default:
		facts = append(facts, "unread data can be deleted in "+text.Span(*a.Headroom)+" at the earliest")
	}
	return facts
}

func (p Partition) line() line {
	start := fmt.Sprintf("Partition %d: %s, ", p.Number, p.State)
	if p.Client == "" && p.Host == "" {
		return line{words(start + "no owner")}
	}
	return line{words(start + "owned by "), name(p.Client), words(" at "), name(p.Host)}
}

// annotations carry the details to programs, under the names that
// Alertmanager's templates commonly use.
func (a *Alert) annotations() map[string]string {
	summary := a.summary(maxAnnotation).String()
	description := []string{summary}
	for _, observation := range a.Observations {
		description = append(description, sentence(observation, maxAnnotation).String())
	}
	description = append(description, a.figures())
	if recurrence := a.recurrence(); recurrence != nil {
		description = append(description, recurrence.String())
	}
	for _, p := range a.Partitions {
		description = append(description, p.line().String())
	}
	var commands []string
	for _, step := range a.Steps {
		commands = append(commands, "# "+step.Purpose, step.Command)
	}
	notes := map[string]string{
		"summary":     a.symptom().String() + ": " + summary,
		"description": cmp.Or(a.description, strings.Join(description, "\n")),
		"advice":      sentence(a.Advice, maxAnnotation).String(),
		"commands":    strings.Join(commands, "\n"),
		"incident":    a.IncidentID,
		"cause":       a.Cause,
		"runbook_url": a.RunbookURL,
	}
	if a.Together > 0 {
		notes["together"] = strconv.Itoa(a.Together)
	}
	if a.Lag != nil {
		notes["lag"] = strconv.FormatInt(*a.Lag, 10)
	}
	for key, span := range map[string]*time.Duration{"lag_seconds": a.Age, "retention_headroom_seconds": a.Headroom} {
		if span != nil {
			notes[key] = strconv.FormatFloat(span.Seconds(), 'f', 0, 64)
		}
	}
	if !a.firing() {
		notes["recovered"] = strconv.FormatBool(a.Recovered)
	}
	maps.Copy(notes, a.Annotations)
	maps.DeleteFunc(notes, func(_, value string) bool { return value == "" })
	return notes
}
