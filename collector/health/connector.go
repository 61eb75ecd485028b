package health

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"lagwatch/collector/logs"
)

// Connector is the sink connector of Kafka Connect that reads as a group. It is replaced,
// never changed, and its JSON is part of the state file's format.
type Connector struct {
	// The status has only the name if it is not known.
	logs.Connector
	// Deleted says that Connect answers, and no longer lists it.
	Deleted bool `json:"deleted,omitzero"`
	// UnansweredSince is the first poll that had no answer from Connect. It is zero while Connect answers.
	UnansweredSince time.Time `json:"unanswered_since,omitzero"`
	// Crashed says that every task was seen to have failed, and that the group has not been seen to read since.
	// It outlasts that status, so that restarting, stopping or deleting a failed connector does not pass for a recovery.
	Crashed bool `json:"crashed,omitzero"`
}

// IsKnown reports whether it has a status. The connector may be nil.
func (c *Connector) IsKnown() bool { return c != nil && c.State != "" }

// ConnectorCrashed reports whether the group has read nothing since every task of its connector failed.
func (g *Group) ConnectorCrashed() bool { return g.Connector != nil && g.Connector.Crashed }

func (c *Connector) equal(other *Connector) bool {
	sameStatus := c.Name == other.Name && c.Instance == other.Instance && slices.Equal(c.Tasks, other.Tasks)
	return sameStatus && c.Deleted == other.Deleted && c.UnansweredSince.Equal(other.UnansweredSince) && c.Crashed == other.Crashed
}

// claim is a group's reason to be taken for a connector's.
type claim struct {
	connector string
	strength  int
}

// The strengths of claims. A connector has one group, but the one that it had before its
// group.id was changed may still exist. So only the strongest claims to a connector count.
const (
	noClaim       = iota
	byNameAlone   // The group is empty, and has the name that Connect would give it.
	byEarlierLink // It is empty, and was the connector's until now.
	whileRunning  // It has members, and either their client ids or its name are the connector's.
)

// linkConnectors gives each group its connector, once the groups have been observed.
func (j *Judge) linkConnectors() {
	connect := j.sample.Connect
	if j.sample.Err != nil {
		return
	}
	if connect == nil {
		for _, g := range j.groups {
			g.Connector = nil
		}
		return
	}
	claims, strongest := make([]claim, len(j.groups)), map[string]int{}
	for i, g := range j.groups {
		claims[i] = g.claim(connect)
		strongest[claims[i].connector] = max(strongest[claims[i].connector], claims[i].strength)
	}
	for i, g := range j.groups {
		if c := claims[i]; c.strength == noClaim || c.strength < strongest[c.connector] {
			g.Connector = nil
			continue
		}
		g.Connector = g.nextConnector(claims[i].connector, connect, j.sample.Time.UTC())
		g.weighActivity(j)
	}
}

// weighActivity takes a failed connector's group as active however long it has been dead, since Connect is meant to run it.
// A group that has never had a member, and gets none once the tasks run again, was only left over from an earlier group.id.
func (g *groupState) weighActivity(j *Judge) {
	c := g.Connector
	runsElsewhere := g.Members.OccupiedAt == never && len(c.TasksThatAre(logs.ConnectRunning)) > 0
	switch {
	case c.Crashed && c.AllFailed():
		g.noteActive(j.now)
	case c.Crashed && runsElsewhere && j.now.ago(g.ActiveAt) > j.options.StallWindow/2:
		g.Connector, g.Activity = nil, Unjudged
	}
}

// isHalted reports whether it explains why the group's records wait. The connector may be nil.
func (c *Connector) isHalted() bool { return c != nil && (c.Crashed || c.Paused()) }

// claim goes by the members' client ids first, since a renamed connector often keeps the group of its old name.
func (g *groupState) claim(connect *logs.Connect) claim {
	mayExist := func(name string) bool {
		wasLinked := g.Connector != nil && g.Connector.Name == name
		return connect.Sink(name) != nil || wasLinked && !connect.Complete()
	}
	var members []logs.Member
	if g.sample != nil {
		members = g.sample.Members
	}
	named := logs.ConnectorsOf(members)
	usualName, hasUsualName := strings.CutPrefix(g.name, logs.SinkPrefix)
	switch {
	case len(named) == 1 && mayExist(named[0]):
		return claim{named[0], whileRunning}
	case len(named) > 0: // They are another Connect cluster's, or several connectors share the group.
		return claim{}
	case len(members) == 0 && g.Connector != nil:
		return claim{g.Connector.Name, byEarlierLink}
	case !hasUsualName || !mayExist(usualName):
		return claim{}
	case len(members) == 0:
		return claim{usualName, byNameAlone}
	}
	return claim{usualName, whileRunning}
}

// nextConnector returns the last one if nothing has changed.
func (g *groupState) nextConnector(name string, connect *logs.Connect, now time.Time) *Connector {
	last := g.Connector
	if last == nil || last.Name != name {
		last = &Connector{Connector: logs.Connector{Name: name}}
	}
	next := g.nextStatus(last, connect, now)
	// Connect's answer may be a poll old, so Kafka must show too that the tasks have left.
	crashesNow := next.AllFailed() && g.occupied == logs.Some(false)
	next.Crashed = crashesNow || last.Crashed && !g.readsAgain()
	if next.equal(last) {
		return last
	}
	return next
}

func (g *groupState) nextStatus(last *Connector, connect *logs.Connect, now time.Time) *Connector {
	if listed := connect.Sink(last.Name); listed != nil {
		return &Connector{Connector: *listed}
	}
	next := &Connector{Connector: logs.Connector{Name: last.Name}}
	if connect.Complete() {
		next.Deleted = true
		return next
	}
	next.UnansweredSince = cmp.Or(last.UnansweredSince, now)
	// Connect's silence must change no verdict, so what halted the group stands for as long as Kafka bears it out.
	stillFailed := last.AllFailed() && !g.occupied.Value
	if !g.moved() && (stillFailed || last.Paused()) {
		next.Connector = last.Connector
	}
	return next
}

// readsAgain reports whether the group has committed, or has members and nothing to read.
func (g *groupState) readsAgain() bool {
	waits := slices.ContainsFunc(g.topics, func(c *consumptionState) bool {
		return slices.ContainsFunc(c.windows.bookmarks, func(w bookmark) bool { return w.Waiting() })
	})
	return g.moved() || g.occupied.Value && !waits
}

// Stranded reports whether records wait on a connector that has crashed, and has yet to read again.
func (e *Evidence) Stranded() bool { return e.connectorCrashed && e.Waiting() && !e.Held }

// These are the rows of the table of causes for a connector.

// leftByFailedTasks blames some tasks only for a group that is too slow. The others have taken their
// partitions, so a commit that is stuck has another cause.
func (s *symptoms) leftByFailedTasks() partitions {
	switch c := s.out.Group.Connector; {
	case !c.IsKnown():
		return nil
	case c.AllFailed():
		return s.readableAndInTrouble()
	default:
		return s.readableAndInTrouble().when(c.AnyFailed() && !c.Paused() && len(s.stuck) == 0)
	}
}

func (s *symptoms) leftByPausedConnector() partitions {
	if c := s.out.Group.Connector; !c.IsKnown() || !c.Paused() {
		return nil
	}
	return s.readableAndInTrouble()
}

// readableAndInTrouble leaves out what an open transaction holds, which no task could read.
func (s *symptoms) readableAndInTrouble() partitions {
	return s.all.where(func(e *Evidence) bool { return e.inTrouble() && !e.Held })
}
