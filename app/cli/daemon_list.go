package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"lagwatch/app/view"
	"lagwatch/internal/text"
)

// A listing prints one of the daemon's lists. Its JSON is the API's items, as they came.
type listing[Row any] struct {
	path    string
	empty   string   // what to say in place of an empty table
	fields  []string // of the JSON, which are the CSV's columns
	columns []column
	cells   func(*Row) []string
}

func (l listing[Row]) print(ctx context.Context, c Console, d Daemon, filter view.Filter, format Format) error {
	r := &apiQuery{Daemon: d, ctx: ctx}
	items := list[json.RawMessage](r, l.path, filter.Query())
	if r.err != nil {
		return r.err
	}
	for _, state := range r.states {
		if state.Stale {
			c.note("The daemon cannot read cluster %s at present, so this may be out of date.", state.Name)
		}
	}
	if format == Table && len(items) == 0 {
		c.note("%s", text.Sentences(l.empty, narrowedBy(filter)))
	}
	return l.write(c, items, format, len(r.states) > 1)
}

// write prints no table that would be empty.
func (l listing[Row]) write(c Console, items []json.RawMessage, format Format, withCluster bool) error {
	p := c.printer()
	var err error
	switch {
	case format == JSON:
		p.jsonLines(items)
	case format == CSV:
		err = p.csv(l.fields, items)
	case len(items) > 0:
		err = l.table(p, items, withCluster)
	}
	if err != nil {
		return fmt.Errorf("the daemon's answer cannot be read: %w", err)
	}
	return p.Flush()
}

// narrowedBy names the filters, so that a misspelled name is not taken for good news.
func narrowedBy(filter view.Filter) string {
	filter.Since, filter.Until = "", ""
	var flags []string
	for _, c := range filter.Conditions() {
		flags = append(flags, "--"+c.Name, c.Value)
	}
	if len(flags) == 0 {
		return ""
	}
	return "That is only for " + text.Command(flags...) + ", and a name must be exact."
}

func (l listing[Row]) table(p printer, items []json.RawMessage, withCluster bool) error {
	t := newTable(l.columns...)
	for _, item := range items {
		var row Row
		if err := json.Unmarshal(item, &row); err != nil {
			return err
		}
		for _, cell := range l.cells(&row) {
			t.text(normal, orDash(cell))
		}
	}
	if !withCluster {
		t.hide("CLUSTER")
	}
	p.table(0, t)
	return nil
}

func orDash(cell string) string {
	if cell == "" {
		return unknown
	}
	return cell
}

// jsonLines writes one array with an object on each line.
func (p printer) jsonLines(items []json.RawMessage) {
	p.put("[")
	for i, item := range items {
		if i > 0 {
			p.put(",")
		}
		p.put("\n" + text.JSON(string(item)))
	}
	p.put("\n]\n")
}

// csv writes the given fields of each JSON object. One that is null or absent is empty, and a list is joined by spaces.
func (p printer) csv(fields []string, items []json.RawMessage) error {
	p.put(strings.Join(fields, ",") + "\n")
	var line []byte
	for _, item := range items {
		var object map[string]any
		decoder := json.NewDecoder(bytes.NewReader(item))
		decoder.UseNumber() // an offset does not fit in a float
		if err := decoder.Decode(&object); err != nil {
			return err
		}
		line = line[:0]
		for _, field := range fields {
			line = text.AppendCells(line, plain(object[field]))
		}
		line[len(line)-1] = '\n'
		_, _ = p.Write(line)
	}
	return nil
}

func plain(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case []any:
		parts := make([]string, len(value))
		for i, part := range value {
			parts[i] = plain(part)
		}
		return strings.Join(parts, " ")
	}
	return fmt.Sprint(value)
}

func utc(t time.Time) string { return t.UTC().Format(time.DateTime) }
