package lag

// Held returns how many arrivals, points and marks the tracker holds.
func (t *Tracker) Held() (arrivals, points, marks int) {
	for _, topic := range t.topics {
		for i := range topic.logs {
			arrivals += len(topic.logs[i].arrivals.list)
			points += len(topic.logs[i].points)
		}
	}
	for _, group := range t.groups {
		for _, c := range group.topics {
			marks += len(c.trend.marks)
		}
	}
	return arrivals, points, marks
}
