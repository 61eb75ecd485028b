package state

import (
	"context"
	"fmt"

	"lagwatch/internal/store"
)

const charts store.Table = "charts"

// PutChart sets one of a cluster's chart rows, or with no row, deletes it.
func (s *Store) PutChart(cluster string, slot int, row store.Raw) store.Change {
	key := fmt.Sprintf("%s%03d", s.clusterKey(cluster), slot)
	if row == nil {
		return charts.Delete(key)
	}
	return charts.Put(key, row)
}

// ScanCharts visits a cluster's chart rows, from the last slot to the first. Visit must not keep the row.
func (s *Store) ScanCharts(cluster string, visit func(row []byte)) error {
	return s.Scan(context.Background(), charts, s.clusterKey(cluster), func(_, row []byte) bool {
		visit(row)
		return true
	})
}
