package config

import (
	"errors"
	"maps"
	"os"
	"reflect"
	"time"

	"lagwatch/alert/route"
	"lagwatch/collector/health"
	"lagwatch/internal/setting"
)

// teamFile is a team file as it was read.
type teamFile struct {
	path       string
	tree       map[string]any // nil if it could not be read
	name       string         // of its team, as written
	ownership  map[string]any // for its TeamFileRecord
	references []reference    // all that it names, allowed or not

	team  route.Team
	err   error       // why team is not whole
	owned health.Team // as far as it could be read

	stamp       string // from just before it was read
	hasVanished bool
	keptUntil   time.Time // This is when a vanished file counts as deleted. It is zero while its folder cannot be read.
}

// refuse forgets all that may have come from a secret, including an earlier error that could quote one.
func (f *teamFile) refuse(err error) {
	asWritten := decoder{file: f.path, origins: map[string]string{}, noVariables: true}
	f.team, f.owned, f.err = route.Team{}, asWritten.readOwnership(f.tree), err
}

// readTeamFiles fails only on a malformed pattern. A fault in a file stays with that file.
func (c *Config) readTeamFiles(parts Parts, offline bool) error {
	paths, err := c.listTeamFiles()
	if err != nil {
		return err
	}
	c.listedTeamFiles, c.access, c.teamFiles = paths, c.newTeamAccess(paths), nil
	for _, path := range paths {
		stamp := stampOf(path) // It is taken first, so that a write during the reading shows as a change.
		tree, err := readTeamTree(path)
		f := teamFile{path: path, err: err}
		if err == nil {
			f = c.decodeTeamFile(path, tree, parts, offline)
		}
		f.stamp = stamp
		c.teamFiles = append(c.teamFiles, f)
	}
	return nil
}

// decodeTeamFile decodes the team only if the file may read all that it names.
func (c *Config) decodeTeamFile(path string, tree map[string]any, parts Parts, offline bool) teamFile {
	d := decoder{file: path, origins: map[string]string{}, offline: offline, patterns: &patternBudget{limits: teamLimits}}
	name, _ := tree["name"].(Value)
	f := teamFile{path: path, tree: tree, name: name.Text, ownership: ownershipOf(tree), references: variablesIn(tree)}
	if parts&Alerting == 0 {
		keepOwnership(tree)
	}
	// Only receivers read files. Elsewhere a key that ends in _file is a label or an annotation.
	f.references = append(f.references, d.filesIn("receivers", tree["receivers"])...)

	if err := c.access.check(&f); err != nil {
		f.refuse(err)
		return f
	}

	d.pinned = map[setting.Path]setting.Path{}
	for _, r := range f.references {
		if !r.isPublic() {
			d.pinned[r.written] = r.file
		}
	}
	f.team.File = f.path
	f.err = d.decodeFile(tree, &f.team, func() error { return c.teamWithSlackApp(f.team).Validate(c.Receivers) })
	f.team = *c.teamWithSlackApp(f.team)
	if f.owned = f.team.Team.Team; f.err != nil {
		f.owned = d.readOwnership(tree)
	}
	return f
}

func readTeamTree(path string) (map[string]any, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // a pipe could hold up every team
		return nil, errors.New("it is not a regular file; name files, as in teams/*.yaml")
	}
	tree, err := readTree(path, teamLimits)
	if err == nil && len(tree) == 0 {
		return nil, errors.New("it is empty; write at least the team's name and groups")
	}
	return tree, err
}

// readOwnership reads what a broken file still says of ownership, so that its groups' alerts go to no other team.
func (d decoder) readOwnership(tree map[string]any) (owned health.Team) {
	for key, field := range fieldsOf(reflect.ValueOf(&owned).Elem()) {
		d.patterns = &patternBudget{limits: teamLimits}
		if err := d.decode(key, tree[key], field); err != nil && key == "clusters" {
			return health.Team{} // it would claim groups on every cluster
		}
	}
	return owned
}

// keepOwnership removes a team's keys that only alerting uses, since they may need secrets.
func keepOwnership(team any) {
	block, _ := team.(map[string]any)
	kept := fieldsOf(reflect.ValueOf(new(health.Team)).Elem())
	maps.DeleteFunc(block, func(key string, _ any) bool { return !kept[key].IsValid() })
}
