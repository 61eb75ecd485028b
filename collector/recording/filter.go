package recording

import (
	"maps"
	"slices"
	"strings"

	"lagwatch/collector/logs"
)

// Filter picks a part of a recording. A test that is nil lets all through.
type Filter struct {
	Cluster func(name string) bool
	// Group and Topic say what is watched.
	Group, Topic func(cluster, name string) bool
	// UnreadTopic says whether a topic is wanted though none of those groups has read it. If it is
	// set, the part may be shown to others, so it also loses all that could name another group or topic.
	UnreadTopic func(cluster, name string) bool
}

// withheldProblem stands in a part for what could not be read, whose words may name anything on the cluster.
const withheldProblem = "A part of the cluster could not be read."

// narrow takes a poll that has only the groups and the topics that are kept, and drops what it says of the others.
// Those lists are shared with other polls, so it changes none of them in place.
func (f *Filter) narrow(poll *Poll, linkedSinks map[string]bool) {
	if f.Topic == nil && f.UnreadTopic == nil {
		return
	}
	s := poll.Sample
	lacks := func(topic string) bool {
		return logs.Find(s.Topics, topic, func(t *logs.Topic) string { return t.Name }) == nil
	}
	for i := range s.Groups {
		s.Groups[i].Topics = slices.DeleteFunc(s.Groups[i].Topics, func(t logs.TopicCommits) bool { return lacks(t.Topic) })
	}
	isOfAnother := func(a logs.ProbeAnswer) bool { return lacks(a.Topic) }
	poll.Answers, poll.Dates = slices.DeleteFunc(poll.Answers, isOfAnother), slices.DeleteFunc(poll.Dates, isOfAnother)
	maps.DeleteFunc(s.Tails, func(q logs.TailQuestion, _ logs.TailAnswer) bool { return lacks(q.Topic) })
	if f.UnreadTopic == nil || f.Group == nil {
		return
	}

	isOther := func(group string) bool { return !f.Group(poll.Cluster, group) }
	s.LeftOut, s.Lookups = slices.DeleteFunc(slices.Clone(s.LeftOut), isOther), maps.Clone(s.Lookups)
	maps.DeleteFunc(s.Lookups, func(group string, _ logs.Lookup) bool { return isOther(group) })
	if len(s.Problems) > 0 {
		s.Problems = []string{withheldProblem}
	}
	if s.Connect != nil {
		narrowConnect(s, linkedSinks)
	}
}

// narrowConnect keeps the sinks that a group which is kept may belong to. It remembers them, since its members leave when its tasks fail.
func narrowConnect(s *logs.Sample, linked map[string]bool) {
	for i := range s.Groups {
		for _, name := range logs.ConnectorsOf(s.Groups[i].Members) {
			linked[name] = true
		}
		linked[strings.TrimPrefix(s.Groups[i].Name, logs.SinkPrefix)] = true
	}
	narrowed := *s.Connect
	narrowed.Sinks = slices.DeleteFunc(slices.Clone(narrowed.Sinks), func(sink logs.Connector) bool { return !linked[sink.Name] })
	s.Connect = &narrowed
}
