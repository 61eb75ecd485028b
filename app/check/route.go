package check

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"lagwatch/alert"
	"lagwatch/alert/route"
	"lagwatch/app/config"
	"lagwatch/internal/text"
)

// Route says which team, delays, rules and receivers a group would get on a cluster. The group need not exist.
func Route(c *config.Config, cluster, group string) (string, error) {
	routing := route.Config{Options: c.Alerting, Receivers: c.Receivers, Teams: c.Teams}
	team, paths, err := routing.Preview(cluster, group)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	fmt.Fprintln(&out, text.Line(fmt.Sprintf("Group %s on %s: %s", group, cluster, describeOwner(team))))
	for _, known := range c.Clusters {
		if known.Name == cluster && !known.Groups.Allows(group) {
			return out.String() + "  The cluster's groups filter leaves it out, so it gets no alert.\n", nil
		}
	}
	owners := c.Teams.Owners()
	for _, line := range describeDelays(delayEntries(c), group, owners.OfGroup(cluster, group).Name) {
		fmt.Fprintf(&out, "  %s.\n", text.Line(line))
	}
	for _, overlap := range alert.Overlaps(owners, cluster, []string{group}, nil) {
		fmt.Fprintf(&out, "  The team %s matches it too, but comes later.\n", overlap.Later)
	}
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  RULE\tSEVERITY\tRECEIVERS\tWHEN")
	for _, path := range paths {
		when := cmp.Or(strings.Join(path.When, " and "), "built in")
		if len(path.Topics) > 0 {
			when += fmt.Sprint(", on the topics ", path.Topics)
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", path.Name, path.Severity, text.Line(cmp.Or(strings.Join(path.Receivers, ", "), "none")), text.Line(when))
	}
	err = table.Flush()
	return out.String(), err
}

func describeOwner(team *alert.Team) string {
	if team == nil {
		return "no team owns it"
	}
	words := "team " + team.Name
	if team.File != "" {
		words += " (" + team.File + ")"
	}
	if team.MaxDelay > 0 {
		words += ", max_delay " + text.Span(team.MaxDelay)
	}
	return words
}

// describeDelays gives a line for each entry that is tried for a group, up to the first that takes every topic.
func describeDelays(entries []delayEntry, group, owner string) (lines []string) {
	for _, entry := range entries {
		if !entry.reaches(group, owner) {
			continue
		}
		line := fmt.Sprintf("%s sets max_delay %s", entry, text.Span(entry.MaxDelay))
		if len(entry.Topics) == 0 {
			return append(lines, line)
		}
		lines = append(lines, fmt.Sprint(line, " on the topics ", entry.Topics))
	}
	return lines
}
