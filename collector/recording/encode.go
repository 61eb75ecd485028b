package recording

import (
	"reflect"

	"github.com/twmb/franz-go/pkg/kbin"

	"lagwatch/collector/logs"
)

// encoder writes the frames of one cluster, each as it differs from the one before.
type encoder struct {
	number  int64
	cluster clusterDescription
	groups  entries[groupDescription]
	topics  entries[topicDescription]

	// One entry after another uses these buffers.
	body []byte
	rows [max(groupColumns, topicColumns)][]int64
}

// appendSample writes all of a poll but its answers. It changes nothing in the sample, and must come before the judge does.
func (e *encoder) appendSample(out []byte, poll *Poll, key bool) []byte {
	if key {
		*e = encoder{number: e.number}
	}
	e.number++
	sample := poll.Sample
	head := header{Cluster: poll.Cluster, Number: e.number, Key: key, Time: sample.Time.UTC(), Uptime: sample.Uptime, Busy: sample.Busy}
	for q, answer := range sample.Tails {
		head.Tails = append(head.Tails, tail{q.Topic, q.Partition, q.From, q.To, answer.Outcome, answer.FirstRecord})
	}
	out = appendJSON(out, &head, true)

	cluster := describeCluster(poll)
	out = appendJSON(out, &cluster, key || !reflect.DeepEqual(&cluster, &e.cluster))
	e.cluster = cluster
	return e.appendTopics(e.appendGroups(out, sample.Groups), sample.Topics)
}

func describeCluster(poll *Poll) clusterDescription {
	s := poll.Sample
	d := clusterDescription{
		Run: poll.Run, Interval: poll.Interval, ID: s.ClusterID, Problems: s.Problems,
		GroupsListed: s.GroupsListed, GroupsHidden: s.GroupsHidden, Lookups: s.Lookups, LeftOut: s.LeftOut,
		Probing: s.Probing, OffsetsRetention: s.OffsetsRetention, Connect: (*connect)(s.Connect),
	}
	if s.Err != nil {
		d.Error = s.Err.Error()
	}
	for _, b := range s.Brokers {
		d.Brokers = append(d.Brokers, broker(b))
	}
	return d
}

func (e *encoder) appendGroups(out []byte, groups []logs.GroupSample) []byte {
	out = kbin.AppendCompactArrayLen(out, len(groups))
	rest := e.groups
	e.groups = make(entries[groupDescription], len(groups))
	for i := range groups {
		var isNew bool
		out, e.groups[i], isNew = rest.appendReference(out, groups[i].Name, groupColumns)
		last, description := e.groups[i], describeGroup(&groups[i])
		changed := isNew || !description.equal(&last.description)
		last.description = description
		e.fillCommits(groups[i].Topics)
		out = e.appendBody(out, &last.description, changed, last.columns)
	}
	return out
}

func describeGroup(g *logs.GroupSample) groupDescription {
	d := groupDescription{Members: g.Members, Subscribed: g.Subscribed, Topics: make([]groupTopic, len(g.Topics))}
	d.groupState = groupState{
		Protocol: g.Protocol, State: g.State, Coordinator: g.Coordinator, Epoch: g.Epoch,
		Standalone: g.Standalone, Unlisted: g.Unlisted, Fetched: g.Fetched, Described: g.Described,
	}
	for i, t := range g.Topics {
		d.Topics[i] = groupTopic{Name: t.Topic, Commits: len(t.Commits), HasMetadata: t.HasMetadata, Unsubscribed: t.Unsubscribed}
	}
	return d
}

func (e *encoder) fillCommits(topics []logs.TopicCommits) {
	e.clearRows()
	hasShareLag := false
	for _, topic := range topics {
		hasShareLag = hasShareLag || topic.ShareLag != nil
	}
	for _, topic := range topics {
		for _, commit := range topic.Commits {
			e.add(partitionColumn, int64(commit.Partition))
			e.add(ownerColumn, int64(commit.Owner))
			e.add(offsetColumn, commit.Offset)
			if hasShareLag {
				e.add(shareLagColumn, topic.ShareLag.Or(commit.Partition, unknown))
			}
		}
	}
}

func (e *encoder) appendTopics(out []byte, topics []logs.Topic) []byte {
	out = kbin.AppendCompactArrayLen(out, len(topics))
	rest := e.topics
	e.topics = make(entries[topicDescription], len(topics))
	for i := range topics {
		var isNew bool
		topic := &topics[i]
		out, e.topics[i], isNew = rest.appendReference(out, topic.Name, topicColumns)
		last, description := e.topics[i], topicDescription{ID: topic.ID, Retention: retention(topic.Retention), EpochEnds: topic.EpochEnds}
		changed := isNew || !description.equal(&last.description)
		last.description = description
		e.fillLogs(topic.Partitions)
		out = e.appendBody(out, &last.description, changed, last.columns)
	}
	return out
}

func (e *encoder) fillLogs(partitions []logs.Log) {
	e.clearRows()
	for i := range partitions {
		log := &partitions[i]
		e.add(leaderColumn, int64(log.Leader))
		e.add(epochColumn, int64(log.Epoch))
		e.add(startColumn, orUnknown(log.Start))
		e.add(endColumn, orUnknown(log.End))
		e.add(heldColumn, orUnknown(logs.Maybe[int64]{Value: log.End.Value - log.Stable.Value, Known: log.End.Known && log.Stable.Known}))
		e.add(sizeColumn, orUnknown(log.Size))
		e.add(sizedOffsetsColumn, log.SizedOffsets)
		e.add(sizedEndColumn, log.SizedEnd)
	}
}

func (e *encoder) clearRows() {
	for i := range e.rows {
		e.rows[i] = e.rows[i][:0]
	}
}

func (e *encoder) add(column int, number int64) { e.rows[column] = append(e.rows[column], number) }

// appendBody writes its length first, so that a reader can pass over a group that it does not want.
func (e *encoder) appendBody(out []byte, description any, changed bool, columns []column) []byte {
	e.body = appendJSON(e.body[:0], description, changed)
	for i := range columns {
		e.body = columns[i].append(e.body, e.rows[i])
	}
	return kbin.AppendCompactBytes(out, e.body)
}

// appendPoll writes a whole frame.
func (e *encoder) appendPoll(out []byte, poll *Poll, key bool) []byte {
	out = e.appendSample(out, poll, key)
	for _, answer := range poll.Answers {
		out = appendAnswer(out, answerKind, answer)
	}
	for _, date := range poll.Dates {
		out = appendAnswer(out, dateKind, date)
	}
	return out
}

// appendAnswer adds one to the end of a frame.
func appendAnswer(out []byte, kind int8, a logs.ProbeAnswer) []byte {
	out = kbin.AppendCompactString(kbin.AppendInt8(out, kind), a.Topic)
	for _, number := range [...]int64{int64(a.Partition), a.Asked, a.Offset, a.Timestamp - a.Asked} {
		out = kbin.AppendVarlong(out, number)
	}
	return out
}
