package notify

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"lagwatch/internal/text"
)

const (
	manyAlike  = 4   // so many alerts with one cause are one block
	maxListed  = 10  // of their groups, by name
	maxListing = 400 // bytes of those names
)

// alertBlock is an alert in a message for people, and those that are merged into it.
type alertBlock struct {
	*Alert
	alike []*Alert
}

// variableParts matches what differs between two groups that get the same advice.
var variableParts = regexp.MustCompile("`[^`]*`|[0-9][0-9,]*")

// mergeKey is the same for alerts that one block can stand for, and empty for one that must stand alone.
func (a *Alert) mergeKey() string {
	if !a.firing() || a.Cause == "" || a.Cause == "unknown" {
		return ""
	}
	return fmt.Sprintf("%s %q %q %q %q", a.Cause, variableParts.ReplaceAllString(a.Advice, ""), a.RunbookURL, a.Labels, a.Annotations)
}

// blocks keeps the alerts' order. Many that are alike take the place of the worst of them.
func (m *Message) blocks() (blocks []alertBlock) {
	alike, keys := map[string][]*Alert{}, make([]string, len(m.Alerts))
	for i := range m.Alerts {
		if keys[i] = m.Alerts[i].mergeKey(); keys[i] != "" && !m.isSummary() {
			alike[keys[i]] = append(alike[keys[i]], &m.Alerts[i])
		}
	}
	for i, key := range keys {
		switch a, all := &m.Alerts[i], alike[key]; {
		case len(all) < manyAlike:
			blocks = append(blocks, alertBlock{Alert: a})
		case a == all[0]:
			blocks = append(blocks, alertBlock{a, all[1:]})
		}
	}
	return blocks
}

// groupList is the one line for all the alerts of a block.
func (p alertBlock) groupList() []line {
	if len(p.alike) == 0 {
		return nil
	}
	groups, topics := map[string]bool{}, map[string]bool{}
	var names line
	listed, room := 0, maxListing
	for _, a := range append([]*Alert{p.Alert}, p.alike...) {
		if group := name(a.Group); !groups[a.Group] && listed < maxListed && len(group.text) <= room {
			names, listed, room = append(names, words(", "), group), listed+1, room-len(group.text)
		}
		groups[a.Group], topics[a.Topic] = true, true
	}
	end := ". The worst:"
	if more := len(groups) - listed; more > 0 {
		end = " and " + text.Count(int64(more)) + " more" + end
	}
	start := strong(fmt.Sprintf("One cause in %s on %s:", text.Plural(len(groups), "group"), text.Plural(len(topics), "topic")))
	return []line{slices.Concat(line{start, words(" ")}, names[1:], line{words(end)})}
}

// short leaves out an action and a runbook that are those of the alert above.
func (p alertBlock) short(above *Alert, shared map[string]string) []line {
	lines := append(p.groupList(), slices.Concat(p.heading(), line{words(": ")}, p.summary(maxShort)))
	if !p.firing() {
		return lines
	}
	if p.Advice != above.Advice {
		lines = append(lines, p.next(above)...)
	}
	lines = slices.Concat(lines, p.ownLabels(shared), p.annotationLines(above.Annotations))
	if p.RunbookURL != "" && p.RunbookURL != above.RunbookURL {
		lines = append(lines, line{link("Runbook", p.RunbookURL)})
	}
	return lines
}

// detailed says what is wrong and why, what to do, with which commands, and where to read more.
func (p alertBlock) detailed(above *Alert, shared map[string]string) []line {
	lines := append(p.groupList(), p.heading(), p.summary(maxSummary))
	for _, observation := range p.Observations {
		lines = append(lines, sentence(observation, maxSummary))
	}
	lines = append(lines, line{words(p.figures())})
	if recurrence := p.recurrence(); recurrence != nil {
		lines = append(lines, recurrence)
	}
	for _, partition := range p.Partitions {
		lines = append(lines, append(line{words("• ")}, partition.line()...))
	}
	if p.firing() {
		lines = slices.Concat(lines, p.next(above), p.commands(), p.ownLabels(shared), p.annotationLines(above.Annotations))
	}
	return append(lines, p.links()...)
}

// symptom says what is late and by how much, or else only what the alert is about.
func (a *Alert) symptom() line {
	if !a.firing() || a.Wait < time.Second {
		return a.subject()
	}
	wait := a.Wait
	if wait > 5*time.Minute {
		wait = wait.Truncate(time.Minute)
	}
	howLate := text.Span(wait)
	if a.WaitMayBeLonger {
		howLate = "at least " + howLate
	}
	return line{name(a.Group), words(" is " + howLate + " late on "), name(a.Topic)}
}

// heading is the symptom, after a mark on an alert that has ended.
func (a *Alert) heading() line {
	switch {
	case a.firing():
		return a.symptom()
	case a.Recovered:
		return append(line{strong("Resolved:"), words(" ")}, a.subject()...)
	}
	return append(line{strong("Ended:"), words(" ")}, a.subject()...)
}

func (a *Alert) summary(limit int) line {
	if a.Topic == "" { // it quotes what brokers or a receiver said
		return line{{text: clip(text.Line(a.Summary), limit), untrusted: true}}
	}
	return sentence(a.Summary, limit)
}

func (a *Alert) next(above *Alert) []line {
	switch a.Advice {
	case "":
		return nil
	case above.Advice:
		return []line{{strong("Next:"), words(" As above.")}}
	}
	return []line{append(line{strong("Next:"), words(" ")}, sentence(a.Advice, maxSummary)...)}
}

// commands leaves out one that would have to be shortened or escaped, since it would not run as shown.
func (a *Alert) commands() (lines []line) {
	for _, step := range a.Steps {
		if len(step.Command) <= maxCommand && !strings.Contains(step.Command, "`") {
			lines = append(lines, line{words(step.Purpose + ":")}, line{{text: step.Command, untrusted: true, command: true}})
		}
	}
	return lines
}

// ownLabels gives those that set an alert apart in its message.
func (a *Alert) ownLabels(shared map[string]string) []line {
	var labels []string
	for _, label := range slices.Sorted(maps.Keys(a.Labels)) {
		if _, common := shared[label]; !common {
			labels = append(labels, label+"="+a.Labels[label])
		}
	}
	if len(labels) == 0 {
		return nil
	}
	return []line{{words("Labels: "), name(strings.Join(labels, ", "))}}
}

// links share a line, unless that would be too long for a Slack section.
func (a *Alert) links() (lines []line) {
	if a.Link != "" {
		lines = append(lines, line{link("Open in lagwatch", a.Link)})
	}
	if a.RunbookURL != "" && a.firing() {
		lines = append(lines, line{link("Runbook", a.RunbookURL)})
	}
	if len(lines) == 2 && len(a.Link)+len(a.RunbookURL) <= MaxLink {
		return []line{{lines[0][0], words(" · "), lines[1][0]}}
	}
	return lines
}
