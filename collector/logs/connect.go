package logs

import (
	"slices"
	"strings"
)

// Connect is what the Kafka Connect clusters that are configured have last answered.
type Connect struct {
	Sinks []Connector // sorted by name
	// Answered has an entry for each cluster, in the order of the configuration.
	Answered []bool
	// Problems has one sentence for each cluster whose last request failed.
	Problems []string
}

// Sink returns the named sink connector, or nil.
func (c *Connect) Sink(name string) *Connector {
	return Find(c.Sinks, name, func(sink *Connector) string { return sink.Name })
}

// Complete reports whether every cluster answered, so that a sink which is not listed does not exist.
func (c *Connect) Complete() bool { return !slices.Contains(c.Answered, false) }

// Connector is a sink connector as Connect lists it. Its text is untrusted, and its JSON is part of the state file's format.
type Connector struct {
	Name string `json:"name"`
	Instance
	Tasks []Task `json:"tasks,omitempty"` // sorted by id
}

// Task is one of a connector's tasks, each of which is a member of its group.
type Task struct {
	ID int `json:"id"`
	Instance
}

// Instance says how a connector or a task stands on its worker.
type Instance struct {
	State  ConnectState `json:"state,omitempty"`
	Worker string       `json:"worker,omitempty"`
	// Exception is the class of the innermost one, if it has failed. The rest of a trace can hold a record's data, so it is not kept.
	Exception string `json:"exception,omitempty"`
}

// ConnectState is the state of a connector or a task, as Connect words it.
type ConnectState string

// The states that lagwatch acts on. Connect has others, such as UNASSIGNED and RESTARTING.
const (
	ConnectRunning ConnectState = "RUNNING"
	ConnectFailed  ConnectState = "FAILED"
	ConnectPaused  ConnectState = "PAUSED"
	ConnectStopped ConnectState = "STOPPED"
)

// TasksThatAre returns those in one state.
func (c *Connector) TasksThatAre(state ConnectState) []Task {
	return slices.DeleteFunc(slices.Clone(c.Tasks), func(t Task) bool { return t.State != state })
}

// AllFailed reports whether every task has failed, or the connector itself has and left none.
func (c *Connector) AllFailed() bool {
	if len(c.Tasks) == 0 {
		return c.State == ConnectFailed
	}
	return !slices.ContainsFunc(c.Tasks, func(t Task) bool { return t.State != ConnectFailed })
}

// AnyFailed reports whether a failure has taken away some or all of its tasks.
func (c *Connector) AnyFailed() bool {
	return c.AllFailed() || slices.ContainsFunc(c.Tasks, func(t Task) bool { return t.State == ConnectFailed })
}

// Paused reports whether it has been paused or stopped.
func (c *Connector) Paused() bool { return c.State == ConnectPaused || c.State == ConnectStopped }

// SinkPrefix comes before a connector's name in that of its group, unless group.id is set.
const SinkPrefix = "connect-"

// ConnectorsOf returns the names in client ids such as connector-consumer-stock-0, which end in the number of a task.
func ConnectorsOf(members []Member) (names []string) {
	for i := range members {
		rest, isOfConnect := strings.CutPrefix(members[i].ClientID, "connector-consumer-")
		if !isOfConnect {
			continue
		}
		name, hasTask := strings.CutSuffix(strings.TrimRight(rest, "0123456789"), "-")
		if hasTask && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
