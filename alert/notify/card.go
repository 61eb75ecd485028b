package notify

import (
	"maps"
	"slices"
	"strings"

	"lagwatch/internal/text"
)

// The lengths, in bytes, keep the longest line inside a Slack section when
// escaping makes every byte five.
const (
	maxName    = 200
	maxSummary = 500
	maxShort   = 160
	maxCommand = 500
	// MaxLink is the longest address that a message can link to.
	MaxLink = 500

	maxAnnotation = 4000
	plainBody     = 64_000 // JSON can make it six times that, and PagerDuty takes 512 KB

	detailedAlerts = 5 // the rest get one line each
)

// tone is how a message looks at a glance.
type tone struct {
	word, emoji string
	rgb         int
	teamsColour string
}

func (m *Message) tone() tone {
	switch first := m.Alerts[0]; {
	case m.isSummary():
		return tone{"Missed", "⚪", 0x8b949e, "Default"}
	case !first.firing() && slices.ContainsFunc(m.Alerts, func(a Alert) bool { return !a.Recovered }):
		return tone{"Ended", "⚪", 0x8b949e, "Default"}
	case !first.firing():
		return tone{"Resolved", "🟢", 0x2da44e, "Good"}
	case first.Severity == Critical:
		return tone{"Critical", "🔴", 0xcf222e, "Attention"}
	case first.Severity == Warning:
		return tone{"Warning", "🟠", 0xd4a72c, "Warning"}
	}
	return tone{"Info", "🔵", 0x0969da, "Accent"}
}

// Title says in one line what the message is about. It holds no name from Kafka.
func (m *Message) Title() string {
	if m.isSummary() {
		return m.summaryTitle()
	}
	first, firing, total := m.Alerts[0], m.firing(), len(m.Alerts)+m.Unlisted
	if slices.ContainsFunc(m.Alerts[:firing], func(a Alert) bool { return a.Name != first.Name }) {
		first.Name += " and others"
	}
	title := m.tone().word + ": " + first.ruleOnCluster()
	var counts []string
	if m.Repeat {
		counts = append(counts, "reminder")
	}
	if firing > 0 && total > 1 {
		counts = append(counts, text.Count(int64(firing))+" firing")
	}
	if ended := total - firing; ended > 0 && total > 1 {
		counts = append(counts, text.Count(int64(ended))+" no longer firing")
	}
	if firing == 0 && m.Others > 0 { // or it would read as the all-clear
		counts = append(counts, text.Count(int64(m.Others))+" still firing")
	}
	if len(counts) > 0 {
		title += " (" + strings.Join(counts, ", ") + ")"
	}
	return clip(title, 140)
}

// headline is the whole message in one line, for a phone's lock screen.
func (m *Message) headline() line {
	if m.isSummary() {
		return line{words(m.Title())}
	}
	first := &m.Alerts[0]
	return slices.Concat(line{words(m.Title() + ": ")}, first.symptom(), line{words(": ")}, first.summary(maxShort))
}

// lines returns as much of the message as costs at most budget. An empty line
// stands between blocks.
func (m *Message) lines(budget int, cost func(line) int) []line {
	l := layout{Message: m, blocks: m.blocks(), labels: m.sharedLabels(), budget: budget, cost: cost}
	fullest, omitted := l.fill(detailedAlerts)
	// Details give way, if that makes room for every alert with its action.
	for detailed := detailedAlerts - 1; omitted > m.Unlisted && detailed > 0; detailed-- {
		if lines, omitted := l.fill(detailed); omitted == m.Unlisted {
			return lines
		}
	}
	return fullest
}

type layout struct {
	*Message
	blocks []alertBlock
	labels map[string]string // that all share
	budget int
	cost   func(line) int
}

func (l *layout) total(lines []line) (sum int) {
	for _, each := range lines {
		sum += l.cost(each)
	}
	return sum
}

// fill gives the first few blocks in detail, and counts the alerts that found no room.
func (l *layout) fill(detailed int) (lines []line, omitted int) {
	omitted = max(len(l.Alerts)+l.Unlisted, l.Missed)
	room, above := l.budget-l.total(l.footer(omitted)), &Alert{}
	for i, p := range l.blocks {
		text := p.short(above, l.labels)
		switch {
		case l.isSummary():
			text = []line{p.missedLine()}
		case i < detailed:
			if full := append(p.detailed(above, l.labels), nil); l.total(full) <= room {
				text = full
			}
		}
		if room -= l.total(text); room < 0 {
			break
		}
		lines, omitted, above = append(lines, text...), omitted-1-len(p.alike), p.Alert
	}
	return append(lines, l.footer(omitted)...), omitted
}

// plainText is the message's body with no markup.
func (m *Message) plainText() string {
	var body strings.Builder
	for _, l := range m.lines(plainBody, func(l line) int { return len(l.String()) + 1 }) {
		body.WriteString(l.String() + "\n")
	}
	return strings.TrimSpace(body.String())
}

// sharedLabels are those that all firing alerts have in common. Any other is shown with its alert.
func (m *Message) sharedLabels() map[string]string {
	shared := maps.Clone(m.Alerts[0].Labels)
	for i := range m.firing() {
		maps.DeleteFunc(shared, func(label, value string) bool { return m.Alerts[i].Labels[label] != value })
	}
	return shared
}

// teams names the teams of the message's alerts.
func (m *Message) teams() []string {
	teams := map[string]bool{}
	for i := range m.Alerts {
		teams[m.Alerts[i].Team()] = true
	}
	delete(teams, "")
	return slices.Sorted(maps.Keys(teams))
}

// footer says what was left out, and whose the alerts are.
func (m *Message) footer(omitted int) []line {
	var lines []line
	if omitted > 0 {
		lines = append(lines, line{words("… and " + text.Count(int64(omitted)) + " more.")})
	}
	if m.Others > 0 {
		lines = append(lines, line{words("Still firing from earlier messages: " + text.Count(int64(m.Others)) + ".")})
	}
	needsAlertsPage := omitted > 0 || m.Others > 0 || m.silenceLinkIsTooLong()
	if m.ExternalURL != "" && needsAlertsPage {
		lines = append(lines, line{link("All alerts", m.ExternalURL+"/alerts")})
	}
	if teams := m.teams(); m.Team != "" {
		lines = append(lines, line{words("Team: " + m.Team)})
	} else if len(teams) > 1 {
		lines = append(lines, line{words(clip("Teams: "+text.Few(teams, maxListed), maxSummary))})
	}
	if silence := m.silenceLink(); silence != "" {
		lines = append(lines, line{link("Silence", silence)})
	}
	return lines
}
