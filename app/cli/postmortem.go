package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/wording"
	"lagwatch/app/view"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// PostMortem prints one incident: in Markdown, as the API's JSON, or its ranges of offsets as CSV.
func (c Console) PostMortem(ctx context.Context, d Daemon, id string, format Format) error {
	var answer json.RawMessage
	if err := d.Get(ctx, "/api/v1/incidents/"+url.PathEscape(id), &answer); err != nil {
		return err
	}
	var record view.IncidentWithCurve
	err := json.Unmarshal(answer, &record)
	p := c.printer()
	switch {
	case err != nil:
	case format == JSON:
		p.put(text.JSON(string(answer)) + "\n")
	case format == CSV:
		if slices.ContainsFunc(record.Losses, (*health.Event).LacksRanges) {
			c.note("A loss is left out. %s", wording.NoRanges)
		}
		err = p.rangesCSV(record.Losses)
	default:
		p.overview(&record.Incident)
		p.losses(record.Losses)
		p.timeline(&record.Incident)
		p.curve(record.Curve, record.Changes)
	}
	if err != nil {
		return fmt.Errorf("the daemon's answer cannot be read: %w", err)
	}
	return p.Flush()
}

func (p printer) rangesCSV(losses []*health.Event) error {
	var items []json.RawMessage
	for _, e := range losses {
		for _, r := range e.Ranges.List() {
			item, err := json.Marshal(struct {
				health.Range
				Cluster  string `json:"cluster"`
				Group    string `json:"group"`
				Topic    string `json:"topic"`
				Possible bool   `json:"possible"`
			}{r, e.Cluster, e.Group, e.Topic, e.Possible})
			if err != nil {
				return err
			}
			items = append(items, item)
		}
	}
	return p.csv([]string{"cluster", "group", "topic", "partition", "kind", "from", "to", "from_time", "to_time", "possible"}, items)
}

// markdown writes one line, whose arguments stay text.
func (p printer) markdown(format string, texts ...string) {
	args := make([]any, len(texts))
	for i, raw := range texts {
		args[i] = text.Markdown(raw)
	}
	fmt.Fprintf(p, format+"\n", args...)
}

func (p printer) markdownRow(cells ...string) {
	p.markdown(strings.Repeat("| %s ", len(cells))+"|", cells...)
}

func (p printer) markdownTable(titles ...string) {
	p.put("\n")
	p.markdownRow(titles...)
	p.put(strings.Repeat("|---", len(titles)) + "|\n")
}

func (p printer) overview(i *view.Incident) {
	switch {
	case i.Group != "":
		p.markdown("# Incident %s: %s on %s", i.ID, i.Group, i.Topic)
	default:
		p.markdown("# Incident %s: %s", i.ID, strings.TrimSpace(strings.Join(i.Alerts, ", ")+" "+i.Topic))
	}
	p.markdown("\nSummary: %s\n\nTimes are in UTC.", i.Summary)
	p.markdownTable("Fact", "Value")
	for _, fact := range [][2]string{
		{"Cluster", i.Cluster}, {"Team", i.Team}, {"Severity", i.Severity.String()}, {"Alerts", strings.Join(i.Alerts, ", ")}, {"Cause", i.Cause},
		{"Began", utc(i.Began)}, {"Alerted", fmt.Sprintf("%s, after %s", utc(i.Alerted), text.Span(max(0, i.Alerted.Sub(i.Began))))}, {"Ended", ending(i)},
		{"Peak lag", orUnknown(i.PeakLag, text.Records)}, {"Peak age", orUnknown(i.PeakAge, text.Span)},
		{"Lost", upTo(i.Lost)}, {"Skipped", upTo(i.Skipped)}, {"Possibly lost", upTo(i.PossiblyLost)},
		{"Told", told(i)},
	} {
		if fact[1] != "" && fact[1] != unknown {
			p.markdownRow(fact[:]...)
		}
	}
}

func upTo(records int64) string {
	if records == 0 {
		return ""
	}
	return "Up to " + text.Records(records)
}

func ending(i *view.Incident) string {
	switch {
	case !i.ClearedAfter.IsZero():
		return fmt.Sprintf("Between %s and %s, while it was not watched (%s)", utc(i.ClearedAfter), utc(i.Cleared), incidentState(i))
	case i.Ended != nil:
		return fmt.Sprintf("%s, after %s (%s)", utc(*i.Ended), lasted(i), incidentState(i))
	case i.Clearing():
		return fmt.Sprintf("%s, after %s (%s)", utc(i.Cleared), lasted(i), incidentState(i))
	}
	return "Still open, after " + lasted(i)
}

func told(i *view.Incident) string {
	if len(i.Told) == 0 {
		return strings.TrimSuffix("Nobody. "+i.Untold, ". ")
	}
	return i.WhoWasTold()
}

func (p printer) losses(losses []*health.Event) {
	if len(losses) == 0 {
		return
	}
	p.put("\n## Offsets that were missed\n\nA range runs up to its end, which it does not include. It may also hold offsets that the group did receive.\n")
	for _, e := range losses {
		p.markdown("\nSeen at %s. %s", utc(e.Began), wording.Event(e))
		if e.LacksRanges() {
			p.markdown("%s", wording.NoRanges)
			continue
		}
		p.markdownTable("Partition", "Kind", "From", "To", "From time", "To time")
		for _, r := range e.Ranges.List() {
			p.markdownRow(fmt.Sprint(r.Partition), string(r.Kind), fmt.Sprint(r.From), fmt.Sprint(r.To), orUnknown(r.FromTime, utc), orUnknown(r.ToTime, utc))
		}
	}
}

func (p printer) timeline(i *view.Incident) {
	p.put("\n## Timeline\n")
	p.markdownTable("Time", "What happened")
	for _, entry := range i.TimelineRows() {
		p.markdownRow(utc(entry.At), entry.Text)
	}
	if i.Omitted > 0 {
		p.markdown("\nEntries left out of the middle: %s.", strconv.Itoa(i.Omitted))
	}
}

// curve draws the lag as one line of bars, evenly spaced in time, and marks the changes under it.
func (p printer) curve(points []alert.Point, changes logs.ChangeEvents) {
	bars := []rune("▁▂▃▄▅▆▇█")
	if len(points) < 2 {
		return
	}
	var peak int64
	for _, point := range points {
		peak = max(peak, point.Lag.Value)
	}
	first, last := points[0].At, points[len(points)-1].At
	line := []rune(strings.Repeat(" ", curveWidth))
	for i := range line {
		at := first.Add(last.Sub(first) / (curveWidth - 1) * time.Duration(i)).Round(time.Second)
		for len(points) > 1 && !points[1].At.After(at) {
			points = points[1:]
		}
		if records := points[0].Lag; records.Known {
			line[i] = bars[int(float64(max(0, records.Value))/float64(max(1, peak))*float64(len(bars)-1))]
		}
	}
	p.markdown("\n## Lag\n\nFrom %s to %s.\n\n    %s", utc(first), utc(last), string(line))
	if marks := changeMarks(changes, first, last); marks != "" {
		p.put("    " + marks + "\n\nEach ^ marks a change in the timeline.\n")
	}
}

// curveWidth counts the bars of a curve.
const curveWidth = 48

// changeMarks returns a line with a mark under the bar nearest to each change. It is "" if none falls within the curve.
func changeMarks(changes logs.ChangeEvents, first, last time.Time) string {
	line := []byte(strings.Repeat(" ", curveWidth))
	for i := range changes {
		at := changes[i].At.Truncate(time.Second) // A curve's times are no finer.
		if isWithin := !at.Before(first) && !at.After(last); isWithin && last.After(first) {
			share := float64(at.Sub(first)) / float64(last.Sub(first))
			line[int(math.Round(share*(curveWidth-1)))] = '^'
		}
	}
	return strings.TrimRight(string(line), " ")
}
