package config

import (
	"fmt"
	"os"
	"slices"
	"time"
)

// TeamFileStamps has a text for each team file, by path. It changes when the file is added, removed or
// written, when a file that it names comes to lead elsewhere, and when one that a broken team file names changes.
// It follows links, as in a mounted ConfigMap.
type TeamFileStamps map[string]string

// TeamFileStamps looks at the files that team_files names now, and at those that are loaded.
func (c *Config) TeamFileStamps() TeamFileStamps {
	stamps := TeamFileStamps{}
	paths, _ := c.listTeamFiles() // Loading refuses a malformed pattern.
	for _, path := range paths {
		stamps[path] = stampOf(path)
	}
	for _, f := range c.teamFiles {
		if _, isListed := stamps[f.path]; !isListed {
			stamps[f.path] = absentStamp(c.folderFault(f.path))
			continue
		}
		for _, r := range f.references {
			if r.hasMoved() {
				stamps[f.path] += fmt.Sprintln(r.written, r.written.Real())
			}
			// A team file may arrive before its secret. A working team needs no reading again, since each request reads its secrets.
			if f.err != nil && r.hasChanged() {
				stamps[f.path] += fmt.Sprintln(r.written, "has changed") // Its own stamp might never settle.
			}
		}
	}
	return stamps
}

func stampOf(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return "not found"
	}
	return fmt.Sprintln(info.Size(), info.Mode(), info.ModTime().UnixNano())
}

// hasSettled reports whether a file is as it was at an earlier check, and so is not half written.
func (s TeamFileStamps) hasSettled(path string, earlier TeamFileStamps) bool {
	stamp, found := s[path]
	return found && stamp == earlier[path]
}

// TeamFilesAreDue reports whether a file that has settled between two checks needs RereadTeamFiles.
func (c *Config) TeamFilesAreDue(earlier, latest TeamFileStamps, now time.Time) bool {
	loaded := map[string]*teamFile{}
	for i, f := range c.teamFiles {
		loaded[f.path] = &c.teamFiles[i]
	}
	for path, stamp := range latest {
		f := loaded[path]
		isOutOfDate := f == nil || f.stamp != stamp || f.isGivenUp(now)
		if isOutOfDate && latest.hasSettled(path, earlier) {
			return true
		}
	}
	return false
}

// RereadTeamFiles returns a copy with the team files as they are now. One that has changed since the
// earlier stamps stays as it was loaded, so that each file settles on its own. The main file is
// not read, since an edit there may be unfinished. KeepVanishedFiles and KeepTeams must follow.
func (c *Config) RereadTeamFiles(earlier TeamFileStamps) (*Config, error) {
	next := *c
	if err := next.readTeamFiles(All, false); err != nil {
		return nil, err
	}
	latest := c.TeamFileStamps() // They are taken last, to catch a write during the reading.
	// A file that was renamed stays under its old path until it has settled under the new one.
	arriving := map[string]bool{}
	for _, f := range next.teamFiles {
		if f.name != "" && !latest.hasSettled(f.path, earlier) && !c.hasTeamFile(f.path) {
			arriving[f.name] = true
		}
	}
	next.teamFiles = slices.DeleteFunc(next.teamFiles, func(f teamFile) bool { return !latest.hasSettled(f.path, earlier) })
	for _, f := range c.teamFiles {
		isBeingRenamed := arriving[f.name] && !next.hasTeamFile(f.path)
		if isBeingRenamed || !latest.hasSettled(f.path, earlier) {
			next.insertTeamFile(next.decodeAgain(f))
		}
	}
	return &next, nil
}

// decodeAgain checks what a file said when it was read against what team files may read now.
func (c *Config) decodeAgain(f teamFile) teamFile {
	if f.tree == nil {
		return f
	}
	again := c.decodeTeamFile(f.path, f.tree, All, false)
	again.stamp = f.stamp
	return again
}
