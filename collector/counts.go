package collector

import (
	"slices"
	"strings"
	"sync"
)

// RequestCount is how often one API was called.
type RequestCount struct {
	API          string // Metadata, ListOffsets, ...; timestamp probes are "Probe"
	Sent, Failed uint64
}

type requestCounts struct {
	mu    sync.Mutex
	byAPI []RequestCount // sorted
}

func (r *requestCounts) add(api string, failed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i, found := slices.BinarySearchFunc(r.byAPI, api, func(c RequestCount, api string) int { return strings.Compare(c.API, api) })
	if !found {
		r.byAPI = slices.Insert(r.byAPI, i, RequestCount{API: api})
	}
	r.byAPI[i].Sent++
	if failed {
		r.byAPI[i].Failed++
	}
}

func (r *requestCounts) sorted() []RequestCount {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.byAPI)
}
