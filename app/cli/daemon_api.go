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

	"golang.org/x/sync/errgroup"

	"lagwatch/app/view"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

const (
	// pageSize is the most rows that the API gives at once.
	pageSize = 2000
	// pagesAtOnce spreads the decoding of a long list over the cores, and hides the round trips.
	pagesAtOnce = 4
)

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
func list[Row any](r *apiQuery, path string, filter url.Values) []Row {
	filter = with(filter, "limit", strconv.Itoa(pageSize))
	var pages [][]Row
	for offsets, read := []int{0}, 0; len(offsets) > 0; {
		answers := askAtOnce[Row](r, path, filter, offsets)
		if r.err != nil {
			return nil
		}
		for _, a := range answers {
			pages, read = append(pages, a.Items), read+len(a.Items)
		}
		offsets = answers[len(answers)-1].offsetsAfter(read)
	}
	return slices.Concat(pages...)
}

// answer is one page of a list.
type answer[Row any] struct {
	Items    []Row          `json:"items"`
	Total    int            `json:"total"`
	Clusters []clusterState `json:"clusters"`
}

// offsetsAfter returns where the next few pages begin, once so many rows have been read.
func (a answer[Row]) offsetsAfter(read int) (offsets []int) {
	if len(a.Items) == 0 {
		return nil
	}
	for offset := read; offset < a.Total && len(offsets) < pagesAtOnce; offset += len(a.Items) {
		offsets = append(offsets, offset)
	}
	return offsets
}

// askAtOnce reads the pages that begin at the offsets. It returns nothing after an error.
func askAtOnce[Row any](r *apiQuery, path string, filter url.Values, offsets []int) []answer[Row] {
	if r.err != nil {
		return nil
	}
	if r.Cluster != "" {
		filter = with(filter, "cluster", r.Cluster)
	}
	answers := make([]answer[Row], len(offsets))
	var asking errgroup.Group
	for i, offset := range offsets {
		query := with(filter, "offset", strconv.Itoa(offset)).Encode()
		asking.Go(func() error { return r.Get(r.ctx, "/api/v1/"+path+"?"+query, &answers[i]) })
	}
	if r.err = asking.Wait(); r.err != nil {
		return nil
	}
	for _, a := range answers {
		r.note(a.Clusters)
	}
	return answers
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
