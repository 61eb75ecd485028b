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
	maxBrief   = 160
	// MaxLink is the longest address that a message can link to.
	MaxLink = 500

	plainBody = 64_000 // JSON can make it six times that, and PagerDuty takes 512 KB

	detailedAlerts = 5 // the rest get one line each
)

// span is a run of text that each chat service marks up in its own way.
type span struct {
	text      string
	untrusted bool // it came from Kafka, and must be shown letter for letter
	bold      bool
	link      string
}

type line []span

func words(text string) span { return span{text: text} }

func name(raw string) span {
	if raw == "" {
		raw = `""`
	}
	return span{text: clip(text.Line(raw), maxName), untrusted: true}
}

// sentence tells our words from the names that text.Name has put between backticks, even in one that is cut off.
func sentence(raw string, limit int) (l line) {
	for i, run := range strings.Split(clip(text.Line(raw), limit), "`") {
		if run != "" {
			l = append(l, span{text: run, untrusted: i%2 == 1})
		}
	}
	return l
}

func link(text, address string) span {
	closers := strings.NewReplacer("|", "%7C", "<", "%3C", ">", "%3E", "(", "%28", ")", "%29")
	return span{text: text, link: closers.Replace(address)}
}

func (l line) String() string { return l.markup(func(s span) string { return s.text }) }

func (l line) markup(mark func(span) string) string {
	var text strings.Builder
	for _, s := range l {
		text.WriteString(mark(s))
	}
	return text.String()
}

func spelledOut(s span) string {
	if s.link != "" {
		return s.text + ": " + s.link
	}
	return s.text
}

// codeSpan is how Slack and Discord are told to leave text alone. Neither can
// escape a backtick inside one.
func codeSpan(text string) string { return "`" + strings.ReplaceAll(text, "`", `\x60`) + "`" }

// clip shortens text to at most limit bytes, between characters.
func clip(text string, limit int) string {
	const ellipsis = "…"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}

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

// title holds no name from Kafka.
func (m *Message) title() string {
	switch {
	case m.isSummary():
		return m.summaryTitle()
	case len(m.Alerts) == 0:
		return "Resolved"
	}
	first, firing := m.Alerts[0], m.firing()
	title := m.tone().word + ": " + first.ruleOnCluster()
	var counts []string
	if m.Repeat {
		counts = append(counts, "reminder")
	}
	if firing > 0 && len(m.Alerts) > 1 {
		counts = append(counts, text.Count(int64(firing))+" firing")
	}
	if ended := len(m.Alerts) - firing; ended > 0 && len(m.Alerts) > 1 {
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
		return line{words(m.title())}
	}
	first := &m.Alerts[0]
	return slices.Concat(line{words(m.title() + ": ")}, first.subject(), line{words(": ")}, first.summary(maxBrief))
}

// body returns as much of the message as costs at most budget. An empty line
// stands between paragraphs.
func (m *Message) body(budget int, cost func(line) int) []line {
	total := func(lines []line) (sum int) {
		for _, l := range lines {
			sum += cost(l)
		}
		return sum
	}
	count, shared := max(len(m.Alerts), m.Missed), m.shared()
	budget -= total(m.footer(count, shared))
	var lines []line
	for i := range m.Alerts {
		a := &m.Alerts[i]
		entry := append([]line{a.brief()}, a.own(shared)...)
		switch {
		case m.isSummary():
			entry = []line{a.missedLine()}
		case i < detailedAlerts:
			if detailed := append(a.detailed(shared), nil); total(detailed) <= budget {
				entry = detailed
			}
		}
		budget -= total(entry)
		if budget < 0 {
			return append(lines, m.footer(count-i, shared)...)
		}
		lines = append(lines, entry...)
	}
	return append(lines, m.footer(count-len(m.Alerts), shared)...)
}

// plainText is the message's body with no markup.
func (m *Message) plainText() string {
	var body strings.Builder
	for _, l := range m.body(plainBody, func(l line) int { return len(l.markup(spelledOut)) + 1 }) {
		body.WriteString(l.markup(spelledOut) + "\n")
	}
	return strings.TrimSpace(body.String())
}

// shared has the labels, advice and runbook that all firing alerts have in
// common. Anything else is shown with its alert.
func (m *Message) shared() *Alert {
	first := &m.Alerts[0]
	shared := &Alert{Identity: Identity{Labels: maps.Clone(first.Labels)}, Advice: first.Advice, RunbookURL: first.RunbookURL}
	for _, a := range m.Alerts[:m.firing()] {
		maps.DeleteFunc(shared.Labels, func(label, value string) bool { return a.Labels[label] != value })
		if a.Advice != shared.Advice {
			shared.Advice = ""
		}
		if a.RunbookURL != shared.RunbookURL {
			shared.RunbookURL = ""
		}
	}
	return shared
}

// own gives the labels and the runbook that set a firing alert apart in its message.
func (a *Alert) own(shared *Alert) (lines []line) {
	if !a.firing() {
		return nil
	}
	var labels []string
	for _, label := range slices.Sorted(maps.Keys(a.Labels)) {
		if _, common := shared.Labels[label]; !common {
			labels = append(labels, label+"="+a.Labels[label])
		}
	}
	if len(labels) > 0 {
		lines = append(lines, line{words("Labels: "), name(strings.Join(labels, ", "))})
	}
	if a.RunbookURL != shared.RunbookURL {
		lines = append(lines, line{link("Runbook", a.RunbookURL)})
	}
	return lines
}

func (a *Alert) nextStep() line {
	return append(line{{text: "Next:", bold: true}, words(" ")}, sentence(a.Advice, maxSummary)...)
}

// heading is the subject, after a mark on an alert that has ended.
func (a *Alert) heading() line {
	switch {
	case a.firing():
		return a.subject()
	case a.Recovered:
		return append(line{{text: "Resolved:", bold: true}, words(" ")}, a.subject()...)
	}
	return append(line{{text: "Ended:", bold: true}, words(" ")}, a.subject()...)
}

func (a *Alert) summary(limit int) line {
	if a.Topic == "" { // it quotes what brokers or a receiver said
		return line{{text: clip(text.Line(a.Summary), limit), untrusted: true}}
	}
	return sentence(a.Summary, limit)
}

func (a *Alert) brief() line {
	return slices.Concat(a.heading(), line{words(": ")}, a.summary(maxBrief))
}

func (a *Alert) detailed(shared *Alert) []line {
	lines := []line{a.heading(), a.summary(maxSummary), {words(a.figures())}}
	for _, p := range a.Partitions {
		lines = append(lines, append(line{words("• ")}, p.line()...))
	}
	if a.firing() && a.Advice != shared.Advice {
		lines = append(lines, a.nextStep())
	}
	lines = append(lines, a.own(shared)...)
	if a.Link != "" {
		lines = append(lines, line{link("Open in lagwatch", a.Link)})
	}
	return lines
}

// footer says what was left out and what to do next.
func (m *Message) footer(omitted int, shared *Alert) []line {
	var lines []line
	if omitted > 0 {
		lines = append(lines, line{words("… and " + text.Count(int64(omitted)) + " more.")})
	}
	if m.Others > 0 {
		lines = append(lines, line{words("Still firing from earlier messages: " + text.Count(int64(m.Others)) + ".")})
	}
	if m.ExternalURL != "" && (omitted > 0 || m.Others > 0) {
		lines = append(lines, line{link("All alerts", m.ExternalURL+"/alerts")})
	}
	first := m.Alerts[0]
	if !first.firing() {
		return lines
	}
	if shared.Advice != "" {
		lines = append(lines, shared.nextStep())
	}
	// A command that had to be shortened or escaped would not run as shown.
	command := text.Command("lagwatch", "explain", "--group", first.Group)
	if first.PerTopic {
		command = text.Command("lagwatch", "topics", "--topic", first.Topic)
	}
	if first.Topic != "" && len(command) <= maxName && !strings.Contains(command, "`") {
		lines = append(lines, line{words("Diagnose with "), name(command)})
	}
	if shared.RunbookURL != "" {
		lines = append(lines, line{link("Runbook", shared.RunbookURL)})
	}
	return lines
}
