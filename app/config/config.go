// Package config reads lagwatch's configuration from a YAML file, the
// environment and flags, into the options structs that other packages own.
package config

//go:generate go test -run TestTheSchemasAreCurrent -update

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
	"unicode/utf8"

	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/app/web"
	"lagwatch/collector"
	"lagwatch/collector/health"
	"lagwatch/collector/recording"
	"lagwatch/exporter"
	"lagwatch/internal/setting"
)

// Config is the whole configuration.
type Config struct {
	Collector collector.Options        `koanf:",squash"`
	DataDir   setting.Path             `koanf:"data_dir"`
	Recording recording.Options        `koanf:"recording"`
	Log       LogOptions               `koanf:"log"`
	Web       web.Options              `koanf:"web"`
	Clusters  []collector.Cluster      `koanf:"clusters"`
	Metrics   exporter.Options         `koanf:"metrics"`
	Receivers notify.Receivers         `koanf:"receivers"`
	SlackApp  notify.SlackApp          `koanf:"slack_app"`
	Heartbeat *notify.HeartbeatOptions `koanf:"heartbeat"`
	Alerting  route.Options            `koanf:"alerting"`
	Delays    []health.Delay           `koanf:"delays"`
	// Teams has the main file's teams. Loading adds one for each team file.
	Teams       route.Teams    `koanf:"teams"`
	TeamFiles   []setting.Path `koanf:"team_files"`
	TeamSecrets TeamSecrets    `koanf:"team_secrets"`

	// FileIsEmpty says that a file was given and has no setting.
	FileIsEmpty bool `koanf:"-"`
	// VanishedGrace is how long a team is kept after its folder is found with no team file. Only tests change it.
	VanishedGrace time.Duration `koanf:"-"`

	// These are what the main configuration reads. Indirect files are the main file, and those that flags and other files name.
	references    []reference
	indirectFiles []setting.Path

	access    teamAccess
	teamFiles []teamFile
	inUse     map[string]*teamFile // by path, the version of each team file that its team runs on
	// listedTeamFiles are the paths that team_files named when they were read. Vanished files are not among them.
	listedTeamFiles []string
}

// Default returns the documented defaults. It names no cluster.
func Default() Config {
	return Config{
		Collector: collector.DefaultOptions(),
		DataDir:   defaultDataDir(),
		Log:       defaultLogOptions(),
		Web:       web.DefaultOptions(),
		Alerting:  route.DefaultOptions(),

		TeamSecrets:   defaultTeamSecrets(),
		VanishedGrace: defaultVanishedGrace,
	}
}

// Owners returns who owns the groups and topics, and how long their data may wait.
func (c *Config) Owners() *health.Teams { return c.Teams.Owners().WithDelays(c.Delays) }

// defaultDataDir returns the user's state directory, or "" if there is none.
func defaultDataDir() setting.Path {
	base := os.Getenv("XDG_STATE_HOME")
	switch home, err := os.UserHomeDir(); {
	case filepath.IsAbs(base):
	case err != nil:
		return ""
	case runtime.GOOS == "windows":
		base = filepath.Join(home, "AppData", "Local")
	case runtime.GOOS == "darwin":
		base = filepath.Join(home, "Library", "Application Support")
	default:
		base = filepath.Join(home, ".local", "state")
	}
	return setting.Path(filepath.Join(base, "lagwatch"))
}

// ClusterNames lists the clusters in the order they were given.
func (c *Config) ClusterNames() []string {
	names := make([]string, len(c.Clusters))
	for i := range c.Clusters {
		names[i] = c.Clusters[i].Name
	}
	return names
}

// AllReceivers lists the top-level receivers, and then each team's.
func (c *Config) AllReceivers() notify.Receivers { return c.Teams.Receivers(c.Receivers) }

// withSlackApp returns a copy in which every receiver may post as slack_app.
func (c *Config) withSlackApp() *Config {
	shared := *c
	shared.Receivers, shared.Teams = c.Receivers.WithSlackApp(c.SlackApp), nil
	for _, team := range c.Teams {
		shared.Teams = append(shared.Teams, *c.teamWithSlackApp(team))
	}
	return &shared
}

// teamWithSlackApp is the same for one team. Its file never holds the token, and so cannot read it.
func (c *Config) teamWithSlackApp(team route.Team) *route.Team {
	team.Receivers = team.Receivers.WithSlackApp(c.SlackApp)
	return &team
}

// validate reports the first setting of the given parts that cannot work.
func (c *Config) validate(parts Parts, offline bool) error {
	if err := cmp.Or(c.Collector.Validate(), health.ValidateDelays(c.Delays)); err != nil {
		return err
	}
	if parts&Clusters != 0 {
		if err := c.validateClusters(offline); err != nil {
			return err
		}
	}
	if parts&Daemon != 0 {
		if err := c.validateConnect(); err != nil {
			return err
		}
	}
	if parts&Daemon != 0 && c.DataDir == "" && !offline {
		return errors.New("data_dir: missing, and there is no home folder to keep state in; name one, such as /var/lib/lagwatch")
	}
	if err := c.Recording.Validate(); err != nil {
		return fmt.Errorf("recording.%w", err)
	}
	if err := c.Web.Validate(); err != nil {
		return fmt.Errorf("web.%w", err)
	}
	if err := c.Metrics.Validate(); err != nil {
		return fmt.Errorf("metrics.%w", err)
	}
	if c.SlackApp.IsSet() {
		if err := c.SlackApp.Validate(); err != nil {
			return fmt.Errorf("slack_app.%w", err)
		}
	}
	if err := c.Receivers.Validate(); err != nil {
		return fmt.Errorf("receivers%w", err)
	}
	if err := c.Heartbeat.Validate(); err != nil {
		return fmt.Errorf("heartbeat.%w", err)
	}
	if err := c.Alerting.Validate(c.Receivers); err != nil {
		return fmt.Errorf("alerting.%w", err)
	}
	if err := c.TeamSecrets.validate(); err != nil {
		return fmt.Errorf("team_secrets.%w", err)
	}
	for i := range c.Teams {
		if err := c.Teams[i].Validate(c.Receivers); err != nil {
			return fmt.Errorf("teams[%d].%w", i, err)
		}
	}
	return nil
}

// validateConnect is left to the daemon and check. Another command does without a Connect whose secrets it cannot read.
func (c *Config) validateConnect() error {
	for i := range c.Clusters {
		for j, options := range c.Clusters[i].Connect {
			if err := options.Validate(); err != nil {
				return fmt.Errorf("clusters[%d].connect[%d].%w", i, j, err)
			}
		}
	}
	return nil
}

func (c *Config) validateClusters(offline bool) error {
	if len(c.Clusters) == 0 && !offline {
		return errors.New("no cluster to watch; pass --bootstrap-server HOST:PORT, or --config with a file that lists clusters")
	}
	seen := map[string]bool{}
	for i := range c.Clusters {
		cluster := &c.Clusters[i]
		switch {
		case strings.TrimSpace(cluster.Name) == "":
			return fmt.Errorf("clusters[%d].name: missing; each of several clusters needs one, such as prod", i)
		case !utf8.ValidString(cluster.Name):
			return fmt.Errorf("clusters[%d].name: %q is not UTF-8, which a label must be", i, cluster.Name)
		case seen[cluster.Name]:
			return fmt.Errorf("clusters[%d].name: %q is used twice; give each cluster its own", i, cluster.Name)
		}
		seen[cluster.Name] = true
		if offline {
			continue
		}
		if _, err := cluster.Load(); err != nil {
			return fmt.Errorf("clusters[%d].%w", i, err)
		}
	}
	return nil
}
