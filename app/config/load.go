package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/knadh/koanf/providers/confmap"
	"github.com/knadh/koanf/v2"

	"lagwatch/internal/setting"
)

// Error is a mistake in the configuration: one line with the key's path and the fix.
type Error struct{ message string }

func (e *Error) Error() string { return e.message }

// Value is a setting as it was written, before its type is known.
type Value struct {
	Text string
	// Origin is the flag or environment variable that gave it, and empty for the file.
	Origin string
	// Ambiguity says why YAML may not have read the text as its writer meant. That
	// is refused in a secret or a path, where nobody would notice.
	Ambiguity string
}

// Sources say where a configuration comes from. All but File override the file.
type Sources struct {
	File string // may be empty

	Keys map[string]Value // by path, such as web.listen_address

	// Cluster keeps only the cluster of that name, or names the one that flags give.
	Cluster string
	// Brokers and PropertiesFile apply to the only cluster, and make one if there is none.
	Brokers, PropertiesFile Value

	// SlackURL and WebhookURL make or replace the receivers named slack and webhook.
	SlackURL, WebhookURL Value

	// Offline reads no secret, and no file but this one and the team files. The result is only good for checking.
	Offline bool
}

// Parts selects sections. A command loads only those it uses, so that it needs
// no access to the secrets and files of the others, which keep their defaults.
type Parts uint8

// The parts.
const (
	Clusters Parts = 1 << iota
	Web
	Alerting // with the receivers
	Daemon   // shard, data_dir, recording, metrics and heartbeat

	All = Clusters | Web | Alerting | Daemon
)

// Load lays the sources over the defaults and validates the result. Its error is an *Error.
func Load(defaults Config, sources Sources, parts Parts) (*Config, error) {
	written, err := sources.read()
	if err != nil {
		return nil, &Error{err.Error()}
	}
	defaults.FileIsEmpty = sources.File != "" && len(written) == 0
	tree, err := sources.merge(written)
	if err != nil {
		return nil, &Error{err.Error()}
	}
	d := decoder{file: sources.File, origins: map[string]string{}, offline: sources.Offline, patterns: &patternBudget{limits: mainLimits}}
	// The parts and clusters that this command leaves out have secrets too.
	defaults.references = append(variablesIn(tree), d.filesIn("", tree)...)
	defaults.indirectFiles = []setting.Path{setting.Path(sources.File), setting.Path(sources.PropertiesFile.Text)}
	if err := sources.narrow(tree, parts); err != nil {
		return nil, &Error{err.Error()}
	}
	if err := d.load(&defaults, tree, parts); err != nil {
		return nil, &Error{sources.attribute(err.Error(), d.origins)}
	}
	return &defaults, nil
}

func (d decoder) load(config *Config, tree map[string]any, parts Parts) error {
	validate := func() error { return config.withSlackApp().validate(parts, d.offline) }
	if err := d.decodeFile(tree, config, validate); err != nil {
		return err
	}
	if err := validate(); err != nil {
		return err
	}
	*config = *config.withSlackApp()
	if len(config.TeamFiles) > 0 && !d.offline {
		config.indirectFiles = append(config.indirectFiles, config.credentialFiles()...)
	}
	if err := config.readTeamFiles(parts, d.offline); err != nil {
		return err
	}
	return config.KeepTeams(&Config{})
}

// credentialFiles lists the files that a valid configuration reads through its properties files and its web configuration.
func (c *Config) credentialFiles() (files []setting.Path) {
	for _, cluster := range c.Clusters {
		if connection, err := cluster.Load(); err == nil {
			files = append(files, connection.Files()...)
		}
	}
	web := decoder{file: string(c.Web.ConfigFile)}
	tree, _ := readTree(web.file, mainLimits) // there may be none
	for _, r := range web.filesIn("", tree) {
		files = append(files, r.written)
	}
	return files
}

// attribute starts a message with the flag or variable that gave its key, if one did.
func (s Sources) attribute(message string, origins map[string]string) string {
	path, problem, _ := strings.Cut(message, ": ")
	if origin := origins[path]; origin != "" {
		return origin + ": " + problem
	}
	if rest, ok := strings.CutPrefix(message, "clusters[0]"); ok && s.Cluster != "" {
		return "clusters[" + s.Cluster + "]" + rest // it need not be the file's first
	}
	return message
}

// read returns the file's tree, which is empty if there is no file.
func (s Sources) read() (map[string]any, error) {
	if s.File == "" {
		return nil, nil
	}
	return readTree(s.File, mainLimits)
}

// merge lays the flags over the file's tree, and returns one tree of maps, lists, Values and nils.
func (s Sources) merge(written map[string]any) (map[string]any, error) {
	layers := koanf.New(".")
	if err := layers.Load(confmap.Provider(written, ""), nil); err != nil {
		return nil, err
	}
	overrides := map[string]any{}
	for key, value := range s.Keys {
		overrides[key] = value
	}
	if err := layers.Load(confmap.Provider(overrides, "."), nil); err != nil {
		return nil, err
	}
	tree := layers.Raw()
	s.overrideReceiver(tree, "slack", s.SlackURL)
	s.overrideReceiver(tree, "webhook", s.WebhookURL)
	return tree, nil
}

// narrow takes out of the tree the parts and the clusters that are not asked for.
func (s Sources) narrow(tree map[string]any, parts Parts) error {
	for key, part := range map[string]Parts{
		"clusters": Clusters, "web": Web, "receivers": Alerting, "slack_app": Alerting, "alerting": Alerting,
		"metrics": Daemon, "shard": Daemon, "data_dir": Daemon, "recording": Daemon, "heartbeat": Daemon, "teams": Clusters | Alerting, "team_files": Clusters | Alerting,
	} {
		if parts&part == 0 {
			delete(tree, key)
		}
	}
	if parts&Alerting == 0 {
		for _, team := range asList(tree["teams"]) {
			keepOwnership(team)
		}
	}
	if parts&Clusters == 0 {
		return nil
	}
	return s.overrideCluster(tree)
}

// DefaultCluster is the name of the only cluster, unless it is given one.
const DefaultCluster = "default"

func (s Sources) overrideCluster(tree map[string]any) error {
	clusters := asList(tree["clusters"])
	connects := s.Brokers.Text != "" || s.PropertiesFile.Text != ""
	if len(clusters) == 0 && connects {
		clusters = []any{map[string]any{"name": Value{Text: cmp.Or(s.Cluster, DefaultCluster), Origin: "--cluster"}}}
	} else if len(clusters) == 1 {
		if only, isBlock := clusters[0].(map[string]any); isBlock && only["name"] == nil {
			only["name"] = Value{Text: DefaultCluster}
		}
	}
	switch chosen := slices.IndexFunc(clusters, named(s.Cluster)); {
	case len(clusters) == 0:
		return nil
	case s.Cluster != "" && chosen >= 0:
		clusters = clusters[chosen : chosen+1]
	case s.Cluster != "":
		return fmt.Errorf("--cluster: %s has no cluster %q; it has %s", s.File, s.Cluster, names(clusters))
	case len(clusters) > 1 && connects:
		return fmt.Errorf("%s has several clusters; say with --cluster which of %s the connection flags are for", s.File, names(clusters))
	}
	tree["clusters"] = clusters
	cluster, isBlock := clusters[0].(map[string]any)
	if isBlock && s.Brokers.Text != "" {
		cluster["brokers"] = s.Brokers
	}
	if isBlock && s.PropertiesFile.Text != "" {
		cluster["properties_file"] = s.PropertiesFile
		delete(cluster, "tls")
		delete(cluster, "sasl")
	}
	return nil
}

// overrideReceiver sets the URL of the receiver that is named after its kind.
func (s Sources) overrideReceiver(tree map[string]any, kind string, url Value) {
	if url.Text == "" {
		return
	}
	receivers := asList(tree["receivers"])
	i := slices.IndexFunc(receivers, named(kind))
	if i < 0 {
		i, receivers = len(receivers), append(receivers, map[string]any{"name": Value{Text: kind}})
	}
	receiver, _ := receivers[i].(map[string]any)
	block, ok := receiver[kind].(map[string]any)
	if !ok {
		block = map[string]any{}
	}
	delete(block, "url_file")
	block["url"], receiver[kind], tree["receivers"] = url, block, receivers
}

func nameOf(item any) string {
	block, _ := item.(map[string]any)
	name, _ := block["name"].(Value)
	text, _ := name.expand() // decoding reports the error
	return text
}

func named(name string) func(any) bool {
	return func(item any) bool { return nameOf(item) == name }
}

func names(items []any) string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = nameOf(item)
	}
	return strings.Join(all, ", ")
}
