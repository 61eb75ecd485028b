package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"lagwatch/alert/route"
	"lagwatch/internal/text"
)

// A team file has vanished if it went together with every other team file of its folder. That is what a
// volume looks like while it is mounted again, so the file counts as broken, and its team loses nothing.

// defaultVanishedGrace is far longer than a remount takes, and soon enough for one who deleted a folder's last file.
const defaultVanishedGrace = 5 * time.Minute

// KeepVanishedFiles adds, as broken, the running team files that have vanished. KeepTeams must follow.
func (c *Config) KeepVanishedFiles(running *Config, now time.Time) {
	present := map[string]bool{}
	for _, f := range c.teamFiles {
		present[f.path] = true
	}
	for _, last := range running.teamFiles {
		if present[last.path] || c.hasTakenOver(last.owned.Name, running) {
			continue
		}
		if f, isKept := c.asVanished(last, now); isKept {
			c.insertTeamFile(f)
		}
	}
}

// hasTakenOver reports whether a team is now in the main file or in a file that is new, which means that it was moved.
func (c *Config) hasTakenOver(team string, running *Config) bool {
	isInMainFile := slices.ContainsFunc(c.Teams, func(t route.Team) bool { return t.File == "" && t.Name == team })
	return isInMainFile || slices.ContainsFunc(c.teamFiles, func(f teamFile) bool {
		return team != "" && f.name == team && !running.hasTeamFile(f.path)
	})
}

func (c *Config) hasTeamFile(path string) bool {
	return slices.ContainsFunc(c.teamFiles, func(f teamFile) bool { return f.path == path })
}

// asVanished returns what stands in for a file that is no longer listed, or false if its team is removed.
func (c *Config) asVanished(last teamFile, now time.Time) (teamFile, bool) {
	leftConfiguration := c.entryOf(last.path) < 0
	// Files may come back one by one, so the first to return says nothing of the others.
	wentAlone := !last.hasVanished && c.listsFileIn(filepath.Dir(last.path))
	if leftConfiguration || wentAlone {
		return teamFile{}, false
	}

	fault := c.folderFault(last.path)
	f := teamFile{path: last.path, stamp: absentStamp(fault), ownership: last.ownership, owned: last.owned, hasVanished: true}
	if fault != nil {
		f.err = fmt.Errorf("its folder cannot be read (%w); restore it, or if the team is to go, leave an empty folder", fault)
		return f, true
	}
	f.err = fmt.Errorf("it went with every other team file of its folder; its team is removed unless it is back within %s", text.Span(c.VanishedGrace))
	f.keptUntil = last.keptUntil
	if f.keptUntil.IsZero() {
		f.keptUntil = now.Add(c.VanishedGrace)
	}
	return f, !f.isGivenUp(now)
}

func (c *Config) listsFileIn(folder string) bool {
	return slices.ContainsFunc(c.listedTeamFiles, func(path string) bool { return filepath.Dir(path) == folder })
}

// isGivenUp reports whether a vanished file has stayed away from a readable folder for so long that it was deleted.
func (f *teamFile) isGivenUp(now time.Time) bool {
	return !f.keptUntil.IsZero() && now.After(f.keptUntil)
}

// folderFault says why we cannot tell whether a path of team_files exists, or is nil.
func (c *Config) folderFault(path string) error {
	_, err := os.ReadDir(filepath.Dir(path))
	if entry := c.entryOf(path); entry >= 0 && errors.Is(err, fs.ErrNotExist) {
		// Under teams/*/team.yaml, a team is removed with its folder. Only teams itself must be there.
		_, err = os.ReadDir(folderBeforeWildcards(string(c.TeamFiles[entry])))
	}
	return err
}

func folderBeforeWildcards(pattern string) string {
	folder := filepath.Dir(pattern)
	for wildcard.MatchString(folder) {
		folder = filepath.Dir(folder)
	}
	return folder
}

// absentStamp is the stamp of a file that is not listed. It changes when the folder comes back, which starts the grace.
func absentStamp(folderFault error) string {
	if folderFault != nil {
		return "out of reach"
	}
	return "gone"
}
