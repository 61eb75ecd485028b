// Package postmortem writes an incident as files, for the page and for the command.
package postmortem

import (
	"fmt"
	"strings"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/app/view"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// Markdown returns a document that also reads well as plain text. So its sentences stand in lists, and only numbers in tables.
func Markdown(i *view.IncidentWithCurve, now time.Time) string {
	var d document
	d.overview(&i.Incident, now)
	d.losses(i.Losses)
	d.timeline(&i.Incident)
	d.curve(i.Curve, i.Changes)
	return d.String()
}

type document struct{ strings.Builder }

// line writes a sentence after some markup. Names in it stay text.
func (d *document) line(markup, sentence string) {
	d.WriteString(markup + text.MarkdownSentence(sentence) + "\n")
}

// fact leaves out one that is empty.
func (d *document) fact(title, value string) {
	if value != "" {
		d.line("- "+title+": ", value)
	}
}

func (d *document) overview(i *view.Incident, now time.Time) {
	d.line("# ", "Incident "+i.ID+": "+subject(i))
	d.line("\nWhen it first alerted: ", i.Summary)
	d.WriteString("\nTimes are in UTC.\n\n")
	d.fact("Cluster", i.Cluster)
	d.fact("Team", i.Team)
	d.fact("Severity", i.Severity.String())
	d.fact("Alerts", strings.Join(i.Alerts, ", "))
	d.fact("Cause", wording.Label(i.Cause))
	d.fact("Began", utc(i.Began))
	d.fact("Alerted", utc(i.Alerted)+", after "+text.Span(max(0, i.Alerted.Sub(i.Began))))
	d.fact(ending(i, now))
	d.fact("Peak lag", ifKnown(i.PeakLag, text.Records))
	d.fact("Peak age", ifKnown(i.PeakAge, text.Span))
	d.fact("Lost", upTo(i.Lost))
	d.fact("Possibly skipped", upTo(i.Skipped))
	d.fact("Possibly lost", upTo(i.PossiblyLost))
	d.fact("Told", told(i))
}

func subject(i *view.Incident) string {
	switch {
	case i.Topic == "":
		return strings.Join(i.Alerts, ", ")
	case i.PerTopic:
		return strings.Join(i.Alerts, ", ") + " on " + text.Name(i.Topic)
	}
	return text.Name(i.Group) + " on " + text.Name(i.Topic)
}

func ending(i *view.Incident, now time.Time) (title, when string) {
	lasted := text.Span(i.Duration(now))
	title = "Recovered"
	if i.Ended != nil && !i.Recovered {
		title = "Ended with no recovery seen"
	}
	switch {
	case !i.ClearedAfter.IsZero():
		return title, fmt.Sprintf("Between %s and %s, while it was not watched", utc(i.ClearedAfter), utc(i.Cleared))
	case i.Ended != nil:
		return title, utc(*i.Ended) + ", after " + lasted
	case i.Clearing():
		return title, utc(i.Cleared) + ", after " + lasted + ". It stays open for a while, in case it comes back."
	}
	return "Still open", "After " + lasted
}

func upTo(records int64) string {
	if records == 0 {
		return ""
	}
	return "Up to " + text.Records(records)
}

func told(i *view.Incident) string {
	if len(i.Told) == 0 {
		return strings.TrimSuffix("Nobody. "+i.Untold, ". ")
	}
	return i.WhoWasTold()
}

func (d *document) losses(losses []*health.Event) {
	if len(losses) == 0 {
		return
	}
	d.WriteString("\n## Offsets that were missed\n\nA range includes its first and its last offset. It may also hold offsets that the group did receive.\n")
	for _, e := range losses {
		d.line("\n", "Seen at "+utc(e.Began)+". "+wording.Event(e))
		if e.LacksRanges() {
			d.line("", wording.NoRanges)
			continue
		}
		d.WriteString("\n| Partition | Kind | First | Last | First written | Last written by |\n|---|---|---|---|---|---|\n")
		for _, r := range view.RangesOf(e) {
			fmt.Fprintf(d, "| %d | %s | %d | %d | %s | %s |\n", r.Partition, r.Label(), r.From, r.Last(), ifKnown(r.FromTime, utc), ifKnown(r.ToTime, utc))
		}
	}
}

func (d *document) timeline(i *view.Incident) {
	d.WriteString("\n## Timeline\n\n")
	for _, entry := range i.TimelineRows() {
		d.fact(utc(entry.At), entry.Text)
	}
	if i.Omitted > 0 {
		fmt.Fprintf(d, "\nEntries left out of the middle: %d.\n", i.Omitted)
	}
}

func utc(t time.Time) string { return t.UTC().Format(time.DateTime) }

func ifKnown[T any](m logs.Maybe[T], format func(T) string) string {
	if !m.Known {
		return ""
	}
	return format(m.Value)
}
