package health

import (
	"time"

	"lagwatch/collector/logs"
)

// Subscription says whether a group still asks for a topic, and if not, how it
// left. It is part of the state file's format.
type Subscription uint8

// The ways that a group stands to a topic.
const (
	Subscribed   Subscription = iota
	Dropped                   // its commit was stuck with a backlog before the subscription went: the listener has failed
	LeftCaughtUp              // it was keeping up, and no topic took its place, which may or may not be meant
	MovedOn                   // another topic took its place
	LeftEarlier               // we never saw the group read it
)

func (s Subscription) abandoned() bool { return s == LeftCaughtUp || s == MovedOn || s == LeftEarlier }

// departure is what decides how a group left a topic.
type departure struct {
	overdue bool          // a commit was overdue at the last poll that showed the subscription
	at      time.Duration // when the subscription went
	// A topic that the group takes up from this time on has taken this one's place.
	successorFrom time.Duration
}

// deployWindows is for how many stall windows a rolling deploy may read both the old topic and the new.
const deployWindows = 6

// observeSubscription keeps its verdict through rebalances and an empty group, when no subscription shows.
func (c *consumptionState) observeSubscription(out *Consumption, limits *Limits, g *groupState, j *Judge) {
	assigns := !out.Subscribed.Known && out.Moved // A client that uses assign shows no subscription.
	switch {
	case out.Subscribed.Value, assigns:
		c.Subscription, c.Consumed, c.LeftBehind, c.LeftWithLag = Subscribed, true, false, logs.Maybe[int64]{}
	case out.Subscribed.Known && c.Subscription == Subscribed:
		c.leave(limits, j.now)
	}
	mayHaveMovedOn := c.Subscription == Dropped || c.Subscription == LeftCaughtUp
	if mayHaveMovedOn && j.now.ago(c.departure.at) <= j.options.StallWindow && g.Members.newTopicAt >= c.departure.successorFrom {
		c.Subscription = MovedOn
	}

	switch lag := out.Lag.Whole(); {
	case !c.Subscription.abandoned() || c.Subscription == LeftEarlier || !lag.Known:
	case !c.LeftWithLag.Known:
		c.LeftWithLag = lag
	case lag.Value > c.LeftWithLag.Value:
		c.LeftBehind = true
	}
}

// leave decides how the group has left the topic.
func (c *consumptionState) leave(limits *Limits, now *Clock) {
	var stuckFor time.Duration
	for i := range c.windows.bookmarks {
		stuckFor = max(stuckFor, c.windows.bookmarks[i].waitedOnCommit(now))
	}
	c.departure.at = now.Watched
	switch {
	case !c.Consumed:
		c.Subscription = LeftEarlier
	case c.departure.overdue || stuckFor >= limits.Late:
		c.Subscription, c.departure.successorFrom = Dropped, now.Watched-stuckFor
	default:
		deploy := min(deployWindows*limits.StallWindow, now.ago(c.firstSeen)/2)
		c.Subscription, c.departure.successorFrom = LeftCaughtUp, now.Watched-deploy
	}
}
