// Package replay runs the daemon's own judge, rules and router on a recording, with any configuration.
// It contacts nothing. Its clock is the recording's, and every receiver accepts each message at once.
package replay

import (
	"iter"
	"slices"
	"time"

	"lagwatch/app/config"
	"lagwatch/collector/health"
	"lagwatch/collector/recording"
)

// Replay is lagwatch as it would have run. It starts cold, and is not safe for concurrent use.
type Replay struct {
	config    *config.Config
	selection Selection
	alerting  *alerting
	clusters  map[string]*cluster
	span      Span
	unseen    []string
	// runsUntil is when the poll after the last was due. If none came, lagwatch had stopped by then.
	runsUntil time.Time
}

// Span is what a replay has covered.
type Span struct {
	From, To time.Time // the first poll and the last
	Polls    int
	Clusters int
	// Gaps counts the times in which no poll was recorded, and Unwatched is their sum.
	Gaps      int
	Unwatched time.Duration
}

func (s Span) watched() time.Duration { return s.To.Sub(s.From) - s.Unwatched }

// New takes a configuration that is valid. It may have been loaded offline.
func New(cfg *config.Config, selection Selection) (*Replay, error) {
	a, err := newAlerting(cfg)
	return &Replay{config: cfg, selection: selection, alerting: a, clusters: map[string]*cluster{}, unseen: slices.Clone(selection.Groups)}, err
}

// Run yields the messages that follow from some polls, up to a time if that is not zero. An error comes last.
func (r *Replay) Run(polls iter.Seq2[*recording.Poll, error], until time.Time) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		var failure error
		for poll, err := range readAhead(polls) {
			if failure = err; err != nil || !until.IsZero() && poll.Sample.Time.After(until) {
				break
			}
			r.step(poll)
			if !r.yieldSent(yield) {
				return
			}
		}
		end := r.runsUntil
		if !until.IsZero() && until.Before(end) {
			end = until
		}
		r.alerting.sendUntil(end)
		if r.yieldSent(yield) && failure != nil {
			yield(Message{}, failure)
		}
	}
}

func (r *Replay) yieldSent(yield func(Message, error) bool) bool {
	for _, m := range r.alerting.takeSent() {
		if r.selection.shows(&m) && !yield(m, nil) {
			return false
		}
	}
	return true
}

// step sends what fell due before a poll, and then judges it.
func (r *Replay) step(poll *recording.Poll) {
	now := poll.Sample.Time
	if r.span.Polls == 0 {
		r.span.From, r.runsUntil = now, now
	}
	// A poll starts on time and has its time only once it has read the offsets, so it may come late with no gap.
	if wasDown := now.Sub(r.runsUntil) > poll.Sample.Busy+poll.Interval; wasDown {
		r.alerting.sendUntil(r.runsUntil)
		r.span.Gaps, r.span.Unwatched = r.span.Gaps+1, r.span.Unwatched+now.Sub(r.span.To)
	} else {
		r.alerting.sendUntil(now)
	}
	r.span.To, r.span.Polls, r.runsUntil = now, r.span.Polls+1, now.Add(poll.Interval)

	c := r.clusters[poll.Cluster]
	if c == nil {
		r.span.Clusters++
		r.alerting.addCluster(poll.Cluster, now)
		c = &cluster{config: r.config, follows: r.alerting.evaluator.FollowedTopics(poll.Cluster)}
		r.clusters[poll.Cluster] = c
	}
	c.polledAt = r.span.watched()
	report := c.judgePoll(poll, r.alerting.evaluator.Alerted(poll.Cluster))
	r.unseen = slices.DeleteFunc(r.unseen, func(name string) bool { return report.Group(name) != nil })
	r.alerting.observe(report)
	r.dropRemovedClusters(now)
}

// A cluster that has missed this many polls and this much time, while others were polled, has been removed by a reload.
// One that cannot be read still has its failed polls recorded.
const (
	removedAfterPolls = 8
	removedAfter      = 2 * time.Minute
)

func (r *Replay) dropRemovedClusters(now time.Time) {
	for _, name := range r.alerting.clusters {
		c := r.clusters[name]
		if r.span.watched()-c.polledAt > max(removedAfter, removedAfterPolls*c.interval) {
			delete(r.clusters, name)
			r.alerting.removeCluster(name, now)
		}
	}
}

// Span returns what has been covered so far.
func (r *Replay) Span() Span { return r.span }

// WasRunningAt reports whether the last poll is recent enough to stand for a later time.
func (r *Replay) WasRunningAt(at time.Time) bool {
	interval := r.runsUntil.Sub(r.span.To)
	return !at.After(r.runsUntil.Add(interval))
}

// Reports returns the last report of each cluster, in the order in which the clusters first came.
func (r *Replay) Reports() (reports []*health.Report) {
	for _, name := range r.alerting.clusters {
		reports = append(reports, r.alerting.evaluator.Report(name))
	}
	return reports
}

// Unseen returns the groups that were asked for by name, and that no poll has had.
func (r *Replay) Unseen() []string { return r.unseen }

// readAhead decodes the next poll on another core while this one is judged.
func readAhead(polls iter.Seq2[*recording.Poll, error]) iter.Seq2[*recording.Poll, error] {
	type result struct {
		poll *recording.Poll
		err  error
	}
	return func(yield func(*recording.Poll, error) bool) {
		results, stop := make(chan result, 1), make(chan struct{})
		go func() {
			defer close(results)
			for poll, err := range polls {
				select {
				case results <- result{poll, err}:
				case <-stop:
					return
				}
			}
		}()
		defer close(stop)
		for next := range results {
			if !yield(next.poll, next.err) {
				return
			}
		}
	}
}
