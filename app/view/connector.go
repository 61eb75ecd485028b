package view

import (
	"slices"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// Connector is the sink connector that reads as a group. All but its name and summary are null or empty while Connect does not list it.
type Connector struct {
	Name    string `json:"name"`
	Summary string `json:"summary"` // Its names stand between backticks.
	Instance
	Tasks           []Task                `json:"tasks"`
	UnansweredSince logs.Maybe[time.Time] `json:"unanswered_since"`
}

// Task is one of a connector's tasks.
type Task struct {
	ID int `json:"id"`
	Instance
}

// Instance says how a connector or a task stands on its worker.
type Instance struct {
	State     logs.Maybe[string] `json:"state"`
	Worker    logs.Maybe[string] `json:"worker"`
	Exception logs.Maybe[string] `json:"exception"`
}

// Failed reports whether Connect lists it as failed.
func (i Instance) Failed() bool { return i.State.Value == string(logs.ConnectFailed) }

// newConnector returns nil for a group that has none.
func newConnector(c *health.Connector) *Connector {
	if c == nil {
		return nil
	}
	row := &Connector{
		Name: c.Name, Summary: wording.Connector(c), Instance: newInstance(c.Instance), Tasks: make([]Task, len(c.Tasks)),
		UnansweredSince: unlessZero(c.UnansweredSince.Truncate(time.Second)),
	}
	for i, task := range c.Tasks {
		row.Tasks[i] = Task{task.ID, newInstance(task.Instance)}
	}
	return row
}

func newInstance(i logs.Instance) Instance {
	return Instance{unlessZero(string(i.State)), unlessZero(i.Worker), unlessZero(i.Exception)}
}

// FailedFirst returns the tasks in the order in which people want them.
func (c *Connector) FailedFirst() []Task {
	return slices.SortedStableFunc(slices.Values(c.Tasks), func(a, b Task) int { return logs.FalseFirst(b.Failed(), a.Failed()) })
}
