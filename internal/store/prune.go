package store

import (
	"maps"
	"slices"
	"time"

	"go.etcd.io/bbolt"
)

// ClusterRetention is for how long the state of a cluster that is not watched is kept.
const ClusterRetention = 30 * 24 * time.Hour

// unwatched has one row: since when each owner of rows has not been watched.
const unwatched Table = "unwatched"

const unwatchedKey = "since"

// ownedRows is the rows of a table whose keys start with a prefix.
type ownedRows struct {
	table  Table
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
		delete(owners, nameOwner(Key(name)))
	}
	stored, err := Get[map[string]time.Time](s, unwatched, unwatchedKey)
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

// owners finds every cluster and name that has rows in the file. It reads one key of each.
func (s *Store) owners() (map[string][]ownedRows, error) {
	s.disk.Lock()
	defer s.disk.Unlock()
	owners, byName := map[string][]ownedRows{}, []Table{clusterIDs, ClusterHistories, LossMarks}
	for _, table := range append([]Table{records, verdicts, clocks, charts}, byName...) {
		err := s.view(table, func(bucket *bbolt.Bucket) {
			cursor := bucket.Cursor()
			for key, _ := cursor.First(); len(key) >= keyLength; {
				prefix := string(key[:keyLength])
				owner := prefix
				if slices.Contains(byName, table) {
					owner = nameOwner(prefix)
				}
				owners[owner] = append(owners[owner], ownedRows{table, prefix})
				key, _ = cursor.Seek([]byte(prefix + afterKeys))
			}
		})
		if err != nil {
			return nil, damaged(s.path, err)
		}
	}
	return owners, nil
}

func (s *Store) deleteOwner(owner string, owned []ownedRows) error {
	var changes []Change
	for _, rows := range owned {
		err := s.scan(rows.table, rows.prefix, func(key, _ []byte) { changes = append(changes, rows.table.Delete(string(key))) })
		if err != nil {
			return err
		}
	}
	s.clusters.Lock()
	maps.DeleteFunc(s.clusters.byName, func(name string, _ clusterRow) bool { return nameOwner(Key(name)) == owner })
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
