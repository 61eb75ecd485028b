package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"lagwatch/app/view"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// pageSize is the most rows that the API gives at once.
const pageSize = 2000

// apiQuery is a series of questions to the daemon. After an error it asks no more.
type apiQuery struct {
	Daemon
	ctx context.Context
	err error

	states []clusterState // as of the first answer
	mixed  bool           // a later answer came from another poll

	groups     []groupRow
	topics     []consumptionRow
	partitions map[subject][]view.WatchedPartition
	logs       map[subject][]view.Log
	compacted  map[subject]bool
}

// clusterState comes with every list.
type clusterState struct {
	Name      string                `json:"name"`
	PolledAt  logs.Maybe[time.Time] `json:"polled_at"`
	Stale     bool                  `json:"stale"`
	Error     logs.Maybe[string]    `json:"error"`
	Problems  []string              `json:"problems"`
	Shard     logs.Maybe[string]    `json:"shard"`
	Bootstrap logs.Maybe[string]    `json:"bootstrap_server"`
}

// failure says why the daemon has nothing to show of the cluster, or is "".
func (s *clusterState) failure() string {
	switch {
	case s.Error.Known:
		return fmt.Sprintf("the daemon cannot read cluster %s: %s", s.Name, s.Error.Value)
	case !s.PolledAt.Known:
		return "the daemon has not polled cluster " + s.Name + " yet"
	}
	return ""
}

// problems are warnings to show beside the cluster's rows.
func (s *clusterState) problems() []string {
	if !s.Stale || s.failure() != "" {
		return s.Problems
	}
	return append(slices.Clip(s.Problems), "The daemon's last poll was at "+utc(s.PolledAt.Value)+" UTC.")
}

// The API's rows, with a status that can be decoded.
type (
	groupRow struct {
		view.Group
		Status namedStatus `json:"status"`
	}
	consumptionRow struct {
		view.Consumption
		Status namedStatus `json:"status"`
	}
	partitionRow struct {
		view.WatchedPartition
		Status namedStatus `json:"status"`
	}
)

type namedStatus struct{ health.Status }

// UnmarshalText takes a status that only a newer daemon has for unknown.
func (s *namedStatus) UnmarshalText(name []byte) error {
	s.Status = health.Unknown
	for _, status := range health.Statuses() {
		if status.String() == string(name) {
			s.Status = status
		}
	}
	return nil
}

// list reads every page of one of the API's lists.
func list[Row any](r *apiQuery, path string, filter url.Values) (rows []Row) {
	filter = with(filter, "limit", strconv.Itoa(pageSize))
	for {
		items, total := page[Row](r, path, with(filter, "offset", strconv.Itoa(len(rows))))
		if rows = append(rows, items...); len(items) == 0 || len(rows) >= total {
			return rows
		}
	}
}

// page reads one answer, and returns the length of the whole list too.
func page[Row any](r *apiQuery, path string, filter url.Values) (items []Row, total int) {
	if r.err != nil {
		return nil, 0
	}
	if r.Cluster != "" {
		filter = with(filter, "cluster", r.Cluster)
	}
	var answer struct {
		Items    []Row          `json:"items"`
		Total    int            `json:"total"`
		Clusters []clusterState `json:"clusters"`
	}
	if r.err = r.Get(r.ctx, "/api/v1/"+path+"?"+filter.Encode(), &answer); r.err != nil {
		return nil, 0
	}
	r.note(answer.Clusters)
	return answer.Items, answer.Total
}

func (r *apiQuery) note(states []clusterState) {
	samePoll := func(a, b clusterState) bool { return a.PolledAt.Value.Equal(b.PolledAt.Value) }
	switch {
	case len(states) == 0:
		r.err = errors.New("the answer names no cluster, as lagwatch's API would; check --url")
	case r.states == nil:
		r.states = states
	case !slices.EqualFunc(r.states, states, samePoll):
		r.mixed = true
	}
}

func with(filter url.Values, key, value string) url.Values {
	extended := url.Values{}
	maps.Copy(extended, filter)
	extended.Set(key, value)
	return extended
}
