package lag

// Held returns how many arrivals and points the tracker holds.
func (t *Tracker) Held() (arrivals, points int) {
	for _, topic := range t.topics {
		for i := range topic.logs {
			arrivals += len(topic.logs[i].arrivals.list)
			points += len(topic.logs[i].points)
		}
	}
	return arrivals, points
}
