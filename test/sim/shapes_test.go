package sim

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

// shape is a kind of sentence. Its words are a regular expression, in which a full stop is only itself.
type shape struct {
	words   string
	check   func(c *claim)
	pattern *regexp.Regexp
}

// placeholders each take one figure of a sentence, except for the last three.
var placeholders = strings.NewReplacer(
	"<time>", `(\d\d:\d\d)(?: UTC)?`,
	"<span>", `((?:\d+[dhms])+)`,
	"<n>", `(\d[\d,]*|no members|none)`,
	"<rate>", `([\d.,e+-]+)/s`,
	"<list>", `(\d[\d, -]*?(?: and \d+ more)?)`,
	"<member>", "`([^`]*)` on `[^`]*`",
	"<moment>", `(?:\d{4}-\d\d-\d\d )?[\d:]{8}(?: UTC)?`,
	"<name>", "`[^`]*`",
	"<any>", ".*",
	".", `\.`,
)

func says(words string, check func(c *claim)) *shape {
	return &shape{words, check, regexp.MustCompile("^" + placeholders.Replace(words) + "$")}
}

// noFigure is for a sentence that says where to look, or that gives no time, count or rate.
func noFigure(words string) *shape { return says(words, nil) }

// noTruth is for a sentence whose figures the model cannot judge. It is counted as not checked.
func noTruth(words string) *shape { return says(words, func(c *claim) { c.unchecked = true }) }

var shapes = slices.Concat(waitShapes, haltShapes, rateShapes, changeShapes, scalingShapes, retentionShapes, otherShapes)

var waitShapes = []*shape{
	says("<name> is <span> late on <name>", func(c *claim) { c.expectWait(c.duration(0), c.readers) }),
	says("<name> is at least <span> late on <name>", func(c *claim) { c.expectWait(span{c.duration(0).from, never}, c.readers) }),
	says("the oldest has waited <span>", func(c *claim) { c.expectWait(c.duration(0), c.readers) }),
	says("lag is <n> records?", func(c *claim) { c.expectBacklog(0, c.readers) }),
	says("The group keeps pace, a steady <span> behind", func(c *claim) {
		// The wait of a steady group rises and falls by the gap between its commits.
		said := c.duration(0)
		c.expectWait(span{said.from - c.group.commitEvery, said.to + c.group.commitEvery}, c.readers)
		in, out := c.present(c.readers, written), c.present(c.readers, read)
		c.expect(out.most*(1+rateSlack) >= in.least*(1-rateSlack), "it read %.3g/s of %.3g/s", out.most, in.least)
	}),
	says("The backlog is <n> records?, and the oldest has waited <span>(?: of the <span> allowed)?", expectBacklogAndWait),
	says("Commits move, but the oldest of <n> records? has waited <span> and the group is not catching up", expectBacklogAndWait),
	says("The oldest of <n> records? unread has waited <span>, and the commit has not been watched long enough to tell how it moves", expectBacklogAndWait),
	says("The oldest of <n> records? has waited <span>, and over the last minutes the backlog has grown by about ([\\d.,e+-]+) a second", func(c *claim) {
		expectBacklogAndWait(c)
		// The growth is a difference, so it has the errors of both rates.
		in, out := c.present(c.readers, written), c.present(c.readers, read)
		c.expectRate(2, bounds{in.least - out.most*(1+rateSlack), in.most - out.least*(1-rateSlack)}, "the growth")
	}),
	says("The backlog of <n> records? is shrinking", func(c *claim) { c.expectBacklog(0, c.readers) }),
	says("The group no longer subscribes to this topic, and has left <n> records? unread", func(c *claim) { c.expectBacklog(0, c.readers) }),
	says("It has <n> records? left to read", func(c *claim) { c.expectBacklog(0, c.readers) }),
	says("<n> of <n> partitions (?:is|are) fine", func(c *claim) {
		onTime := filter(c.readers, func(r *reader) bool { return c.asOf-r.waitingSince(c.asOf).to <= c.allowance()+timeSlack })
		c.expect(c.count(0) <= len(onTime) && c.count(1) == len(c.readers), "%d of %d were on time", len(onTime), len(c.readers))
	}),
	noTruth("Partition <list>: no commit, <any>"),
	says("Partition <list>: lag <n>(?:, up to [\\d,]+ lost)?(?:, waiting for <span>)?, (?:no owner|owned by `([^`]*)` at <name>)", func(c *claim) {
		c.expectBacklog(1, c.partitions(0))
		if c.figures[2] != "" {
			c.expectWait(c.duration(2), c.partitions(0))
		}
		if c.figures[3] != "" {
			c.expect(slices.Contains(c.ownedBy(3), c.partitions(0)[0]), "it was not the owner")
		}
	}),
}

func expectBacklogAndWait(c *claim) {
	c.expectBacklog(0, c.readers)
	c.expectWait(c.duration(1), c.readers)
}

// sinceHalt has two figures, of which the first is empty unless lagwatch says that it did not see the halt.
const sinceHalt = "(while watched, and records have waited )?since <time>"

var haltShapes = []*shape{
	says("The group has no members", func(c *claim) { c.expectMembers(false) }),
	says("(?:It has made no progress(?: there)?|No commit has moved) "+sinceHalt, func(c *claim) { c.expectSinceHalt(0, c.readers) }),
	says("The group's client commits without joining it, <any>", func(c *claim) { c.expect(c.group.client.assigns, "it joins") }),
	says("The group runs, but no member subscribes to this topic any more", func(c *claim) {
		c.expect(len(byOwner(c.readers, c.asOf)) == 0, "a member did")
	}),
	says("The group keeps rebalancing, and has made no progress on partitions? <list> "+sinceHalt, func(c *claim) {
		c.expect(c.group.at(c.asOf).epoch != c.group.at(c.asOf-stallWindow).epoch, "it had not rebalanced for %s", short(stallWindow))
		c.expectSinceHalt(1, c.partitions(0))
	}),
	says("The commit on partitions? <list> keeps going back, and has done so since about <time>", func(c *claim) {
		// "About" allows for one round of the loop, from the last commit before the fault to the first that went back.
		wentBack := func(t time.Duration) bool {
			return slices.ContainsFunc(c.partitions(0), func(r *reader) bool { return r.at(t).committed < r.at(t-pollInterval).committed })
		}
		began := slices.ContainsFunc(c.onsets, func(onset time.Duration) bool {
			back := onset
			for back <= c.asOf+pollInterval && !wentBack(back) {
				back += pollInterval
			}
			return wentBack(back) && c.sinceAgrees(c.minute(1), span{onset - c.group.commitEvery, back})
		})
		c.expect(began, "its faults began at %v", c.onsets)
	}),
	says("An open transaction has held back partition <list> since <time>, from offset <n>", func(c *claim) {
		r, said := c.partitions(0)[0], int64(c.number(2))
		entry := r.at(c.asOf)
		if entry.heldFrom == none {
			c.expect(false, "no transaction was open")
			return
		}
		// Once retention has deleted the transaction's first record, Kafka holds readers at the start of the log.
		isStable := c.lately(func(t time.Duration) bool { return r.at(t).stable == said })
		c.expect(isStable, "the last stable offset was %d", entry.stable)
		// It holds the reader back from when it opens, or from when the reader gets there.
		opened := r.batches[r.batchAt(entry.heldFrom)].at
		c.expectSince(c.minute(1), span{min(opened, r.waitingSince(c.asOf).from), max(opened, entry.advancedAt)}, "it was held from")
	}),
	says("<n> partitions that broker <n> leads are behind, whoever reads them, while partitions on other brokers keep up", func(c *claim) {
		isLed := func(r *reader) bool { return r.leader(c.w) == int32(c.count(1)) }
		isBehind := func(r *reader) bool { return c.asOf-r.waitingSince(c.asOf).from > c.group.commitEvery+timeSlack }
		led := filter(c.readers, isLed)
		c.expect(len(filter(led, isBehind)) >= c.count(0), "it led %d, of which %d were behind", len(led), len(filter(led, isBehind)))
		c.expect(slices.ContainsFunc(c.readers, func(r *reader) bool { return !isLed(r) && !isBehind(r) }), "no other kept up")
	}),
	says("None of its <n> members? has made progress(?: on this topic)? "+sinceHalt, func(c *claim) {
		c.expectMemberCount(0)
		c.expectSinceHalt(1, c.readers)
	}),
	says("<n> of its <n> members have made no progress(?: on this topic)? "+sinceHalt, func(c *claim) {
		c.expectMemberCount(1)
		halted := 0
		for _, owned := range byOwner(c.readers, c.asOf) {
			if c.halt(owned).from <= c.haltedBy(2)+timeSlack {
				halted++
			}
		}
		c.expect(halted >= c.count(0), "%d had made none", halted)
	}),
	says("<member>( \\(and \\d+ other members?\\))? has made no progress on any of partitions? <list> "+sinceHalt, func(c *claim) {
		owned := c.ownedBy(0)
		ownsAll := !slices.ContainsFunc(c.partitions(2), func(r *reader) bool { return !slices.Contains(owned, r) })
		c.expect(ownsAll || c.figures[1] != "", "it did not own them all")
		c.expectSinceHalt(3, c.partitions(2))
	}),
	says("Partition <list> has been stuck at or after offset <n> "+sinceHalt, func(c *claim) {
		r, said := c.partitions(0)[0], int64(c.number(1))
		entry := r.at(c.asOf)
		passedOver, _ := r.firstRecord(max(entry.done, entry.start), said)
		c.expect(entry.committed <= said && passedOver == none, "the commit was %d", entry.committed)
		c.expectSinceHalt(2, c.partitions(0))
	}),
	says("Partition <list> has no commit, and its records have waited since <time>", func(c *claim) {
		c.expect(c.partitions(0)[0].at(c.asOf).committed == none, "it had one")
		c.expectWaitingSince(c.minute(1), c.partitions(0))
	}),
	says("Its owner is <member>", func(c *claim) { c.expectOwnerOfStuck() }),
	says("Its owner, <member>, keeps up elsewhere", func(c *claim) {
		c.expectOwnerOfStuck()
		keepsUp := func(r *reader) bool { return c.asOf-r.waitingSince(c.asOf).from <= c.allowance() }
		c.expect(slices.ContainsFunc(c.ownedBy(0), keepsUp), "it was late on all its partitions")
	}),
	says("Partitions? <list> (?:is|are) (?:stuck|held back) too(?:, (?:the latest )?since <time>)?", func(c *claim) {
		if c.figures[1] != "" {
			c.expectHalt(c.minute(1), c.partitions(0))
		}
		standing := c.standing(c.asOf - c.group.commitEvery - timeSlack)
		for _, r := range c.partitions(0) {
			c.expect(slices.Contains(standing, r), "partition %d moved at %s", r.index, clock(r.at(c.asOf).advancedAt))
		}
	}),
	says("(?:The group is stable, but no member|No member that subscribes to this topic) owns partitions? <list>", func(c *claim) {
		for _, r := range c.partitions(0) {
			c.expect(c.isUnassigned(r), "partition %d had an owner", r.index)
		}
	}),
	says("<member> was given a part, and does not subscribe to it", func(c *claim) {
		c.expect(slices.ContainsFunc(c.ownedBy(0), c.isUnassigned), "it subscribed, or had no part")
	}),
	says("(?:It|The group) has <n> records? waiting there, the first since <time>", func(c *claim) {
		c.expectBacklog(0, filter(c.readers, c.isUnassigned))
		c.expectWaitingSince(c.minute(1), filter(c.readers, c.isUnassigned))
	}),
	says("(The group has members, but|The group has no members(?: to be seen)?, and|No member subscribes to this topic any more, and) "+
		"the commit has not moved on <n> partitions? for at least <span>, where the oldest record has waited <span>", func(c *claim) {
		if strings.HasPrefix(c.figures[0], "The group") {
			c.expectMembers(strings.HasSuffix(c.figures[0], "but"))
		}
		standing := c.standing(c.asOf - c.duration(2).from)
		c.expect(len(standing) >= c.count(1), "%d had stood for so long", len(standing))
		c.expectWait(c.duration(3), c.readers)
	}),
	says("<any> it has no commit on <n> partitions?, where the oldest record has waited <span>", func(c *claim) {
		uncommitted := filter(c.readers, func(r *reader) bool { return r.at(c.asOf).committed == none })
		c.expect(len(uncommitted) >= c.count(0), "%d had none", len(uncommitted))
		c.expectWait(c.duration(1), c.readers)
	}),
	says("An open transaction has held back <n> partitions? for at least <span>, with <n> records? behind it", func(c *claim) {
		held := filter(c.readers, func(r *reader) bool {
			return r.at(c.asOf).stable < r.at(c.asOf-c.duration(1).from+timeSlack).end
		})
		c.expect(len(held) >= c.count(0), "%d had been held for so long", len(held))
		c.expectBacklog(2, c.readers)
	}),
}

func (p *partition) leader(w *world) int32 {
	if p.replicas != nil {
		return p.replicas[0]
	}
	return int32(slices.Index(w.topics, p.topic)+p.index) % brokers
}

func (c *claim) isUnassigned(r *reader) bool {
	owner := r.at(c.asOf).owner
	return owner == nil || !slices.Contains(owner.topics, c.subscription)
}

// expectMemberCount accepts the group's members, or those of them that have a partition of the topic.
func (c *claim) expectMemberCount(i int) {
	all, owners := c.group.at(c.asOf).members, len(byOwner(c.readers, c.asOf))
	c.expect(c.count(i) == all || c.count(i) == owners, "it had %d members, and %d owned a partition", all, owners)
}

var stuckPartitionNumber = regexp.MustCompile(`Partition (\d+) has `)

func (c *claim) expectOwnerOfStuck() {
	c.figures = append(c.figures, stuckPartitionNumber.FindStringSubmatch(c.notice.description)[1])
	c.expect(slices.Contains(c.ownedBy(0), c.partitions(1)[0]), "it was not the owner")
}

var rateShapes = []*shape{
	says("The input of partitions? <list> is <rate>, against a mean of <rate> on the others, and only <rate> are read", func(c *claim) {
		hot := c.partitions(0)
		others := filter(c.readers, func(r *reader) bool { return !slices.Contains(hot, r) })
		c.expectRate(1, c.present(hot, written), "the input")
		c.expectRate(2, c.present(others, written).each(len(others)), "the others' mean")
		c.expectRate(3, c.present(hot, read), "reading")
	}),
	says("The group is behind on partitions? <list>", func(c *claim) {
		for _, r := range c.partitions(0) {
			c.expect(c.asOf-r.waitingSince(c.asOf).from > pollInterval, "partition %d was not", r.index)
		}
	}),
	says("<member> reads <rate>, while another member reads <rate>", func(c *claim) {
		c.expectRate(1, c.present(c.ownedBy(0), read), "its reading")
		found := false
		for m, owned := range byOwner(c.readers, c.asOf) {
			found = found || m.clientID != c.figures[0] && c.rateAgrees(2, c.present(owned, read))
		}
		c.expect(found, "no other member read at that rate")
	}),
	says("Input(?: on partitions? <list>)? rose from a usual <rate> to <rate>, and the group reads <rate>", func(c *claim) {
		c.expectRate(1, c.usual(c.partitions(0), written), "the usual input")
		c.expectRate(2, c.present(c.partitions(0), written), "the input")
		c.expectRate(3, c.present(c.partitions(0), read), "reading")
	}),
	says("It has been behind since <time>", func(c *claim) { c.expectBehindSince(c.minute(0), c.partitionsOfRates()) }),
	says("Reading(?: on partitions? <list>)? fell from a usual <rate> to <rate>, and the group has been behind since <time>", func(c *claim) {
		c.expectRate(1, c.usual(c.partitions(0), read, c.minute(3).from), "the usual reading")
		c.expectRate(2, c.present(c.partitions(0), read), "reading")
		c.expectBehindSince(c.minute(3), c.partitions(0))
	}),
	says("Input is now <rate>", func(c *claim) { c.expectRate(0, c.present(c.partitionsOfRates(), written), "the input") }),
	says("Input is steady at <rate>", func(c *claim) {
		// Two rates that are each measured to within the slack cannot be told apart until they differ by twice that.
		now, before := c.present(c.partitionsOfRates(), written), c.beforeFaults(c.partitionsOfRates(), written)
		c.expectRate(0, now, "the input")
		c.expectRate(0, bounds{before.least * (1 - rateSlack), before.most * (1 + rateSlack)}, "the earlier input, with slack,")
	}),
	says("Input(?: on partitions? <list>)? is <rate>, and the group reads <rate>(?:, which leaves too little to clear the backlog soon)?", func(c *claim) {
		c.expectRate(1, c.present(c.partitions(0), written), "the input")
		c.expectRate(2, c.present(c.partitions(0), read), "reading")
	}),
	says("Each member now reads about <rate>, and used to keep up with <rate>", func(c *claim) {
		// A member with no backlog shows only its input, so the speed is that of one that is behind.
		speeds := noBounds
		for _, owned := range byOwner(c.readers, c.asOf) {
			if c.asOf-c.oldest(owned).from > c.group.commitEvery+timeSlack {
				speeds = speeds.with(c.present(owned, read))
			}
		}
		c.expectRate(0, speeds, "a member's reading")
		before := noBounds
		for _, onset := range c.onsets {
			before = before.with(c.usual(c.readers, read, c.fellBehind(c.readers).from).each(max(1, len(byOwner(c.readers, onset-pollInterval)))))
		}
		c.expectRate(1, before, "what a member kept up with")
	}),
}

func (b bounds) each(among int) bounds {
	return bounds{b.least / float64(among), b.most / float64(among)}
}

var scopeOfRates = regexp.MustCompile(placeholders.Replace("(?:Input|Reading) on partitions? <list> (?:rose|fell)"))

// partitionsOfRates returns the partitions that the sentence before this one spoke of.
func (c *claim) partitionsOfRates() []*reader {
	scope := scopeOfRates.FindStringSubmatch(c.notice.description)
	if scope == nil {
		return c.readers
	}
	return (&claim{subject: c.subject, figures: scope}).partitions(1)
}

const (
	whenItChanged = "(?:At <time>|Between <time> and <time>|At some time before <time>) "
	togetherWords = "<n> groups (?:stopped|stopped or slowed) together at about <time>: this one<any>"
)

// when reads the figures of whenItChanged.
func (c *claim) when() span {
	switch {
	case c.figures[0] != "":
		return c.minute(0)
	case c.figures[1] != "":
		return span{c.minute(1).from, c.minute(2).to}
	}
	return span{c.minute(3).from - time.Hour, c.minute(3).to}
}

var changeShapes = []*shape{
	says(whenItChanged+"the group went from <n>(?: members?)? to <n>", func(c *claim) { c.expectResize(c.when(), c.count(4), c.count(5)) }),
	says(whenItChanged+"members left and joined the group, which then had <n> again", func(c *claim) { c.expectResize(c.when(), c.count(4), c.count(4)) }),
	says("lagwatch has no readings from <time> to <time>", func(c *claim) {
		isThatOutage := func(o span) bool {
			return agree(c.minute(0), span{o.from, o.from}) && agree(c.minute(1), span{o.to, o.to})
		}
		c.expect(slices.ContainsFunc(c.w.outages, isThatOutage), "it was down %v", c.w.outages)
	}),
	says(togetherWords, func(c *claim) {
		struck := filter(c.w.groups, func(g *group) bool {
			return slices.ContainsFunc(g.faults, func(f *fault) bool { return agree(c.minute(1), span{f.from - g.commitEvery, f.from + g.commitEvery}) })
		})
		c.expect(len(struck) >= c.count(0) && slices.Contains(struck, c.group), "%d had a fault then", len(struck))
	}),
	says("(?:<name>|A group of another team) recovered from a halt at <time>, about when this group fell behind", func(c *claim) {
		const about = 2 * time.Minute
		behind := c.fellBehind(c.readers)
		c.expectSince(c.minute(0), span{behind.from - about, behind.to + about}, "it fell behind in the middle of")
	}),
	noFigure("If it writes to this topic, that may be why the input rose"),
}

var scalingShapes = []*shape{
	says("At this speed the group needs <n> members? to catch up, but more will help only if they share no bottleneck", func(c *claim) {
		if c.rerun(c.count(0)) == staysBehind {
			c.audit.warnedInVain++
		}
	}),
	says("At this speed no number of members would catch up, not even one for each partition", func(c *claim) {
		c.expect(c.rerun(len(c.readers)) != catchesUp, "it caught up with %d members", len(c.readers))
	}),
	noFigure("Only one member can read a partition, however many the group has"),
	says("Every partition already has a member of its own, so more members will not help", func(c *claim) {
		owners := len(byOwner(c.readers, c.asOf))
		c.expect(owners == len(c.readers), "%d partitions had %d owners", len(c.readers), owners)
	}),
	says("Going from <n> to <n> members did not raise the rate, <any>", func(c *claim) {
		tried := c.asOf
		for tried > 0 && len(byOwner(c.readers, tried)) != c.count(1) {
			tried -= pollInterval
		}
		added := tried
		for added > 0 && len(byOwner(c.readers, added)) != c.count(0) {
			added -= pollInterval
		}
		before, now := rates(c.readers, read, added), rates(c.readers, read, tried, tried-c.group.commitEvery)
		c.expect(added > 0, "it never had that many")
		c.expect(now.least*(1-rateSlack) <= before.most*(1+rateSlack), "reading went from %.3g/s to %.3g/s", before.most, now.least)
	}),
}

var retentionShapes = []*shape{
	says("Unread data has used (at least )?<n>% of the topic's (time|size) limit(?: behind an open transaction)?"+
		"(?:, and can be deleted (?:now|within [\\ddhms]+|in <span> at the earliest))?", func(c *claim) {
		if c.figures[3] != "" {
			c.expectSafeFor(c.duration(3))
		}
		if c.figures[2] == "size" {
			c.unchecked = true
			return
		}
		share := func(percent float64) time.Duration { return time.Duration(percent / 100 * float64(c.topic.retention)) }
		said := span{share(c.number(1) - 0.5), share(c.number(1) + 0.5)}
		if c.figures[0] != "" || c.count(1) == 100 {
			said.to = math.MaxInt64
		}
		c.expectWait(said, c.readers)
	}),
	says("unread data can be deleted in <span> at the earliest", func(c *claim) { c.expectSafeFor(c.duration(0)) }),
	noFigure("unread data can be deleted at any moment"),
	noTruth("Up to <n> records? deleted before being read(?:, and up to <n> more may have been skipped by the reset)?"),
	noTruth("The start of the log passed the last commit we saw, so up to <any>"),
	noTruth("(?:First|Then) reset the partitions that lost data to earliest: <any>"),
	noTruth("Before it restarts, see that it will not skip the <n> records? that can still be read"),
	noTruth("With auto.offset.reset=latest, the consumer would skip the <n> records? on partitions that have no commit"),
	noTruth("partitions with no commit hold at least <n> records?"),
}

var otherShapes = []*shape{
	noTruth("The backlog of <n> records? is shrinking, and will be gone in about <span>"),
	noTruth("The \\w+ in 24 hours"),
	noTruth("Since <moment>"),
	noTruth("It has not been seen to run, <any>"),
	noTruth("<any> the commit has kept going back on <n> partitions? for at least <span>"),
	noFigure("<name> on <name>"),
	noFigure("The last one<any>"),
	noFigure("The group has not yet been seen to keep up, so it may be a job or a retry topic that waits like this"),
	noFigure("If (?:so, accept that|this delay is meant, (?:raise the topic's retention, and )?accept it) under (?:the )?delays <any>"),
	noFigure("If this delay is meant, raise the topic's retention"),
	noFigure("These offsets may be an aborted transaction that the client does not commit past"),
	noFigure("The group is on time again, and its alerts have yet to end"),
	noFigure("Look at broker \\d+: its load, its disks and its network"),
	noFigure("(?:Look|Find|See|Read|Raise|First raise|Replay|Have) (?:[^\\d`]|<name>|\\(and \\d+ other members?\\))*"),
	noFigure("(?:Its last log lines should say|The consumer can read no further until it ends|It may be reading, and only failing to commit)"),
	noFigure("If it is, it may be blocked: a consumer that stops polling is evicted from its group"),
	noFigure("A client like this one usually keeps its own offsets and ignores a reset"),
	noTruth("The group has no commit on <n> partitions? that it owns"),
	noFigure("Until it does, its lag cannot be measured"),
	noFigure("Nothing has been seen to consume as this group lately"),
}
