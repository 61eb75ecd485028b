package daemon

import (
	"context"
	"time"
)

// teamFilesCheck returns when to look at the team files next, or nil if there are none.
func (d *Daemon) teamFilesCheck() <-chan time.Time {
	if len(d.config.TeamFiles) == 0 {
		return nil
	}
	return time.After(min(d.config.Collector.PollInterval, time.Minute))
}

// checkTeamFiles applies a change once two checks in a row have seen the same, so that no file is read half written.
func (d *Daemon) checkTeamFiles(ctx context.Context) {
	before := d.teamFilesStamp
	d.teamFilesStamp = d.config.TeamFilesStamp()
	if d.teamFilesStamp != before || d.teamFilesStamp == d.config.LoadedStamp() {
		return
	}
	added, next, err := d.prepare(d.config.RereadTeamFiles)
	if err != nil {
		d.log.Error().Err(err).Msg("the changed team files could not be applied; the earlier ones keep running")
		return
	}
	d.apply(ctx, next, added)
	d.log.Info().Msg("team files reloaded")
}
