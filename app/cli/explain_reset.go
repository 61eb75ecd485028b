package cli

import (
	"fmt"
	"slices"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// resetOptions says what the next start and an offset reset would do.
func (p printer) resetOptions(g *group, c *consumption, tools kafkaTools) {
	p.put("\n")
	all := topicOffsets(c)
	switch {
	case c.Status == health.Abandoned:
		p.paragraph("If the group has left this topic for good, Kafka's --delete-offsets removes its commits there.")
		return
	case all == nil:
		p.paragraph("Some offsets could not be read, so what a restart or a reset would do is unknown.")
		return
	case g.protocol() == logs.Share:
		p.paragraph("A share group ignores auto.offset.reset: the broker keeps its place.",
			"It can finish records out of order, so the counts below are estimates.")
	default:
		p.nextStart(all)
	}
	p.put("\n")
	p.paragraph(fmt.Sprintf("An offset reset moves the group on the topic's %s:", counted(len(all), "partition")))
	p.resetEffects("RESET", "--to-", predict(all, earliest), predict(all, latest))
	p.caveats(all, c.compacted)
	p.resetCommands(g, c.Topic, tools)
}

func (p printer) nextStart(all []partitionOffsets) {
	invalid := partitionsWhere(all, func(p partitionOffsets) bool { return !p.valid() })
	if len(invalid) == 0 {
		p.paragraph("auto.offset.reset matters only on a partition with no valid commit, and there is none:",
			fmt.Sprintf("with earliest, latest or none, the next start resumes at the commits and has %s to read.",
				text.Records(predict(all, unlessCommitted(earliest)).reads)))
		return
	}
	p.paragraph(fmt.Sprintf("auto.offset.reset matters only where there is no valid commit: here on %s.", wording.PartitionList(invalid)))
	p.paragraph("On the next start, counting records on the whole topic:")
	p.resetEffects("SETTING", "", predict(all, unlessCommitted(earliest)), predict(all, unlessCommitted(latest)))

	// A consumer needs a position on each partition before it fetches from any.
	failure := "OffsetOutOfRangeException"
	if slices.ContainsFunc(all, func(p partitionOffsets) bool { return !p.commit.Known }) {
		failure = "NoOffsetForPartitionException"
	}
	p.line(normal, "    none: the consumer fails (%s in Java) until its offsets are reset.", failure)
}

func (p printer) resetEffects(title, prefix string, fromEarliest, fromLatest resetEffect) {
	t := newTable(words(title), figures("READS"), figures("READ-AGAIN"), figures("SKIPPED"), figures("LOST"))
	add := func(name string, o resetEffect) {
		t.text(normal, prefix+name)
		for _, count := range []int64{o.reads, o.again, o.skipped, o.lost} {
			t.number(normal, logs.Some(count))
		}
	}
	add("earliest", fromEarliest)
	add("latest", fromLatest)
	p.put("\n")
	p.table(4, t)
}

// caveats says where the counts are less than exact.
func (p printer) caveats(all []partitionOffsets, compacted bool) {
	var caveats []string
	if beyond := partitionsWhere(all, func(p partitionOffsets) bool { return p.outOfRange }); len(beyond) > 0 {
		caveats = append(caveats,
			fmt.Sprintf("The commit on %s lies beyond the end and does not tell what was read, so READ-AGAIN and SKIPPED are upper bounds.", wording.PartitionList(beyond)),
			"A client that committed a leader epoch, as Java's does, may take it for truncation and start at the end even with earliest.",
			"Once the log grows past the commit, a consumer skips all before it without an error. A reset avoids both.")
	}
	if compacted {
		caveats = append(caveats, "The topic is compacted, so it may hold fewer records than these counts of offsets.")
	}
	if len(caveats) > 0 {
		p.put("\n")
		p.paragraph(caveats...)
	}
}

func (p printer) resetCommands(g *group, topic string, tools kafkaTools) {
	var advice []string
	switch members := g.Members; {
	case !members.Known:
		advice = append(advice, "Stop the group first if it is running: Kafka resets only a group with no members.")
	case members.Value > 0:
		advice = append(advice, fmt.Sprintf("Stop the group first: it has %s, and Kafka resets only a group with none.", counted(members.Value, "member")))
	case g.protocol() == logs.Classic || g.protocol() == logs.Consumer:
		advice = append(advice, "The group has no members, so Kafka will reset it. A running client that uses assign is no member, and would commit over the reset.")
	}
	advice = append(advice, "These commands change nothing until --dry-run is replaced with --execute:")

	tool, topicFlag := resetTool(g.protocol())
	command := slices.Concat([]string{tool}, tools.flags(), []string{"--group", g.Group.Group, topicFlag, topic, "--reset-offsets"})

	p.put("\n")
	p.paragraph(advice...)
	p.put("\n")
	for _, to := range []string{"--to-earliest", "--to-latest"} {
		p.line(normal, "    %s %s --dry-run", text.Command(command...), to)
	}
	if caveat := tools.caveat(); caveat != "" {
		p.line(faint, "    %s", caveat)
	}
}

func (g *group) protocol() logs.Protocol { return logs.Protocol(g.Protocol.Value) }

func resetTool(protocol logs.Protocol) (tool, topicFlag string) {
	switch protocol {
	case logs.Share:
		return "kafka-share-groups.sh", "--topic"
	case logs.Streams:
		return "kafka-streams-groups.sh", "--input-topic"
	default:
		return "kafka-consumer-groups.sh", "--topic"
	}
}
