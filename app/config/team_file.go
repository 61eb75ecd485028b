package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/collector/health"
	"lagwatch/internal/setting"
)

// teamFile is a team file as it was read.
type teamFile struct {
	path  string
	team  route.Team
	err   error       // why team is not whole
	owned health.Team // as far as it could be read
}

// readTeamFiles fails only on a malformed pattern. A fault in a file stays with that file.
func (d decoder) readTeamFiles(c *Config, parts Parts) (files []teamFile, err error) {
	seen := map[string]bool{}
	for i, pattern := range c.TeamFiles {
		paths, err := TeamFilesOf(pattern)
		if err != nil {
			return nil, fmt.Errorf("team_files[%d]: %w; write one such as teams/*.yaml", i, err)
		}
		for _, path := range paths {
			if !seen[path] {
				d.file, seen[path] = path, true
				files = append(files, d.readTeamFile(c.Receivers, parts))
			}
		}
	}
	return files, nil
}

// TeamFilesOf lists the files that one entry of team_files names. As in a shell, a wildcard skips hidden files.
func TeamFilesOf(pattern setting.Path) ([]string, error) {
	if !strings.ContainsAny(string(pattern), "*?[") {
		return []string{string(pattern)}, nil
	}
	paths, err := filepath.Glob(string(pattern))
	isHidden := func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }
	if !isHidden(string(pattern)) {
		paths = slices.DeleteFunc(paths, isHidden)
	}
	return paths, err
}

func (d decoder) readTeamFile(topLevel notify.Receivers, parts Parts) teamFile {
	f := teamFile{path: d.file}
	if info, err := os.Stat(d.file); err == nil && !info.Mode().IsRegular() { // a pipe could hold up every team
		f.err = errors.New("it is not a regular file; name files, as in teams/*.yaml")
		return f
	}
	tree, err := file(d.file).Read()
	switch {
	case err != nil:
		f.err = err
	case len(tree) == 0:
		f.err = errors.New("it is empty; write at least the team's name and groups")
	default:
		if parts&Alerting == 0 {
			keepOwnership(tree)
		}
		f.err = d.decodeFile(tree, &f.team, func() error { return f.team.Validate(topLevel) })
	}
	if f.owned = f.team.Team.Team; f.err != nil {
		f.owned = d.readOwnership(tree)
	}
	return f
}

// readOwnership reads what a broken file still says of ownership, so that its groups' alerts go to no other team.
func (d decoder) readOwnership(tree map[string]any) (owned health.Team) {
	for key, field := range fieldsOf(reflect.ValueOf(&owned).Elem()) {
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
