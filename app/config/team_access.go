package config

import (
	"fmt"
	"os"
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
	files := slices.Clone(c.indirectFiles)
	for _, path := range store.Files(string(c.DataDir)) {
		files = append(files, setting.Path(path))
	}
	for _, path := range teamFiles {
		// Anyone can add a link to another team's secret, which must not make that secret a team file.
		if target := setting.Path(path).Real(); filepath.Ext(string(target)) == filepath.Ext(path) {
			files = append(files, target)
		}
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

func (a teamAccess) allows(f *teamFile, r reference) bool {
	return a.allowed.allows(decoder{file: f.path}, f.name, r.input)
}

// check reports the first of a team file's references that it may not follow.
func (a teamAccess) check(f *teamFile) error {
	for _, r := range f.references {
		if a.isReserved(r) {
			return fmt.Errorf("%s: %s belongs to the main configuration or is a team file, so no team file may read it; give the team a secret of its own", r.key, r.describe())
		}
		if a.allows(f, r) {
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

// NeededTeamSecrets returns team_secrets with what the team files ask for in vain, and whether that is
// anything. It leaves out what no setting could allow.
func (c *Config) NeededTeamSecrets() (needed TeamSecrets, lacking bool) {
	needed = c.TeamSecrets
	claims := c.access.claimsOf(c.teamFiles, nil)
	for i := range c.teamFiles {
		f := &c.teamFiles[i]
		for _, r := range f.references {
			isPossible := !c.access.isReserved(r) && claims.rival(f, r) == ""
			if isPossible && r.isSafeToShow() && !c.access.allows(f, r) {
				needed.add(decoder{file: f.path}, r)
				lacking = true
			}
		}
	}
	return needed, lacking
}

// UncheckedTeamPaths names the keys of team files whose paths need a variable that is not set here.
func (c *Config) UncheckedTeamPaths() (places []string) {
	for _, f := range c.teamFiles {
		for _, r := range f.references {
			if _, isSet := os.LookupEnv(r.variable); r.variable != "" && !isSet && strings.HasPrefix(r.key, "receivers") && namesFile(r.key) {
				places = appendNew(places, f.path+": "+r.key)
			}
		}
	}
	return places
}
