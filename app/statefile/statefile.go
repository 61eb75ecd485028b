// Package statefile knows the formats of the state file, and how to convert each to the next.
//
// It imports none of the packages that own the rows. A migration works on plain JSON
// and on the names below, so that no later change of a Go type can change what it does.
package statefile

import (
	"time"

	"github.com/rs/zerolog"

	"lagwatch/internal/store"
)

// Format is the version of the file's layout. When an older release would misread the
// file, raise it, add a migration, and teach recognize the difference.
const Format = 3

// These tables have the judge's rows.
const (
	records  store.Table = "records"
	verdicts store.Table = "verdicts"
)

// tables names the tables of every format. A file that is cut short may lose its own
// list, and then only the rows of these can be carried over.
var tables = []store.Table{
	records, verdicts,
	"charts", "clocks", "cluster_ids", "events", "lost_totals", "unwatched",
	alerts, openIncidents, queued, messageBodies, deliveries,
	liveIncidents, outboxes, checkpoints, "cluster_histories", "silences", "team_files",
	pastIncidents, byBeginning, byGroup, byID, "horizon", "spans",
}

// Open opens the state file in dir as store.Open does, and converts one of an earlier format.
func Open(dir string, log zerolog.Logger) (*store.Store, error) {
	return store.Open(dir, format(time.Now()), log)
}

// format describes the file to the store. Now is the time of a conversion.
func format(now time.Time) store.Format {
	return store.Format{
		Migrations: []store.Migration{
			func(old store.View) ([]store.Change, error) { return fromFormat1(old, now) },
			func(old store.View) ([]store.Change, error) { return fromFormat2(old, now) },
		},
		Tables:    tables,
		Recognize: recognize,
	}
}
