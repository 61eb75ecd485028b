package state

import (
	"context"
	"maps"
	"slices"
	"time"

	"lagwatch/internal/store"
)

// ClusterRetention is for how long the state of a cluster that is not watched is kept.
const ClusterRetention = 30 * 24 * time.Hour

// unwatched has one row: since when each owner of rows has not been watched.
const unwatched store.Table = "unwatched"

const unwatchedKey = "since"

// ownedRows is the rows of a table whose keys start with a prefix.
type ownedRows struct {
	table  store.Table
	prefix string
}

// nameOwner owns the rows that belong to a configured name, whichever cluster it leads to.
func nameOwner(key string) string { return "name " + key }

// PruneClusters deletes the state of clusters that none of the names has led to
// for ClusterRetention. That time starts at the first call that finds it so.
func (s *Store) PruneClusters(names []string, now time.Time) error {
	owners, err := s.owners()
	if err != nil {
		return err
	}
	for _, name := range names {
		delete(owners, s.clusterKey(name))
		delete(owners, nameOwner(store.Key(name)))
	}
	stored, err := store.Get[map[string]time.Time](s.Store, unwatched, unwatchedKey)
	if err != nil {
		return err
	}
	before, since := append(stored, nil)[0], map[string]time.Time{}
	for owner, rows := range owners {
		switch left, known := before[owner]; {
		case !known:
			since[owner] = now
		case now.Sub(left) < ClusterRetention:
			since[owner] = left
		default:
			if err := s.deleteOwner(owner, rows); err != nil {
				return err
			}
		}
	}
	if !maps.EqualFunc(before, since, time.Time.Equal) {
		s.Write(unwatched.Put(unwatchedKey, since))
	}
	return nil
}

// owners finds every cluster and name that has rows.
func (s *Store) owners() (map[string][]ownedRows, error) {
	owners := map[string][]ownedRows{}
	for _, table := range append([]store.Table{records, verdicts, clocks, lostTotals, charts}, s.tablesByName...) {
		prefixes, err := s.Prefixes(table, store.KeyLength)
		if err != nil {
			return nil, err
		}
		for _, prefix := range prefixes {
			owner := prefix
			if slices.Contains(s.tablesByName, table) {
				owner = nameOwner(prefix)
			}
			owners[owner] = append(owners[owner], ownedRows{table, prefix})
		}
	}
	return owners, nil
}

func (s *Store) deleteOwner(owner string, owned []ownedRows) error {
	var changes []store.Change
	for _, rows := range owned {
		err := s.Scan(context.Background(), rows.table, rows.prefix, func(key, _ []byte) bool {
			changes = append(changes, rows.table.Delete(string(key)))
			return true
		})
		if err != nil {
			return err
		}
	}
	s.clusters.Lock()
	maps.DeleteFunc(s.clusters.byName, func(name string, _ clusterRow) bool { return nameOwner(store.Key(name)) == owner })
	s.clusters.Unlock()
	s.events.Lock()
	defer s.events.Unlock()
	for key, event := range s.events.byKey {
		if qualifiedKey(event.Cluster, event.ClusterID) == owner {
			delete(s.events.byKey, key)
			changes = append(changes, events.Delete(key))
		}
	}
	s.Write(changes...)
	return nil
}
