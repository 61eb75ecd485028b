package daemon

import (
	"context"
	"reflect"
	"time"

	"lagwatch/app/config"
	"lagwatch/internal/store"
)

// teamFilesTable has one row, with a record of each team file. Without it, a start while
// their folder is away could not tell their teams from teams that were removed.
const teamFilesTable store.Table = "team_files"

const teamFilesKey = "records"

// recallTeamFiles adds to the first configuration the team files that have vanished since the last run.
func (d *Daemon) recallTeamFiles() error {
	rows, err := store.Get[[]config.TeamFileRecord](d.store, teamFilesTable, teamFilesKey)
	if err != nil || len(rows) == 0 {
		return err
	}
	d.savedTeamFiles = rows[0]
	return d.config.RecallTeamFiles(d.savedTeamFiles, time.Now())
}

func (d *Daemon) saveTeamFiles() {
	if records := d.config.TeamFileRecords(); !reflect.DeepEqual(records, d.savedTeamFiles) {
		d.store.Write(teamFilesTable.Put(teamFilesKey, records))
		d.savedTeamFiles = records
	}
}

// teamFilesCheck returns when to look at the team files next, or nil if there are none.
func (d *Daemon) teamFilesCheck() <-chan time.Time {
	if len(d.config.TeamFiles) == 0 {
		return nil
	}
	return time.After(min(d.config.Collector.PollInterval, time.Minute))
}

// checkTeamFiles applies a file's change once two checks in a row have seen the same, so that no file is read half written.
func (d *Daemon) checkTeamFiles(ctx context.Context) {
	earlier := d.teamFileStamps
	d.teamFileStamps = d.config.TeamFileStamps()
	if !d.config.TeamFilesAreDue(earlier, d.teamFileStamps, time.Now()) {
		return
	}
	added, next, err := d.prepare(func() (*config.Config, error) { return d.config.RereadTeamFiles(earlier) })
	if err != nil {
		d.log.Error().Err(err).Msg("the changed team files could not be applied; the earlier ones keep running")
		return
	}
	d.apply(ctx, next, added)
	d.log.Info().Msg("team files reloaded")
}
