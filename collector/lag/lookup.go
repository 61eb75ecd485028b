package lag

// Lookup is the answer to a question about a group that is not listed. Of several brokers' answers, the highest counts.
type Lookup uint8

// The answers.
const (
	NotAsked   Lookup = iota
	Unanswered        // by its coordinator
	Refused           // as when we may no longer describe it
	NotFound          // its coordinator has no commit of it
	Found
)

// Unlisted yields the groups that are not gone, and that the last poll did not list.
func (t *Tracker) Unlisted(yield func(name string) bool) {
	for _, g := range t.groups {
		if g.unlisted && !yield(g.name) {
			return
		}
	}
}

// seemsGone reports whether this poll shows that a group with no sample does not exist.
func (t *Tracker) seemsGone(group string) bool {
	switch t.sample.Lookups[group] {
	case NotFound:
		return true
	case Unanswered:
		return false
	}
	return t.listings > 0
}
