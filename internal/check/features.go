package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"lagwatch/internal/kafka"
	"lagwatch/internal/setting"
	"lagwatch/internal/text"
)

// maxNamed is how many topics or groups a command lists before it asks for all.
const maxNamed = 10

// tryFeatures sends the requests that each feature needs, since reading the ACLs would take one more.
func (c *clusterCheck) tryFeatures(ctx context.Context, reached []listing, topics []string, allReached bool) {
	listedGroups, listedTopics := 0, len(topics)
	topics = watched(topics, c.cluster.Topics)
	for i, l := range reached {
		listedGroups += len(l.groups)
		reached[i].groups = watched(l.groups, c.cluster.Groups)
	}
	first := reached[0]
	onTopics, onGroups := describeTopics(ctx, first.broker, topics), describeGroups(ctx, reached)
	onConfigs := describeTopicConfigs(ctx, first.broker, topics)

	essential := c.feature(fmt.Sprintf("lag, age and loss (%s, %s)", count(onGroups.allowed, "group"), count(onTopics.allowed, "topic")), onTopics, onGroups)
	c.feature("retention forecast by time", onConfigs)
	c.feature("retention forecast by size", onConfigs, describeLogDirs(ctx, reached))
	if c.cluster.OffsetsRetention > 0 {
		c.feature("offset expiry")
	} else {
		c.feature("offset expiry", describeBrokerConfigs(ctx, first))
	}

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

// feature reports a feature that needs the given rights, and returns how it stands.
func (c *clusterCheck) feature(name string, needs ...right) mark {
	state := markOn
	var reasons []string
	for _, r := range needs {
		held, reason := r.verdict()
		if held == markOn {
			continue
		}
		if state != markOff {
			state = held
		}
		reasons = append(reasons, reason)
		if r.err == nil {
			c.suggest(r)
		}
	}
	if len(reasons) > 0 {
		name += ": " + strings.Join(slices.Compact(reasons), "; ")
	}
	c.addf(state, "%s", name)
	return state
}

func (r right) verdict() (mark, string) {
	lacks := "needs " + r.operation + " on "
	switch {
	case kafka.NotOffered(r.err):
		return markOff, "this service does not offer " + r.subject
	case r.err != nil:
		return markOff, r.err.Error()
	case len(r.denied) == 0 && !r.hidden:
		return markOn, ""
	case r.resource == "cluster":
		return markOff, lacks + "the cluster"
	case r.allowed == 0:
		return markOff, lacks + r.resource + "s"
	case len(r.denied) > 0:
		return markPart, lacks + count(len(r.denied), "more "+r.resource)
	}
	return markPart, lacks + "all " + r.resource + "s to see any that Kafka hides"
}

// explainNone warns of an empty list, which is how a missing ACL looks.
func (c *clusterCheck) explainNone(r right, listed int) {
	switch {
	case r.err != nil || r.allowed+len(r.denied) > 0:
	case listed > 0:
		c.addf(markWarn, "the %ss filter leaves out all %d that the cluster lists; a pattern must match a whole name", r.resource, listed)
	case r.hidden:
		c.addf(markWarn, "no %s is listed, most likely because Kafka hides those that a principal may not Describe", r.resource)
	default:
		c.addf(markWarn, "no %s is listed, and no ACL seems to hide any, so this cluster probably has none yet", r.resource)
	}
}

// suggest adds, once, the way to grant a right.
func (c *clusterCheck) suggest(r right) {
	var grant string
	if c.network.UsesIAM() {
		c.footer, grant = "To grant what is missing, allow these actions in the IAM policy:", "kafka-cluster:"+r.iamAction
	} else {
		c.footer = "To grant what is missing, run this with an administrator's properties file:"
		grant = r.command(c.network.Seeds, cmp.Or(c.network.Principal(), "User:NAME"))
	}
	if !slices.Contains(c.commands, grant) {
		c.commands = append(c.commands, grant)
	}
}

func (r right) command(seeds []string, principal string) string {
	words := []string{
		"kafka-acls", "--bootstrap-server", strings.Join(seeds, ","), "--command-config", "admin.properties",
		"--add", "--allow-principal", principal, "--operation", r.operation,
	}
	switch {
	case r.resource == "cluster":
		words = append(words, "--cluster")
	case r.allowed == 0 || len(r.denied) == 0 || len(r.denied) > maxNamed:
		words = append(words, "--"+r.resource, "*")
	default:
		for _, name := range slices.Sorted(slices.Values(r.denied)) {
			words = append(words, "--"+r.resource+"="+name) // one word, so that no name passes for an option
		}
	}
	return text.Command(words...)
}
