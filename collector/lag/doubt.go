package lag

// doubt holds back bad news that follows a gap in our reading. A broker that
// comes back from a crash answers for a moment from its last checkpoint, with no
// error: its older commits and log ends would look like a rewind, a loss or a
// truncation. It counts the polls in a row that were not believed.
type doubt uint8

// holdsBack reports whether this poll's reading should count as unread.
func (d *doubt) holdsBack(suspect bool) bool {
	if *d++; !suspect || *d >= goneAfter {
		*d = 0
	}
	return *d > 0
}

// looksOld reports whether the first commits after a gap may come from the past:
// one has moved back, or lies below a log start that only a purge can have moved.
func (c *consumptionHistory) looksOld(commits *TopicCommits) bool {
	if c.read || c.topic == nil || c.topic.current == nil {
		return false
	}
	retention := c.topic.current.Retention
	onlyPurged := retention.Known && !retention.Time.Known && !retention.Bytes.Known
	earlier := c.rows
	for _, commit := range commits.Commits {
		before, log := seek(&earlier, commit.Partition), c.topic.log(commit.Partition)
		if before == nil || log.replaced || commit.Offset == NoCommit {
			continue
		}
		if commit.Offset < before.committed || onlyPurged && commit.Offset < log.start-1 && !c.Losses[commit.Partition].Open {
			return true
		}
	}
	return false
}
