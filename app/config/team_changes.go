package config

import (
	"fmt"
	"hash/fnv"
	"os"
)

// TeamFilesStamp changes when a team file is added, removed or written, or a file that it
// names comes to lead elsewhere. It follows links, as in a mounted ConfigMap.
func (c *Config) TeamFilesStamp() uint64 {
	stamp := fnv.New64a()
	for _, pattern := range c.TeamFiles {
		paths, _ := TeamFilesOf(pattern) // loading refuses a malformed one
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				fmt.Fprintln(stamp, path, info.Size(), info.Mode(), info.ModTime().UnixNano())
			}
		}
	}
	for _, f := range c.teamFiles {
		for _, r := range f.references {
			if r.hasMoved() {
				fmt.Fprintln(stamp, r.written, r.written.Real())
			}
		}
	}
	return stamp.Sum64()
}

// LoadedStamp is the TeamFilesStamp from just before the team files were read.
func (c *Config) LoadedStamp() uint64 { return c.loadedStamp }

// RereadTeamFiles returns a copy with the team files as they are now. The main
// file is not read, since an edit there may be unfinished. KeepTeams must follow.
func (c *Config) RereadTeamFiles() (*Config, error) {
	next := *c
	return &next, next.readTeamFiles(All, false)
}
