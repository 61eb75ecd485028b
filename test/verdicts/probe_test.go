package verdicts

import (
	"time"

	"lagwatch/collector/health"
	"lagwatch/internal/setting"
)

// finding is what the last poll says of a group's delay on a topic. Unknown figures are zero.
type finding struct {
	status, cause   string
	onset           time.Time
	wait, allowance time.Duration

	// Records a second, as the report gives them.
	produceRate, consumeRate float64
	// Records a second, as the cause's evidence gives them.
	written, read, compared float64
}

func (w *world) finding(group, topic string) finding {
	w.t.Helper()
	status := w.verdict(group, topic).status
	c := w.report.Group(group).Topic(topic)
	f := finding{status: status, cause: c.Cause().String(), wait: c.Wait, allowance: c.Allowance}
	if c.ProduceRate.Known {
		f.produceRate = c.ProduceRate.Value
	}
	if c.ConsumeRate.Known {
		f.consumeRate = c.ConsumeRate.Value
	}
	if d := c.Diagnosis; d != nil {
		f.onset, f.written, f.read, f.compared = d.Since, d.Written, d.Read, d.Compared
	}
	return f
}

// setMaxDelay gives the group to a team with that max_delay.
func (w *world) setMaxDelay(group string, maxDelay time.Duration) {
	w.SetTeams(health.Team{Name: "payments", Groups: setting.MustPatterns(group), MaxDelay: maxDelay})
}

// slowPolls makes each poll take that long, with the next one starting at once. The configured
// interval and the pace of the script stay as they are.
func (w *world) slowPolls(each time.Duration) {
	w.PollTakes = each
	reading := false
	w.eachPoll(func() {
		if reading {
			return
		}
		reading = true
		w.skipPolls(each - w.Options.PollInterval)
		reading = false
	})
}

// skipPolls lets the script go on while lagwatch neither polls nor restarts.
func (w *world) skipPolls(span time.Duration) {
	for end := time.Now().Add(span); time.Now().Before(end); {
		w.tick()
	}
}
