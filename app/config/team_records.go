package config

import (
	"maps"
	"time"
)

// TeamFileRecord is what a start needs to know of a team file that has vanished. Its JSON is part of the state file's format.
type TeamFileRecord struct {
	Path string `json:"path"`
	// Ownership has the keys that say what the team owns. They are as written, so they hold no secret.
	Ownership map[string]any `json:"ownership,omitempty"`
}

// TeamFileRecords returns a record for each file that has a team, broken ones included.
func (c *Config) TeamFileRecords() (records []TeamFileRecord) {
	for _, f := range c.teamFiles {
		if running := c.inUse[f.path]; running != nil {
			f = *running
		}
		records = append(records, TeamFileRecord{f.path, f.ownership})
	}
	return records
}

// RecallTeamFiles takes the records of the last run. Each file that has vanished gets a broken team that
// keeps its groups, since their incidents would otherwise end.
func (c *Config) RecallTeamFiles(records []TeamFileRecord, now time.Time) error {
	lastRun := &Config{}
	for _, r := range records {
		asWritten := decoder{file: r.Path, origins: map[string]string{}, noVariables: true}
		tree := convertLeaves(r.Ownership, func(text string) any { return Value{Text: text} }).(map[string]any)
		lastRun.teamFiles = append(lastRun.teamFiles, teamFile{path: r.Path, ownership: r.Ownership, owned: asWritten.readOwnership(tree)})
	}
	c.KeepVanishedFiles(lastRun, now)
	return c.KeepTeams(lastRun)
}

// ownershipOf returns the keys of a team file that say what it owns, with a string for each Value.
func ownershipOf(tree map[string]any) map[string]any {
	kept := maps.Clone(tree)
	keepOwnership(kept)
	return convertLeaves(kept, func(value Value) any { return value.Text }).(map[string]any)
}

// convertLeaves returns a copy of a tree of maps and lists, in which each Leaf is converted.
func convertLeaves[Leaf any](node any, convert func(Leaf) any) any {
	switch node := node.(type) {
	case []any:
		items := make([]any, len(node))
		for i, item := range node {
			items[i] = convertLeaves(item, convert)
		}
		return items
	case map[string]any:
		block := make(map[string]any, len(node))
		for key, value := range node {
			block[key] = convertLeaves(value, convert)
		}
		return block
	case Leaf:
		return convert(node)
	}
	return node
}
