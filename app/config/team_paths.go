package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"lagwatch/internal/setting"
)

// listTeamFiles returns the paths that team_files names, in the order in which their teams claim groups.
func (c *Config) listTeamFiles() (paths []string, err error) {
	for i, pattern := range c.TeamFiles {
		matches, err := TeamFilesOf(pattern)
		if err != nil {
			return nil, fmt.Errorf("team_files[%d]: %w; write one such as teams/*.yaml", i, err)
		}
		for _, path := range matches {
			paths = appendNew(paths, path)
		}
	}
	return paths, nil
}

// TeamFilesOf lists the files that one entry of team_files names. As in a shell, a wildcard skips hidden files.
func TeamFilesOf(pattern setting.Path) ([]string, error) {
	if !wildcard.MatchString(string(pattern)) {
		return []string{string(pattern)}, nil
	}
	paths, err := filepath.Glob(string(pattern))
	isHidden := func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }
	if !isHidden(string(pattern)) {
		paths = slices.DeleteFunc(paths, isHidden)
	}
	return paths, err
}

// entryOf returns the index of the first entry of team_files that would name a path, or -1.
func (c *Config) entryOf(path string) int {
	return slices.IndexFunc(c.TeamFiles, func(pattern setting.Path) bool {
		matches, _ := filepath.Match(filepath.Clean(string(pattern)), filepath.Clean(path)) // Loading refuses a malformed pattern.
		return matches
	})
}

// insertTeamFile puts a file where listTeamFiles would have it, so that its team keeps its groups.
func (c *Config) insertTeamFile(f teamFile) {
	names := func(path string) []string { return strings.Split(path, string(filepath.Separator)) }
	position, _ := slices.BinarySearchFunc(c.teamFiles, f.path, func(other teamFile, path string) int {
		return cmp.Or(cmp.Compare(c.entryOf(other.path), c.entryOf(path)), slices.Compare(names(other.path), names(path)))
	})
	c.teamFiles = slices.Insert(c.teamFiles, position, f)
}
