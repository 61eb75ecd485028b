package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"lagwatch/alert"
	"lagwatch/alert/route"
)

// teamSet takes teams one by one, and keeps their names apart.
type teamSet struct {
	config    *Config
	teams     map[string]string // by name, who has it
	receivers map[string]string // likewise
	inUse     map[string]*teamFile
}

func (c *Config) newTeamSet() *teamSet {
	s := &teamSet{config: c, teams: map[string]string{}, receivers: map[string]string{}, inUse: map[string]*teamFile{}}
	for _, to := range c.Receivers {
		s.receivers[to.Name] = "a top-level receiver"
	}
	return s
}

// check reports a fault in a team, or a name of its that is taken.
func (s *teamSet) check(t *route.Team) error {
	if err := t.Validate(s.config.Receivers); err != nil {
		return err
	}
	if holder, taken := s.teams[t.Name]; taken {
		return fmt.Errorf("name: %q is taken by %s; give each team its own", t.Name, holder)
	}
	for i, to := range t.Receivers {
		if holder, taken := s.receivers[to.Name]; taken {
			return fmt.Errorf("receivers[%d].name: %q is taken by %s; start it with the team's name", i, to.Name, holder)
		}
	}
	return nil
}

// add takes a team's names, unless it has a fault.
func (s *teamSet) add(t *route.Team) error {
	if err := s.check(t); err != nil {
		return err
	}
	s.teams[t.Name] = cmp.Or(t.File, "a team of the main file")
	for _, to := range t.Receivers {
		s.receivers[to.Name] = "the team " + t.Name
	}
	return nil
}

// KeepTeams sets Teams: those of the main file, which must be valid, and then one for
// each team file. A team whose file has broken gets the version that is running.
func (c *Config) KeepTeams(running *Config) error {
	s := c.newTeamSet()
	teams := slices.DeleteFunc(slices.Clone(c.Teams), func(t route.Team) bool { return t.File != "" })
	for i := range teams {
		if err := s.add(&teams[i]); err != nil {
			return fmt.Errorf("teams[%d].%w", i, err)
		}
	}

	lastGood := c.lastGoodVersions(running.inUse)
	vetted := c.access.claimsOf(c.teamFiles, lastGood).refuseShared(c.teamFiles)
	added := make(route.Teams, len(vetted))
	for priority := range priorities {
		files := vetted
		if priority == hasNewNames {
			files = s.refuseClashes(files, lastGood)
		}
		for i := range vetted {
			if f := &vetted[i]; f.priority(lastGood[f.path]) == priority {
				added[i] = s.addFile(&files[i], lastGood[f.path])
			}
		}
	}
	c.Teams, c.inUse = slices.Concat(teams, added), s.inUse
	return nil
}

// The order in which files are added, so that no file can take the names of a team that works.
const (
	keepsItsNames = iota
	hasNewNames
	isBroken
	priorities
)

func (f *teamFile) priority(lastGood *teamFile) int {
	switch {
	case lastGood != nil && (f.err != nil || addsNoName(&f.team, &lastGood.team)):
		return keepsItsNames
	case f.err == nil:
		return hasNewNames
	}
	return isBroken
}

func addsNoName(next, last *route.Team) bool {
	had := last.Receivers.Names()
	return next.Name == last.Name && !slices.ContainsFunc(next.Receivers.Names(), func(name string) bool { return !slices.Contains(had, name) })
}

// refuseClashes returns a copy of files, with an error for each that wants the same free name
// as another. At start-up nothing says which had it first, so neither gets it.
func (s *teamSet) refuseClashes(files []teamFile, lastGood map[string]*teamFile) []teamFile {
	files = slices.Clone(files)
	type claim struct{ key, name string }
	first := map[claim]*teamFile{}
	for i := range files {
		f := &files[i]
		if f.priority(lastGood[f.path]) != hasNewNames || s.check(&f.team) != nil {
			continue
		}
		claims := []claim{{"name", f.team.Name}}
		for _, name := range f.team.Receivers.Names() {
			claims = append(claims, claim{"receivers", name})
		}
		for _, c := range claims {
			other := first[c]
			if other == nil {
				first[c] = f
				continue
			}
			const clash = "%s: %q is also in %s; rename it in the newer file"
			f.err = cmp.Or(f.err, fmt.Errorf(clash, c.key, c.name, other.path))
			other.err = cmp.Or(other.err, fmt.Errorf(clash, c.key, c.name, f.path))
		}
	}
	return files
}

// addFile returns the first that can be used of: the file's team, its last
// good version, what it owns, and a team with no name.
func (s *teamSet) addFile(f *teamFile, lastGood *teamFile) route.Team {
	team, err := f.team, f.err
	if err == nil {
		if err = s.add(&team); err == nil {
			s.inUse[f.path] = new(*f)
			return team
		}
	}
	fault := f.path + ": " + strings.TrimPrefix(err.Error(), f.path+": ")
	if lastGood != nil {
		team = *s.config.teamWithSlackApp(lastGood.team) // The main file may have another app by now, or none.
		if team.Fault, team.LastGood = fault, true; s.add(&team) == nil {
			s.inUse[f.path] = lastGood
			return team
		}
	}
	team = route.Team{Team: alert.Team{Team: f.owned, File: f.path, Fault: fault}}
	if s.add(&team) == nil {
		return team
	}
	return route.Team{Team: alert.Team{File: f.path, Fault: fault}}
}
