package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"lagwatch/internal/setting"
	"lagwatch/internal/store"
)

// ownVariables can hold credentials that lagwatch uses although no file names them.
var ownVariables = []string{"LAGWATCH_SLACK_URL", "LAGWATCH_WEBHOOK_URL", "LAGWATCH_URL", "AWS_*", "KAFKA_OPTS", "*_PROXY", "*_proxy"}

// teamAccess decides what team files may read.
type teamAccess struct {
	allowed  TeamSecrets
	reserved map[input]bool // what the main configuration is or reads, and the team files themselves
}

func (c *Config) newTeamAccess(teamFiles []string) teamAccess {
	a := teamAccess{c.TeamSecrets, map[input]bool{}}
	files := append(slices.Clone(c.indirectFiles), setting.Path(filepath.Join(string(c.DataDir), store.FileName)))
	for _, path := range teamFiles {
		files = append(files, setting.Path(path))
	}
	for _, r := range c.references {
		if r.variable != "" {
			a.reserved[r.input] = true
		} else {
			files = append(files, r.written)
		}
	}
	// Links are followed afresh, since they may have moved since the main file was read.
	for _, file := range files {
		a.reserved[input{file: file.Real()}] = true
	}
	return a
}

func (a teamAccess) isReserved(r reference) bool {
	isOwn := slices.ContainsFunc(ownVariables, func(glob string) bool {
		matches, _ := filepath.Match(glob, r.variable) // the globs are valid
		return matches
	})
	return isOwn || a.reserved[r.input] && !r.isPublic()
}

// check reports the first of a team file's references that it may not follow.
func (a teamAccess) check(f *teamFile) error {
	for _, r := range f.references {
		if a.isReserved(r) {
			return fmt.Errorf("%s: %s belongs to the main configuration or is a team file, so no team file may read it; give the team a secret of its own", r.key, r.describe())
		}
		if a.allowed.allows(decoder{file: f.path}, f.name, r.input) {
			continue
		}
		fix := "lagwatch check --offline prints the line to add to the main file"
		if !r.isSafeToShow() {
			fix = "add it there, in the main file"
		}
		return fmt.Errorf("%s: team_secrets does not allow %s; %s", r.key, r.describe(), fix)
	}
	return nil
}

// describe leaves out a file's name, which may be the secret under the wrong key.
func (r reference) describe() string {
	if r.variable != "" {
		return "the variable " + r.variable
	}
	return "this file"
}

// isSafeToShow is false for a file's name that holds a variable's value, or is a URL under the wrong key.
func (r reference) isSafeToShow() bool {
	return !r.expanded && !strings.Contains(string(r.written), ":/")
}

// NeededTeamSecrets returns team_secrets with what the team files ask for in vain, and whether that is anything.
func (c *Config) NeededTeamSecrets() (needed TeamSecrets, lacking bool) {
	needed = c.TeamSecrets
	for _, f := range c.teamFiles {
		d := decoder{file: f.path}
		for _, r := range f.references {
			if !c.access.isReserved(r) && r.isSafeToShow() && !c.TeamSecrets.allows(d, f.name, r.input) {
				needed.add(d, r)
				lacking = true
			}
		}
	}
	return needed, lacking
}

// privateInputs lists the secrets that a team file names and that team_secrets allows it.
func (a teamAccess) privateInputs(f *teamFile) []reference {
	return slices.DeleteFunc(slices.Clone(f.references), func(r reference) bool {
		return r.isPublic() || !a.allowed.allows(decoder{file: f.path}, f.name, r.input)
	})
}

// refuseSharedSecrets returns a copy of files, with an error for each that names another's secret. The
// file that is running with a secret keeps it. At start-up nothing says whose it is, so nobody gets it.
func (a teamAccess) refuseSharedSecrets(files []teamFile, inUse map[string]*teamFile) []teamFile {
	files = slices.Clone(files)
	readers := map[input][]string{} // the paths of team files
	holders := map[input]string{}
	for i := range files {
		f := &files[i]
		for _, r := range a.privateInputs(f) {
			readers[r.input] = appendNew(readers[r.input], f.path)
		}
		if running := inUse[f.path]; running != nil {
			for _, r := range a.privateInputs(running) {
				holders[r.input] = f.path
				if f.err != nil { // its last good version goes on reading it
					readers[r.input] = appendNew(readers[r.input], f.path)
				}
			}
		}
	}
	for i := range files {
		f := &files[i]
		for _, r := range a.privateInputs(f) {
			other := slices.IndexFunc(readers[r.input], func(path string) bool { return path != f.path })
			if other >= 0 && holders[r.input] != f.path {
				f.refuse(fmt.Errorf("%s: %s reads %s too; give each team a secret of its own", r.key, readers[r.input][other], r.describe()))
				break
			}
		}
	}
	return files
}
