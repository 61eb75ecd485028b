package state

import (
	"sync"

	"lagwatch/internal/store"
)

const clusterIDs store.Table = "cluster_ids"

// clusterRow says which Kafka clusters a configured name has led to.
type clusterRow struct {
	Name string `json:"name"`
	// First owns the rows that are kept under the name alone, and so any that were written without an id.
	First   string `json:"first"`
	Current string `json:"current"`
}

// qualifier is the id that the current cluster's rows carry beside the name, or "".
func (r clusterRow) qualifier() string {
	if r.Current == r.First {
		return ""
	}
	return r.Current
}

type clusterRows struct {
	sync.Mutex
	byName map[string]clusterRow
}

func (s *Store) loadClusters() error {
	rows, err := store.Load[clusterRow](s.Store, clusterIDs, "")
	s.clusters.byName = make(map[string]clusterRow, len(rows))
	for _, row := range rows {
		s.clusters.byName[row.Name] = row
	}
	return err
}

// ClusterID returns the id of the cluster that a name last led to, or "".
func (s *Store) ClusterID(name string) string { return s.cluster(name).Current }

// SetClusterID makes a name's records, memory and events those of the cluster
// with this id. Those of any other are kept. An empty id changes nothing.
func (s *Store) SetClusterID(name, id string) {
	s.clusters.Lock()
	defer s.clusters.Unlock()
	row := s.clusters.byName[name]
	if id == "" || id == row.Current {
		return
	}
	if row.Name, row.Current = name, id; row.First == "" {
		row.First = id
	}
	s.clusters.byName[name] = row
	s.Write(clusterIDs.Put(store.Key(name), row))
}

func (s *Store) cluster(name string) clusterRow {
	s.clusters.Lock()
	defer s.clusters.Unlock()
	return s.clusters.byName[name]
}

// clusterKey starts the key of each row of the cluster that a name leads to.
func (s *Store) clusterKey(name string) string {
	return qualifiedKey(name, s.cluster(name).qualifier())
}

func qualifiedKey(name, qualifier string) string {
	if qualifier == "" {
		return store.Key(name)
	}
	return store.Key(name, qualifier)
}
