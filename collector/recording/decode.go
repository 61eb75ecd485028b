package recording

import (
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kbin"

	"lagwatch/collector/logs"
)

// The judge trusts a sample to be sorted and its indexes to be in range, and a recording may come from anybody. So these check all that.

const (
	// maxEntries bounds the groups of a poll, and its topics.
	maxEntries = 1 << 20
	// maxWeight bounds the memory that decoded polls take, counted in numbers of 8 bytes. It has room for a few million committed offsets.
	maxWeight       = 32 << 20
	answerWeight    = 16
	longestInterval = 24 * time.Hour
)

var errTooLarge = fmt.Errorf("a poll has more than %d groups or topics, or would take more than %d MiB of memory", maxEntries, 8*maxWeight>>20)

// decoder reads the frames of one cluster.
type decoder struct {
	name   string
	filter *Filter
	number int64
	// weight is that of the frame so far, and room is what the other clusters leave for it.
	weight, room int

	cluster       clusterDescription
	clusterWeight int
	groups        entries[groupDescription]
	topics        entries[topicDescription]
	// These have the topics and the connectors that the groups which are kept have been seen with.
	topicsRead, linkedSinks map[string]bool
}

// follows reports whether a frame can be read after those that have been.
func (d *decoder) follows(head *header) bool {
	return head.Key || d.number > 0 && head.Number == d.number+1
}

// read takes a frame from after its header.
func (d *decoder) read(head *header, in *kbin.Reader) (*Poll, error) {
	d.number = head.Number
	if head.Key {
		d.cluster, d.groups, d.topics = clusterDescription{}, nil, nil
	}
	if err := readJSON(in, &d.cluster, &d.clusterWeight); err != nil {
		return nil, err
	}
	d.weight = 0
	if err := d.weigh(d.clusterWeight); err != nil {
		return nil, err
	}
	if d.cluster.Interval < time.Millisecond || d.cluster.Interval > longestInterval {
		return nil, errMalformed
	}
	poll := &Poll{Cluster: d.name, Interval: d.cluster.Interval, Run: d.cluster.Run, Sample: d.newSample(head)}
	if err := d.readGroups(in, poll.Sample); err != nil {
		return nil, err
	}
	if err := d.readTopics(in, poll.Sample); err != nil {
		return nil, err
	}
	for len(in.Src) > 0 && in.Ok() {
		if err := d.weigh(answerWeight); err != nil {
			return nil, err
		}
		kind := in.Int8()
		a := logs.ProbeAnswer{Topic: in.CompactString(), Partition: int32(in.Varlong()), Asked: in.Varlong(), Offset: in.Varlong()}
		a.Timestamp = a.Asked + in.Varlong()
		if kind == dateKind {
			poll.Dates = append(poll.Dates, a)
		} else {
			poll.Answers = append(poll.Answers, a)
		}
	}
	d.filter.narrow(poll, d.linkedSinks)
	return poll, errors.Join(in.Complete(), checkCommits(poll.Sample))
}

// weigh adds a part to the frame, and fails if there is no room for it.
func (d *decoder) weigh(weight int) error {
	d.weight += weight
	if d.weight > d.room {
		return errTooLarge
	}
	return nil
}

func (d *decoder) newSample(head *header) *logs.Sample {
	c := &d.cluster
	sample := &logs.Sample{
		Time: head.Time, Uptime: head.Uptime, Busy: min(max(0, head.Busy), longestInterval), ClusterID: c.ID, Problems: c.Problems,
		GroupsListed: c.GroupsListed, GroupsHidden: c.GroupsHidden, Lookups: c.Lookups, LeftOut: c.LeftOut,
		Probing: c.Probing, OffsetsRetention: c.OffsetsRetention, Connect: (*logs.Connect)(c.Connect),
	}
	if c.Error != "" {
		sample.Err = errors.New(c.Error)
	}
	for _, b := range c.Brokers {
		sample.Brokers = append(sample.Brokers, logs.Broker(b))
	}
	if len(head.Tails) > 0 {
		sample.Tails = map[logs.TailQuestion]logs.TailAnswer{}
	}
	for _, t := range head.Tails {
		question := logs.TailQuestion{Topic: t.Topic, Partition: t.Partition, From: t.From, To: t.To}
		sample.Tails[question] = logs.TailAnswer{Outcome: t.Outcome, FirstRecord: t.FirstRecord}
	}
	return sample
}

// readEntries brings a list up to this frame. It passes over the bodies of those that are not kept.
func readEntries[Description any](d *decoder, in *kbin.Reader, all *entries[Description], columns int, keeps func(cluster, name string) bool) error {
	rest, count := *all, in.CompactArrayLen()
	if count > maxEntries {
		return errTooLarge
	}
	*all = make(entries[Description], 0, max(0, count))
	for i := range count {
		e, isNew := rest.readReference(in, columns)
		body := in.CompactBytes()
		if e == nil || !in.Ok() || i > 0 && e.name <= (*all)[i-1].name || isNew && !utf8.ValidString(e.name) {
			return errMalformed
		}
		if isNew {
			e.kept = keeps == nil || keeps(d.name, e.name)
		}
		*all = append(*all, e)
		if !e.kept {
			continue
		}
		if len(body) > maxWeight {
			return errTooLarge
		}
		if err := e.readBody(body); err != nil {
			return err
		}
		if err := d.weigh(e.weight()); err != nil {
			return err
		}
	}
	return in.Complete()
}

func (d *decoder) readGroups(in *kbin.Reader, sample *logs.Sample) error {
	if err := readEntries(d, in, &d.groups, groupColumns, d.filter.Group); err != nil {
		return err
	}
	for _, e := range d.groups {
		if !e.kept {
			continue
		}
		group, err := newGroup(e)
		if err != nil {
			return err
		}
		sample.Groups = append(sample.Groups, group)
	}
	if d.filter.UnreadTopic == nil {
		return nil
	}
	for i := range sample.Groups {
		for _, topic := range sample.Groups[i].Topics {
			d.topicsRead[topic.Topic] = true
		}
	}
	return nil
}

func newGroup(e *entry[groupDescription]) (logs.GroupSample, error) {
	d, rows := &e.description, len(e.columns[offsetColumn])
	group := logs.GroupSample{
		Name: e.name, Protocol: d.Protocol, State: d.State, Coordinator: d.Coordinator, Epoch: d.Epoch,
		Standalone: d.Standalone, Unlisted: d.Unlisted, Fetched: d.Fetched, Described: d.Described,
		Members: d.Members, Subscribed: d.Subscribed, Topics: make([]logs.TopicCommits, len(d.Topics)),
	}
	shareLags := e.columns[shareLagColumn]
	if len(e.columns[partitionColumn]) != rows || len(e.columns[ownerColumn]) != rows || len(shareLags) != 0 && len(shareLags) != rows {
		return group, errMalformed
	}
	commits := make([]logs.Commit, rows)
	for i := range commits {
		commits[i] = logs.Commit{Partition: int32(e.columns[partitionColumn][i]), Owner: int32(e.columns[ownerColumn][i]), Offset: e.columns[offsetColumn][i]}
	}
	for i, t := range d.Topics {
		if t.Commits < 0 || t.Commits > len(commits) {
			return group, errMalformed
		}
		topic := logs.TopicCommits{Topic: t.Name, Commits: commits[:t.Commits:t.Commits], HasMetadata: t.HasMetadata, Unsubscribed: t.Unsubscribed}
		commits = commits[t.Commits:]
		if len(shareLags) > 0 {
			topic.ShareLag, shareLags = newShareLag(topic.Commits, shareLags), shareLags[t.Commits:]
		}
		group.Topics[i] = topic
	}
	return group, nil
}

func newShareLag(commits []logs.Commit, lags []int64) logs.ShareLag {
	byPartition := logs.ShareLag{}
	for i, commit := range commits {
		if lags[i] >= 0 {
			byPartition[commit.Partition] = lags[i]
		}
	}
	return byPartition
}

// readTopics follows every topic that is watched, since a group that is kept may take up any of them.
func (d *decoder) readTopics(in *kbin.Reader, sample *logs.Sample) error {
	if err := readEntries(d, in, &d.topics, topicColumns, d.filter.Topic); err != nil {
		return err
	}
	for _, e := range d.topics {
		isWanted := d.filter.UnreadTopic == nil || d.topicsRead[e.name] || d.filter.UnreadTopic(d.name, e.name)
		if !e.kept || !isWanted {
			continue
		}
		topic, err := newTopic(e)
		if err != nil {
			return err
		}
		sample.Topics = append(sample.Topics, topic)
	}
	return nil
}

func newTopic(e *entry[topicDescription]) (logs.Topic, error) {
	d, rows := &e.description, len(e.columns[endColumn])
	topic := logs.Topic{Name: e.name, ID: d.ID, Retention: logs.Retention(d.Retention), EpochEnds: d.EpochEnds, Partitions: make([]logs.Log, rows)}
	for _, c := range e.columns {
		if len(c) != rows {
			return topic, errMalformed
		}
	}
	for i := range topic.Partitions {
		log := &topic.Partitions[i]
		log.Leader, log.Epoch = int32(e.columns[leaderColumn][i]), int32(e.columns[epochColumn][i])
		log.Start, log.End = maybe(e.columns[startColumn][i]), maybe(e.columns[endColumn][i])
		if held := e.columns[heldColumn][i]; held != unknown {
			log.Stable = logs.Some(log.End.Value - held)
		}
		log.Size, log.SizedOffsets, log.SizedEnd = maybe(e.columns[sizeColumn][i]), e.columns[sizedOffsetsColumn][i], e.columns[sizedEndColumn][i]
		if log.Start.Value < 0 || log.End.Value < 0 || log.Stable.Value < 0 {
			return topic, errMalformed
		}
	}
	return topic, nil
}

// checkCommits requires each group's topics and partitions to be in order, and its owners to be among its members.
func checkCommits(sample *logs.Sample) error {
	for i := range sample.Groups {
		group := &sample.Groups[i]
		for j, topic := range group.Topics {
			if j > 0 && topic.Topic <= group.Topics[j-1].Topic {
				return errMalformed
			}
			lastPartition := int32(-1)
			for _, commit := range topic.Commits {
				hasOwner := logs.NoOwner <= commit.Owner && int(commit.Owner) < len(group.Members)
				if commit.Partition <= lastPartition || !hasOwner || commit.Offset < logs.NoCommit {
					return errMalformed
				}
				lastPartition = commit.Partition
			}
		}
	}
	return nil
}
