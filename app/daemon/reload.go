package daemon

import (
	"context"
	"slices"
	"time"

	"lagwatch/app/config"
)

// Loader reads the configuration afresh.
type Loader func() (*config.Config, error)

// reload applies the whole of a new configuration, or none of it.
func (d *Daemon) reload(ctx context.Context, load Loader) {
	added, next, err := d.prepare(load)
	// Set before the loops get their changes, since one of them may yet clear it.
	d.exporter.SetReloadSuccess(err == nil)
	if err != nil {
		d.log.Error().Err(err).Msg("the reload failed; the earlier configuration keeps running")
		return
	}
	d.apply(ctx, next, added)
	d.log.Info().Strs("clusters", next.ClusterNames()).Msg("configuration reloaded")
}

// apply takes up what prepare returned.
func (d *Daemon) apply(ctx context.Context, next *config.Config, added map[string]*loop) {
	d.config = next
	d.saveTeamFiles()
	for name, l := range d.loops {
		if !slices.Contains(next.ClusterNames(), name) {
			l.stop()
			delete(d.loops, name)
		}
	}
	d.present(next)
	teams := next.Owners()
	for _, cluster := range next.Clusters {
		if l := added[cluster.Name]; l != nil {
			d.loops[cluster.Name] = l
			l.start(ctx)
		} else {
			d.loops[cluster.Name].offer(change{cluster, next.Collector, teams})
		}
	}
}

// prepare does the steps that can fail. Only the last changes anything.
func (d *Daemon) prepare(load Loader) (added map[string]*loop, next *config.Config, err error) {
	if next, err = load(); err != nil {
		return nil, nil, err
	}
	next.KeepVanishedFiles(d.config, time.Now())
	if err = next.KeepTeams(d.config); err != nil {
		return nil, nil, err
	}
	if fixed := keepFixed(d.config, next); len(fixed) > 0 {
		d.log.Warn().Strs("keys", fixed).Msg("these settings change only at a restart")
	}
	if added, err = d.newLoops(next); err != nil {
		return nil, nil, err
	}
	if err = d.engine.Configure(d.alerting(next)); err != nil {
		stopAll(added)
		return nil, nil, err
	}
	return added, next, nil
}

// keepFixed undoes the changes to settings that last as long as the process, and names them.
func keepFixed(running, next *config.Config) (keys []string) {
	keep(&keys, "data_dir", running.DataDir, &next.DataDir)
	keep(&keys, "log", running.Log, &next.Log)
	keep(&keys, "recording", running.Recording, &next.Recording)
	keep(&keys, "shard", running.Collector.Shard, &next.Collector.Shard)
	keep(&keys, "web.config_file", running.Web.ConfigFile, &next.Web.ConfigFile)
	keep(&keys, "web.listen_address", running.Web.ListenAddress, &next.Web.ListenAddress)
	return keys
}

func keep[T comparable](changed *[]string, key string, running T, next *T) {
	if *next != running {
		*changed, *next = append(*changed, key), running
	}
}
