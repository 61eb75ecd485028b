package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/app/view"
	"lagwatch/collector"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/setting"
	"lagwatch/internal/text"
)

// ageTimeout is how long a command waits for the ages of unread records.
const ageTimeout = 10 * time.Second

// Query says what to read. Groups and Topics are exact names, which take the
// place of a cluster's filters; without any, the filters hold.
type Query struct {
	Clusters       []collector.Cluster
	Options        collector.Options
	Teams          *health.Teams
	Groups, Topics []string
	Team           string        // only what it owns; view.NoTeam for what nobody does
	WatchFor       time.Duration // how long explain may watch a late group or a tail, and audit the input
	AskConnect     bool          // Only the commands that show verdicts have a use for its answer.
	Log            zerolog.Logger
}

// Source reads the clusters of a query.
type Source struct {
	query      Query
	collectors []*collector.Collector
}

// Open reads the clusters' connection files, and uses no network.
func (q Query) Open() (*Source, error) {
	if err := q.checkTeam(); err != nil {
		return nil, err
	}
	return q.open(func(cluster *collector.Cluster) {
		cluster.Groups, cluster.Topics = only(q.Groups, cluster.Groups), only(q.Topics, cluster.Topics)
	})
}

func (q Query) open(narrow func(*collector.Cluster)) (*Source, error) {
	q.Options.Shard = logs.Shard{} // a command answers for the whole cluster, also inside a shard's pod
	source := &Source{query: q}
	for _, cluster := range q.Clusters {
		narrow(&cluster)
		if !q.AskConnect {
			cluster.Connect = nil
		}
		c, err := collector.New(cluster, q.Options, health.Memory{}, q.Log)
		if err != nil {
			source.Close()
			return nil, err
		}
		c.SetTeams(q.Teams)
		source.collectors = append(source.collectors, c)
	}
	return source, nil
}

func only(names []string, otherwise setting.Filter) setting.Filter {
	if len(names) == 0 {
		return otherwise
	}
	literals := make([]string, len(names))
	for i, name := range names {
		literals[i] = regexp.QuoteMeta(strings.ToValidUTF8(name, "\ufffd")) // a pattern must be UTF-8
	}
	return setting.Filter{Include: setting.MustPatterns(literals...)}
}

// Clusters returns how many clusters the source reads.
func (s *Source) Clusters() int { return len(s.collectors) }

// Close drops every connection.
func (s *Source) Close() {
	for _, c := range s.collectors {
		c.Close()
	}
}

// snapshots reads all the clusters at once.
func (s *Source) snapshots(ctx context.Context, timeout time.Duration) []*health.Report {
	reports := make([]*health.Report, len(s.collectors))
	var all sync.WaitGroup
	for i, c := range s.collectors {
		all.Go(func() { reports[i] = c.Snapshot(ctx, timeout) })
	}
	all.Wait()
	return reports
}

func (s *Source) read(ctx context.Context, c Console, inDepth bool) (clusters []cluster, failures []string) {
	reports, failures := c.firstReports(ctx, s)
	if !inDepth {
		return newClusters(s.ofTeam(reports)), failures
	}
	first := slices.Clone(reports)
	if s.query.WatchFor > 0 {
		s.observe(ctx, c, reports)
	}
	for i, report := range reports {
		clusters = append(clusters, newClusterInDepth(s.query.groupsOfTeam(report), first[i], newKafkaTools(report, s.query.Clusters[i].Options)))
	}
	return clusters, failures
}

func (s *Source) anyLate(reports []*health.Report) bool {
	return slices.ContainsFunc(s.ofTeam(reports), func(report *health.Report) bool {
		return slices.ContainsFunc(report.Groups, func(g health.Group) bool { return view.WorstDiagnosed(&g) != nil })
	})
}

// reasonToWatch says what another poll is for, as a progress line. It is "" if none is needed.
func (s *Source) reasonToWatch(reports []*health.Report) string {
	limit := text.Span(s.query.WatchFor)
	asksForTails := func(report *health.Report) bool { return len(report.TailQuestions) > 0 }
	switch {
	case s.anyLate(reports):
		return "The group is late. Watching it for up to " + limit
	case slices.ContainsFunc(reports, asksForTails): // The collector answers them in its next poll.
		return "Checking whether the last offsets are records, for up to " + limit
	}
	return ""
}

// observe brings the reports up to date until there is no reason to, the time is up or the user interrupts.
func (s *Source) observe(ctx context.Context, c Console, reports []*health.Report) {
	ctx, cancel := context.WithTimeout(ctx, s.query.WatchFor)
	defer cancel()
	for ctx.Err() == nil {
		reason := s.reasonToWatch(reports)
		if reason == "" {
			return
		}
		s.pollWhile(ctx, c, reason, reports)
	}
}

// pollWhile returns once the reason changes, so that its progress line stays true.
func (s *Source) pollWhile(ctx context.Context, c Console, reason string, reports []*health.Report) {
	stop := c.progress(reason)
	defer stop()
	ticker := time.NewTicker(ExplainInterval)
	defer ticker.Stop()
	for s.reasonToWatch(reports) == reason {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		s.update(ctx, reports, ExplainInterval/4)
	}
}

// update polls again, and keeps the earlier report of a cluster whose poll fails or is cut short.
func (s *Source) update(ctx context.Context, reports []*health.Report, patience time.Duration) {
	for i, report := range s.snapshots(ctx, patience) {
		if ctx.Err() == nil && report.Err == nil && reports[i].Err == nil {
			reports[i] = report
		}
	}
}

func (s *Source) reread(ctx context.Context, interval time.Duration) ([]cluster, []string) {
	reports, failures := answered(s.snapshots(ctx, interval/4))
	return newClusters(s.ofTeam(reports)), failures
}

func newClusters(reports []*health.Report) (clusters []cluster) {
	for _, report := range reports {
		clusters = append(clusters, newCluster(report))
	}
	return clusters
}

// firstReports polls each cluster once. It returns no report when there is nothing to show.
func (c Console) firstReports(ctx context.Context, source *Source) (reports []*health.Report, failures []string) {
	stop := c.progress("Reading from Kafka")
	defer stop()
	reports, failures = answered(source.snapshots(ctx, ageTimeout))
	if len(reports) > 0 {
		found, messages := source.query.findNames(ctx, reports)
		if failures = append(failures, messages...); !found {
			for _, report := range reports {
				failures = append(failures, report.Problems...)
			}
			reports = nil
		}
	}
	if ctx.Err() != nil {
		return nil, []string{"interrupted"}
	}
	return reports, failures
}

// answered empties the report of each cluster that could not be read, and says
// why it could not. If no cluster was read there are no reports.
func answered(reports []*health.Report) (_ []*health.Report, failures []string) {
	for i, report := range reports {
		if report.Err != nil {
			reports[i] = &health.Report{Cluster: report.Cluster, Report: &logs.Report{Err: report.Err}}
			failures = append(failures, fmt.Sprintf("cannot read cluster %s: %s", report.Cluster, report.Err))
		}
	}
	if len(failures) == len(reports) {
		return nil, failures
	}
	return reports, failures
}

func asError(failures []string) error {
	if len(failures) == 0 {
		return nil
	}
	return errors.New(strings.Join(failures, "; "))
}
