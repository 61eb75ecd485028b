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
	// Crashed says that every task was seen to have failed, and that the group has had no member and no commit since.
	// It outlasts that status, so that stopping or deleting a failed connector does not pass for a recovery.
	Crashed bool `json:"crashed,omitzero"`
}

// IsKnown reports whether it has a status. The connector may be nil.
func (c *Connector) IsKnown() bool { return c != nil && c.State != "" }

// ConnectorCrashed reports whether the group has been empty since every task of its connector failed.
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
	noClaim        = iota
	byNameAlone    // The group is empty, and has the name that Connect would give it.
	byEarlierLink  // It is empty, and was the connector's until now.
	byItsOwnMember // It has members, and either their client ids or its name are the connector's.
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
		if g.Connector.Crashed { // Connect is meant to run it, however long it has been dead.
			g.noteActive(j.now)
		}
	}
}

func (g *groupState) claim(connect *logs.Connect) claim {
	mayExist := func(name string) bool {
		wasLinked := g.Connector != nil && g.Connector.Name == name
		return connect.Sink(name) != nil || wasLinked && !connect.Complete()
	}
	var members []logs.Member
	if g.sample != nil {
		members = g.sample.Members
	}
	named := connectorsOf(members)
	usualName, hasUsualName := strings.CutPrefix(g.name, "connect-")
	switch {
	case len(named) == 1 && mayExist(named[0]):
		return claim{named[0], byItsOwnMember}
	case len(named) > 0: // They are another Connect cluster's, or several connectors share the group.
		return claim{}
	case len(members) == 0 && g.Connector != nil:
		return claim{g.Connector.Name, byEarlierLink}
	case !hasUsualName || !mayExist(usualName):
		return claim{}
	case len(members) == 0:
		return claim{usualName, byNameAlone}
	}
	return claim{usualName, byItsOwnMember}
}

// connectorsOf returns the names in client ids such as connector-consumer-stock-0, which end in the number of a task.
func connectorsOf(members []logs.Member) (names []string) {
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

// nextConnector returns the last one if nothing has changed.
func (g *groupState) nextConnector(name string, connect *logs.Connect, now time.Time) *Connector {
	unknown := logs.Connector{Name: name}
	last, next := g.Connector, &Connector{Connector: unknown}
	if last == nil || last.Name != name {
		last = &Connector{Connector: unknown}
	}
	noSignOfLife := !g.moved() && !g.occupied.Value
	switch listed := connect.Sink(name); {
	case listed != nil:
		next.Connector = *listed
	case connect.Complete():
		next.Deleted = true
	default:
		next.UnansweredSince = cmp.Or(last.UnansweredSince, now)
		// Connect's silence must change no verdict, so what halted the group stands for as long as Kafka bears it out.
		if last.AllFailed() && noSignOfLife || last.Paused() && !g.moved() {
			next.Connector = last.Connector
		}
	}
	// Connect's answer may be a poll old, so Kafka must show too that the tasks have left.
	hasCrashed := next.AllFailed() && g.occupied == logs.Some(false)
	next.Crashed = hasCrashed || last.Crashed && noSignOfLife
	if next.equal(last) {
		return last
	}
	return next
}

// Stranded reports whether records wait on a connector that has crashed. Nothing will read them until someone restarts it.
func (e *Evidence) Stranded() bool { return e.connectorCrashed && e.Waiting() && !e.Held }

// These are the rows of the table of causes for a connector.

// leftByFailedTasks leaves a paused connector to the next row, unless resuming it would not help.
func (s *symptoms) leftByFailedTasks() partitions {
	c := s.out.Group.Connector
	if !c.IsKnown() {
		return nil
	}
	return s.all.where((*Evidence).inTrouble).when(c.AllFailed() || c.AnyFailed() && !c.Paused())
}

func (s *symptoms) leftByPausedConnector() partitions {
	c := s.out.Group.Connector
	return s.all.when(c.IsKnown() && c.Paused()).where((*Evidence).inTrouble)
}
