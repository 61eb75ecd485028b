package lag

// doubt holds back bad news that a broker living in the past could have caused.
// One that is back from a crash, or cut off from the controller, answers with no
// error: its older commits and log ends would look like a rewind, a loss, a
// truncation or a commit out of range. It counts the polls in a row that were not believed.
type doubt uint8

// holdsBack reports whether this poll's reading should count as unread.
func (d *doubt) holdsBack(suspect bool) bool {
	if *d++; !suspect || *d >= goneAfter {
		*d = 0
	}
	return *d > 0
}

// looksOld reports whether the commits, or the logs beside them, may come from the past.
func (c *consumptionHistory) looksOld(commits *TopicCommits, g *groupHistory) bool {
	if c.topic == nil || c.topic.current == nil {
		return false
	}
	afterGap, retention := !c.read, c.topic.current.Retention
	onlyPurged := retention.Known && !retention.Time.Known && !retention.Bytes.Known
	earlier := c.rows
	for _, commit := range commits.Commits {
		before, log := seek(&earlier, commit.Partition), c.topic.log(commit.Partition)
		switch {
		case before == nil || log.replaced || commit.Offset == NoCommit:
		case g.occupied.Value && log.read && before.committed <= log.end && commit.Offset > log.end,
			afterGap && commit.Offset < before.committed,
			afterGap && onlyPurged && commit.Offset < log.start-1 && !c.Losses[commit.Partition].Open:
			return true
		}
	}
	return false
}
