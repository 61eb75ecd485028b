package health

// statusRule gives a partition its status on its wait alone.
type statusRule struct {
	status Status
	when   string // The manual's table is checked against this.
	fits   func(*Evidence) bool
}

// statuses is the table of a partition's statuses. The first row that fits decides, so each
// row may take it that none above it did. Retention is judged apart, in risk.go and loss.go.
var statuses = []statusRule{
	{Stopped, "Records wait, the group is empty, and it has read nothing since every task of its connector failed", func(e *Evidence) bool {
		return e.Stranded() && !e.out.Group.Occupied.Value
	}},
	{Unknown, "Records wait, and their age is not known yet", func(e *Evidence) bool {
		return !e.Late() && e.Waiting() && !e.Age.Known
	}},
	{OK, "It is not late", func(e *Evidence) bool {
		return !e.Late()
	}},
	{Blocked, "It makes no progress, and an open transaction holds all that is unread", func(e *Evidence) bool {
		return e.NoProgress() && e.Held && !e.Looping()
	}},
	{CatchingUp, "It makes no progress, but it waits its turn", func(e *Evidence) bool {
		return e.NoProgress() && e.WaitsItsTurn()
	}},
	{Stopped, "It makes no progress, and nothing reads the topic", func(e *Evidence) bool {
		return e.NoProgress() && e.nobodyReads
	}},
	{Unknown, "It makes no progress, and Kafka did not say whether the group has members", func(e *Evidence) bool {
		return e.NoProgress() && !e.out.Group.Occupied.Known
	}},
	{Stalled, "It makes no progress", func(e *Evidence) bool {
		return e.NoProgress()
	}},
	{CatchingUp, "Its turn has just come", func(e *Evidence) bool {
		return e.TurnHasCome()
	}},
	{CatchingUp, "Its commits come on time, and will clear the backlog within four times its present wait", func(e *Evidence) bool {
		return e.ClearsSoon() && e.CommitsOnTime()
	}},
	{Unknown, "It was catching up, and its commit is now overdue", func(e *Evidence) bool {
		return e.ClearsSoon()
	}},
	{Unknown, "Its commits have not shown a speed over a quarter of `trend_window`", func(e *Evidence) bool {
		return e.Trend.span() < e.limits.Speed() || !e.HasSpeed()
	}},
	{FallingBehind, "Its backlog grows", func(e *Evidence) bool {
		return e.LosesGround()
	}},
	{Lagging, "Otherwise: it holds its distance, or gains too slowly", func(*Evidence) bool {
		return true
	}},
}

// statusRule returns the first row that fits. The last fits any partition.
func (e *Evidence) statusRule() *statusRule {
	for i := range statuses {
		if statuses[i].fits(e) {
			return &statuses[i]
		}
	}
	return nil
}
