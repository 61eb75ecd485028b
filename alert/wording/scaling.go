package wording

import (
	"fmt"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// scaling gives a number of members only if their measured speed says that so many would catch up. It may be "".
func scaling(c *health.Consumption) string {
	outlook, have, needed := c.Outlook, c.Readers(), c.MembersNeeded.Value
	switch {
	case outlook != nil && outlook.InVainTo > 0:
		return fmt.Sprintf("Going from %d to %s did not raise the rate, so look for a bottleneck that they share, such as a database or a quota.",
			outlook.InVainFrom, text.Plural(outlook.InVainTo, "member"))
	case have >= c.Partitions() && c.Group.Protocol != logs.Share:
		return "Every partition already has a member of its own, so more members will not help."
	case outlook == nil || !outlook.IsCurrent:
		return ""
	case outlook.OutOfReach:
		return "At this speed no number of members would catch up, not even one for each partition."
	case !outlook.NeededCatchUp || needed <= c.Group.Members.Value:
		return ""
	}
	return fmt.Sprintf("At this speed the group needs %s to catch up, but more will help only if they share no bottleneck.", text.Plural(needed, "member"))
}

// howMuchSlower is "" unless the members are measured to read less than they once kept up with.
func howMuchSlower(c *health.Consumption) string {
	before := c.Diagnosis.EachKeptUpWith
	if c.Outlook == nil || !c.Outlook.IsCurrent || c.Outlook.Speed >= before {
		return ""
	}
	return fmt.Sprintf("Each member now reads about %s, and used to keep up with %s.", rate(c.Outlook.Speed), rate(before))
}
