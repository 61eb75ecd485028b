package lagtest

import (
	"fmt"
	"slices"
	"strings"

	"lagwatch/collector/logs"
)

// Exception is the class with which every scripted task fails.
const Exception = "java.lang.IllegalStateException"

// Sink returns a connector with a task in each of the given states.
func Sink(name string, state logs.ConnectState, tasks ...logs.ConnectState) logs.Connector {
	instance := func(state logs.ConnectState, worker int) logs.Instance {
		i := logs.Instance{State: state, Worker: fmt.Sprintf("connect-%d:8083", worker)}
		if state == logs.ConnectFailed {
			i.Exception = Exception
		}
		return i
	}
	sink := logs.Connector{Name: name, Instance: instance(state, 0)}
	for id, task := range tasks {
		sink.Tasks = append(sink.Tasks, logs.Task{ID: id, Instance: instance(task, id)})
	}
	return sink
}

// ConnectLists makes Kafka Connect answer with these sinks.
func (c *Cluster) ConnectLists(sinks ...logs.Connector) {
	byName := func(a, b logs.Connector) int { return strings.Compare(a.Name, b.Name) }
	c.connect = &logs.Connect{Sinks: slices.SortedFunc(slices.Values(sinks), byName), Answered: []bool{true}}
}

// ConnectIsDown makes Kafka Connect give no answer.
func (c *Cluster) ConnectIsDown() {
	c.connect = &logs.Connect{Answered: []bool{false}, Problems: []string{"Could not read Kafka Connect at connect[0]: HTTP 502 Bad Gateway"}}
}

// RemoveConnect takes it out of the configuration, which is how a cluster starts.
func (c *Cluster) RemoveConnect() { c.connect = nil }

// RunTasks replaces the group's members with a connector's tasks, under the client ids that Connect gives them.
func (g *Group) RunTasks(connector string, tasks ...int) *Group {
	g.Members = nil
	for _, task := range tasks {
		client := fmt.Sprintf("connector-consumer-%s-%d", connector, task)
		g.Members = append(g.Members, logs.Member{ID: client + "-5f2c", ClientID: client, Host: "/10.0.0.7"})
	}
	return g
}
