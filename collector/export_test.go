package collector

// SetTailBudget starts a full budget of so many bytes a minute.
func (c *Collector) SetTailBudget(perMinute int) { c.pool.tailBudget = newByteBudget(perMinute) }
