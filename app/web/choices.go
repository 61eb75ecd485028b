package web

import (
	"slices"
	"time"

	"lagwatch/app/view"
	"lagwatch/internal/text"
)

// These are the parts of a page that show its filter and change it.

// option is a link that sets a parameter of a list.
type option struct {
	Text    string
	Link    address
	Current bool
}

func newOption(here address, name, value, text string) option {
	return option{text, here.With(name, value), here.Query.Get(name) == value}
}

// newSortHeading takes the empty order for the default, worst first.
func newSortHeading(here address, order, text string) option {
	return newOption(here, "sort", order, text)
}

// listOf gives the list that each page on a single subject belongs to.
var listOf = map[string]string{"./group": "./", "./topic": "./topics", "./incident": "./incidents", "./silence": "./alerts"}

// List is where choosing another cluster or team leads.
func (f frame) List() address {
	if list, isOnOneSubject := listOf[f.Here.Path]; isOnOneSubject {
		return f.Scope.To(list)
	}
	return f.Here
}

var conditionLabels = map[string]string{
	"cluster": "Cluster", "team": "Team", "since": "History since", "until": "History until", "group": "Group", "topic": "Topic", "on": "On cluster",
}

// Conditions returns a link that clears each part of the filter, but for those that a control of their own shows.
func (f frame) Conditions() (links []option) {
	filter := f.filter
	if _, isOnOneSubject := listOf[f.Here.Path]; isOnOneSubject { // Its other parameters name the subject.
		filter = view.Filter{Scope: filter.Scope}
	}
	for _, c := range filter.Conditions() {
		hasControl := c.Name == "q" || c.Name == "cluster" && slices.Contains(f.Clusters, c.Value) || c.Name == "on" && slices.Equal(f.Clusters, []string{c.Value})
		if hasControl {
			continue
		}
		shown := conditionLabels[c.Name] + " " + nameText(c.Value)
		if c == (view.Condition{Name: "team", Value: view.NoTeam}) {
			shown = "No team"
		}
		links = append(links, option{Text: shown, Link: f.Here.With(c.Name, "")})
	}
	return links
}

// Periods returns a link to each of the usual periods. Unset names the period of a scope that has none.
func (f frame) Periods(unset string) (links []option) {
	add := func(text, since, until string) {
		isCurrent := f.Scope.Since == since && f.Scope.Until == until
		links = append(links, option{text, f.Here.With("since", since).With("until", until), isCurrent})
	}
	year, month, _ := f.Now.UTC().Date()
	lastMonth := time.Date(year, month-1, 1, 0, 0, 0, 0, time.UTC)
	add(unset, "", "")
	add("24 hours", "24h", "")
	add("7 days", "7d", "")
	add("90 days", "90d", "")
	add(lastMonth.Format("January"), lastMonth.Format("2006-01"), lastMonth.Format("2006-01"))
	return links
}

// Carried returns the parameters that a form must send beside its own. A field would not
// keep a name with a control character whole, so only the script carries such a one.
func (f frame) Carried(own ...string) map[string]string {
	carried := map[string]string{}
	for name := range f.Here.Without(append(own, "page")...).Query {
		if value := f.Here.Query.Get(name); text.Line(name+value) == name+value {
			carried[name] = value
		}
	}
	return carried
}

// dates are the first and the last day of a period, as a date field takes them. Each is empty if there is no limit.
type dates struct{ First, Last string }

// Dates returns the days of the scope's period.
func (f frame) Dates() (d dates) {
	period, _ := f.Scope.Period(f.Now) // The request has checked it.
	if !period.Since.IsZero() {
		d.First = period.Since.UTC().Format(time.DateOnly)
	}
	if !period.Until.IsZero() {
		d.Last = period.Until.Add(-time.Nanosecond).UTC().Format(time.DateOnly)
	}
	return d
}
