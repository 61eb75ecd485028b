package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"lagwatch/collector/kafka"
	"lagwatch/internal/setting"
	"lagwatch/internal/text"
)

// maxNamed is how many topics or groups a command lists before it asks for all, and how many names a line lists before it counts the rest.
const maxNamed = 10

// tryFeatures sends the requests that each feature needs, since reading the ACLs would take one more.
func (c *clusterCheck) tryFeatures(ctx context.Context, reached []advertisedBroker, topics []string, allReached bool) {
	listedGroups, listedTopics := 0, len(topics)
	topics = watched(topics, c.cluster.Topics)
	for i, b := range reached {
		listedGroups += len(b.groups)
		reached[i].groups = watched(b.groups, c.cluster.Groups)
	}
	first := reached[0]
	onTopics, onGroups := describeTopics(ctx, first.broker, topics), describeGroups(ctx, reached)
	onConfigs := describeTopicConfigs(ctx, first.broker, topics)

	essential := c.feature(fmt.Sprintf("lag, age and loss (%s, %s)", text.Plural(onGroups.allowed, "group"), text.Plural(onTopics.allowed, "topic")), onTopics, onGroups)
	c.feature("retention forecast by time", onConfigs)
	c.feature("retention forecast by size", onConfigs, describeLogDirs(ctx, reached))
	if c.cluster.OffsetsRetention > 0 {
		c.feature("offset expiry")
	} else {
		c.feature("offset expiry", describeBrokerConfigs(ctx, first))
	}
	c.checkTails(ctx, first.broker, topics)

	c.explainNone(onTopics, listedTopics)
	if allReached { // or the groups may all be on the others
		c.explainNone(onGroups, listedGroups)
	}
	if essential == markOff {
		c.addf(markFail, "lagwatch cannot measure lag on this cluster")
	}
}

func watched(names []string, filter setting.Filter) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !filter.Allows(name) })
}

// feature reports a feature that needs the given permissions, and returns how it stands.
func (c *clusterCheck) feature(name string, needs ...permission) mark {
	state := markOn
	var reasons []string
	for _, p := range needs {
		held, reason := p.status()
		if held == markOn {
			continue
		}
		if state != markOff {
			state = held
		}
		reasons = append(reasons, reason)
		if p.err == nil {
			c.suggest(p)
		}
	}
	if len(reasons) > 0 {
		name += ": " + strings.Join(slices.Compact(reasons), "; ")
	}
	c.addf(state, "%s", name)
	return state
}

func (p permission) status() (mark, string) {
	lacks := "needs " + p.operation + " on "
	switch {
	case kafka.NotOffered(p.err):
		return markOff, "this service does not offer " + p.subject
	case p.err != nil:
		return markOff, p.err.Error()
	case len(p.denied) == 0 && !p.hidden:
		return markOn, ""
	case p.resource == "cluster":
		return markOff, lacks + "the cluster"
	case p.allowed == 0:
		return markOff, lacks + p.resource + "s"
	case len(p.denied) > 0:
		return markPart, lacks + text.Plural(len(p.denied), "more "+p.resource)
	}
	return markPart, lacks + "all " + p.resource + "s to see any that Kafka hides"
}

// explainNone warns of an empty list, which is how a missing ACL looks.
func (c *clusterCheck) explainNone(p permission, listed int) {
	switch {
	case p.err != nil || p.allowed+len(p.denied) > 0:
	case listed > 0:
		c.addf(markWarn, "the %ss filter leaves out all %d that the cluster lists; a pattern must match a whole name", p.resource, listed)
	case p.hidden:
		c.addf(markWarn, "no %s is listed, most likely because Kafka hides those that a principal may not Describe", p.resource)
	default:
		c.addf(markWarn, "no %s is listed, and no ACL seems to hide any, so this cluster probably has none yet", p.resource)
	}
}

// suggest adds, once, the way to grant a permission.
func (c *clusterCheck) suggest(p permission) {
	var grant string
	if c.clients.UsesIAM() {
		c.footer, grant = "To grant what is missing, allow these actions in the IAM policy:", "kafka-cluster:"+p.iamAction
	} else {
		c.footer = "To grant what is missing, run this with an administrator's properties file:"
		grant = p.command(c.clients.Seeds, cmp.Or(c.clients.Principal(), "User:NAME"))
	}
	if !slices.Contains(c.commands, grant) {
		c.commands = append(c.commands, grant)
	}
}

func (p permission) command(seeds []string, principal string) string {
	words := []string{
		"kafka-acls", "--bootstrap-server", strings.Join(seeds, ","), "--command-config", "admin.properties",
		"--add", "--allow-principal", principal, "--operation", p.operation,
	}
	switch {
	case p.resource == "cluster":
		words = append(words, "--cluster")
	case p.allowed == 0 || len(p.denied) == 0 || len(p.denied) > maxNamed:
		words = append(words, "--"+p.resource, "*")
	default:
		for _, name := range slices.Sorted(slices.Values(p.denied)) {
			words = append(words, "--"+p.resource+"="+name) // one word, so that no name passes for an option
		}
	}
	return text.Command(words...)
}
