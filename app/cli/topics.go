package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"lagwatch/alert/wording"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// Topics prints each topic's retention, readers and partitions, and then how
// the leaders of those partitions are spread over the brokers.
func (c Console) Topics(ctx context.Context, reader Reader) error {
	listings, failures := reader.topics(ctx, c)
	if err := c.topics(listings); err != nil {
		return err
	}
	return asError(failures)
}

func (c Console) topics(listings []topicListing) error {
	p, separator := c.printer(), ""
	for _, l := range listings {
		c.warn(l.cluster, l.problems)
		p.put(separator)
		separator = "\n"
		if len(listings) > 1 {
			p.line(bold, "Cluster %s", l.cluster)
			p.put("\n")
		}
		for i := range l.topics {
			topic := &l.topics[i]
			p.line(bold, "Topic %s: %s", topic.Name, wording.Counted(len(topic.Partitions), "partition"))
			p.line(normal, "  Size: %s   Retention: %s", orUnknown(topic.Size(), size), retentionWords(topic.Retention))
			p.line(normal, "  Groups: %s", readerList(l.readers[topic.Name]))
			p.table(2, partitionTable(topic))
			p.put("\n")
		}
		p.leaders(&l)
	}
	if err := p.Flush(); err != nil {
		return err
	}
	if slices.ContainsFunc(listings, func(l topicListing) bool { return !l.fromDaemon && len(l.readers) > 0 }) {
		c.note("Kafka does not say when a group last committed. A daemon has seen that: ask it with --url.")
	}
	return nil
}

func readerList(readers []string) string {
	if len(readers) == 0 {
		return "none seen; readers that do not commit are invisible"
	}
	return strings.Join(readers, ", ")
}

func retentionWords(r logs.Retention) string {
	if !r.Known {
		return unknown
	}
	var limits []string
	if r.Time.Known {
		limits = append(limits, text.Span(r.Time.Value))
	}
	if r.Bytes.Known {
		limits = append(limits, size(r.Bytes.Value)+" a partition")
	}
	words := strings.Join(limits, " or ")
	if words == "" {
		words = "unlimited"
	}
	if r.Compacted {
		words += ", compacted"
	}
	if r.Tiered {
		words += ", tiered (sizes are local)"
	}
	return words
}

func partitionTable(topic *logs.Topic) *table {
	t := newTable(words("TOPIC"), figures("PARTITION"), figures("LEADER"), words("REPLICAS"), words("ISR"),
		figures("LOG-START-OFFSET"), figures("LOG-END-OFFSET"), figures("SIZE"), words("NOTE"))
	t.reserve(len(topic.Partitions))
	for partition := range topic.Partitions {
		log := &topic.Partitions[partition]
		t.text(normal, topic.Name)
		t.number(normal, logs.Some(int64(partition)))
		t.number(normal, logs.Maybe[int64]{Value: int64(log.Leader), Known: log.Leader != logs.NoLeader})
		t.text(normal, brokerList(log.Replicas))
		t.text(normal, brokerList(log.ISR))
		t.number(normal, log.Start)
		t.number(normal, log.End)
		t.text(normal, orUnknown(log.Size, size))
		t.text(partitionNote(log))
	}
	return t
}

const (
	noLeader        = "no leader"
	underReplicated = "under-replicated"
	notPreferred    = "not the preferred leader"
)

func partitionNote(log *logs.Log) (style, string) {
	switch {
	case log.Leader == logs.NoLeader:
		return red, noLeader
	case log.UnderReplicated() && !log.LeaderPreferred():
		return red, underReplicated + ", " + notPreferred
	case log.UnderReplicated():
		return red, underReplicated
	case !log.LeaderPreferred():
		return yellow, notPreferred
	}
	return normal, ""
}

func brokerList(ids []int32) string {
	if len(ids) == 0 {
		return unknown
	}
	var list []byte
	for _, id := range ids {
		list = append(strconv.AppendInt(list, int64(id), 10), ',')
	}
	return string(list[:len(list)-1])
}

func (p printer) leaders(l *topicListing) {
	leads, preferred := map[int32]int64{}, map[int32]int64{}
	var partitions, outOfSync, displaced int
	for _, topic := range l.topics {
		for i := range topic.Partitions {
			log := &topic.Partitions[i]
			partitions++
			leads[log.Leader]++
			if len(log.Replicas) > 0 {
				preferred[log.Replicas[0]]++
			}
			if log.UnderReplicated() {
				outOfSync++
			}
			if log.Leader != logs.NoLeader && !log.LeaderPreferred() {
				displaced++
			}
		}
	}
	t := newTable(figures("BROKER"), column{title: "ADDRESS", hidden: l.fromDaemon}, figures("LEADS"), figures("PREFERRED-FOR"))
	for _, broker := range l.brokers {
		t.number(normal, logs.Some(int64(broker.ID)))
		t.text(normal, broker.Address)
		t.number(normal, logs.Some(leads[broker.ID]))
		t.number(normal, logs.Some(preferred[broker.ID]))
	}
	p.line(bold, "%s, %s: %d %s, %d with %s, %d not on the preferred leader",
		wording.Counted(len(l.topics), "topic"), wording.Counted(partitions, "partition"), outOfSync, underReplicated, leads[logs.NoLeader], noLeader, displaced)
	p.table(2, t)
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
