package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// Topics prints each topic's retention, readers and partitions, and then how
// the leaders of those partitions are spread over the brokers.
func (c Console) Topics(ctx context.Context, source *Source) error {
	reports, failures := c.firstReports(ctx, source, 0) // it shows no age to wait for
	for i, report := range reports {
		c.warn(report.Cluster, report.Problems)
		reports[i] = source.query.topicsOfTeam(report)
	}
	if err := c.topics(reports); err != nil {
		return err
	}
	return asError(failures)
}

func (c Console) topics(reports []*health.Report) error {
	p, separator := c.printer(), ""
	for _, report := range reports {
		if report.Err != nil {
			continue
		}
		p.put(separator)
		separator = "\n"
		if len(reports) > 1 {
			p.line(bold, "Cluster %s", report.Cluster)
			p.put("\n")
		}
		readers := readersByTopic(report)
		for i := range report.Topics {
			topic := &report.Topics[i]
			p.line(bold, "Topic %s: %s", topic.Name, wording.Counted(len(topic.Partitions), "partition"))
			p.line(normal, "  Size: %s   Retention: %s", orUnknown(topic.Size(), size), retentionWords(topic.Retention))
			p.line(normal, "  Groups: %s", readerList(readers[topic.Name], len(report.Problems) > 0))
			p.table(2, partitionTable(topic))
			p.put("\n")
		}
		p.leaders(report)
	}
	return p.Flush()
}

func readersByTopic(report *health.Report) map[string][]string {
	readers := map[string][]string{}
	for i := range report.Groups {
		group := &report.Groups[i]
		for j := range group.Topics {
			c := &group.Topics[j]
			lag := orUnknown(c.Lag.Whole(), text.Count)
			if c.Unclaimed > 0 {
				lag += ", and " + wording.WithNoCommit(c.Unclaimed)
			}
			reader := fmt.Sprintf("%s (lag %s)", orEmpty(group.Name), lag)
			readers[c.Topic] = append(readers[c.Topic], reader)
		}
	}
	return readers
}

func readerList(readers []string, partlyRead bool) string {
	switch {
	case len(readers) > 0:
		return strings.Join(readers, ", ")
	case partlyRead:
		return "none seen"
	}
	return "none"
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

func (p printer) leaders(report *health.Report) {
	leads, preferred := map[int32]int64{}, map[int32]int64{}
	var partitions, outOfSync, displaced int
	for _, topic := range report.Topics {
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
	t := newTable(figures("BROKER"), words("ADDRESS"), figures("LEADS"), figures("PREFERRED-FOR"))
	for _, broker := range report.Brokers {
		t.number(normal, logs.Some(int64(broker.ID)))
		t.text(normal, broker.Address)
		t.number(normal, logs.Some(leads[broker.ID]))
		t.number(normal, logs.Some(preferred[broker.ID]))
	}
	p.line(bold, "%s, %s: %d %s, %d with %s, %d not on the preferred leader",
		wording.Counted(len(report.Topics), "topic"), wording.Counted(partitions, "partition"), outOfSync, underReplicated, leads[logs.NoLeader], noLeader, displaced)
	p.table(2, t)
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
