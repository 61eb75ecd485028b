package cli

import (
	"slices"
	"strings"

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
		p.paragraph(wording.NoPreviewOfAbandoned)
		return
	case g.Client == wording.Assigner:
		p.paragraph(wording.NoPreviewOfAssigner)
		return
	case all == nil:
		p.paragraph(wording.NoPreviewOfUnread)
		return
	case g.protocol() == logs.Share:
		p.paragraph(wording.NoPreviewOfShareStart)
	default:
		p.nextStart(all)
	}
	p.put("\n")
	p.paragraph(wording.ResetMoves(len(all)))
	p.resetEffects("RESET", "--to-", predict(all, earliest), predict(all, latest))
	p.caveats(all, c)
	p.resetCommand(g, c.Topic, tools)
}

func (p printer) nextStart(all []partitionOffsets) {
	invalid := partitionsWhere(all, func(p partitionOffsets) bool { return !p.valid() })
	if len(invalid) == 0 {
		p.paragraph(wording.ResumesAtCommits(predict(all, unlessCommitted(earliest)).reads))
		return
	}
	p.paragraph(wording.NoValidCommitOn(invalid))
	p.paragraph(wording.OnTheNextStart)
	p.resetEffects("SETTING", "", predict(all, unlessCommitted(earliest)), predict(all, unlessCommitted(latest)))

	lacksACommit := slices.ContainsFunc(all, func(p partitionOffsets) bool { return !p.commit.Known })
	p.line(normal, "    %s", wording.FailsWithNone(lacksACommit))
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
func (p printer) caveats(all []partitionOffsets, c *consumption) {
	caveats := wording.BeyondEndCaveat(partitionsWhere(all, func(p partitionOffsets) bool { return p.outOfRange }))
	if c.compacted {
		caveats = text.Sentences(caveats, wording.CompactedCaveat)
	}
	// After a loss, the advice above has this one already.
	if metadata := wording.MetadataCaveat(c.HasMetadata); !strings.Contains(c.Advice.Value, metadata) {
		caveats = text.Sentences(caveats, metadata)
	}
	if caveats != "" {
		p.put("\n")
		p.paragraph(caveats)
	}
}

// resetCommand prints only the reset to earliest. People paste commands unread, and that one skips nothing.
func (p printer) resetCommand(g *group, topic string, tools kafkaTools) {
	tool, topicFlag := resetTool(g.protocol())
	arguments := []string{"--group", g.Group.Group, topicFlag, topic, "--reset-offsets", "--to-earliest", "--dry-run"}

	p.put("\n")
	p.paragraph(wording.BeforeAReset(g.Client, g.protocol(), g.Members), wording.DryRunIsHarmless)
	p.put("\n")
	p.line(normal, "    %s", text.Command(slices.Concat([]string{tool}, tools.flags(), arguments)...))
	if caveat := tools.caveat(); caveat != "" {
		p.line(faint, "    %s", caveat)
	}
	p.put("\n")
	p.paragraph(wording.SkippingInRunbook)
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
