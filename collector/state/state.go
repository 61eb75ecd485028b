// Package state keeps what is known of each cluster in the state file: the judge's
// memory, the events, the chart rows, and which Kafka cluster a name leads to.
package state

import "lagwatch/internal/store"

// Store is a store of bytes that also knows the rows of clusters. It is safe for concurrent use.
type Store struct {
	*store.Store
	tablesByName []store.Table
	events       eventLog
	clusters     clusterRows
}

// New reads the events and the cluster ids. Make only one Store for a file, since it holds those in memory.
//
// TablesByName are other packages' tables whose keys start with store.Key of a
// cluster's name. PruneClusters deletes their rows with the rest of that name's.
func New(file *store.Store, tablesByName ...store.Table) (*Store, error) {
	s := &Store{Store: file, tablesByName: append([]store.Table{clusterIDs}, tablesByName...)}
	if err := s.loadEvents(); err != nil {
		return nil, err
	}
	if err := s.loadClusters(); err != nil {
		return nil, err
	}
	return s, nil
}
