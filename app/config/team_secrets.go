package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"lagwatch/internal/setting"
)

// teamPlaceholder stands for the team's name in a glob of team_secrets.
const teamPlaceholder = "{team}"

// TeamSecrets says what a team file may read, in globs.
type TeamSecrets struct {
	Files     []string `koanf:"files"` // a relative one starts at the team file's folder
	Variables []string `koanf:"variables"`
}

func defaultTeamSecrets() TeamSecrets {
	// Kubernetes mounts a Secret as a folder, with a file for each key.
	return TeamSecrets{Files: []string{"/run/secrets/{team}-*", "/run/secrets/{team}-*/*", "{team}-*"}}
}

func (s TeamSecrets) validate() error {
	return cmp.Or(validateGlobs("files", s.Files), validateGlobs("variables", s.Variables))
}

func validateGlobs(key string, globs []string) error {
	for i, glob := range globs {
		if _, err := filepath.Match(glob, ""); err != nil || strings.Contains(glob, "**") {
			return fmt.Errorf("%s[%d]: %q is not a glob; write one * for any text within a name, as in '{team}-*'", key, i, glob)
		}
	}
	return nil
}

// allows reports whether a team, whose file d decodes, may read an input.
func (s TeamSecrets) allows(d decoder, team string, in input) bool {
	if in.variable != "" {
		// Variables are named in capitals, and cannot hold a dash or a dot.
		capitals := strings.ToUpper(strings.NewReplacer("-", "_", ".", "_", " ", "_").Replace(team))
		return slices.ContainsFunc(s.Variables, func(glob string) bool {
			return matchesForTeam(glob, team, in.variable) || matchesForTeam(glob, capitals, in.variable)
		})
	}
	return slices.ContainsFunc(s.Files, func(glob string) bool { return matchesForTeam(d.realGlob(glob), team, string(in.file)) })
}

func matchesForTeam(glob, team, name string) bool {
	// A team chooses its own name, so the name may be no wildcard and no path.
	if strings.Contains(glob, teamPlaceholder) && (team == "" || strings.ContainsAny(team, `/\`)) {
		return false
	}
	matches, _ := filepath.Match(strings.ReplaceAll(glob, teamPlaceholder, literalGlob(team)), name) // the glob is valid
	return matches
}

// realGlob follows the links that lead to the folder where a glob starts, as /var/run leads
// to /run. It follows none beyond that folder, since a team may have made them.
func (d decoder) realGlob(glob string) string {
	folder := d.folder()
	if filepath.IsAbs(glob) || strings.HasPrefix(glob, "~/") {
		full := string(d.resolve(glob, ""))
		folder = filepath.Dir(full)
		for strings.ContainsAny(folder, "*?[") || strings.Contains(folder, teamPlaceholder) {
			folder = filepath.Dir(folder)
		}
		glob = strings.TrimPrefix(full, folder)
	}
	return filepath.Join(literalGlob(string(setting.Path(folder).Real())), glob)
}

var wildcard = regexp.MustCompile(`[*?\[]`)

// literalGlob returns a glob that matches only that text.
func literalGlob(text string) string { return wildcard.ReplaceAllString(text, "[$0]") }

// add allows one more input of the team file that d decodes.
func (s *TeamSecrets) add(d decoder, r reference) {
	if r.variable != "" {
		s.Variables = appendNew(s.Variables, r.variable)
		return
	}
	name := string(r.file)
	// A relative path stays so, because the files may be checked in another place than where they run.
	if fromFolder, err := filepath.Rel(string(setting.Path(d.folder()).Real()), name); r.relative && err == nil {
		name = fromFolder
	}
	s.Files = appendNew(s.Files, literalGlob(name))
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(slices.Clip(list), item)
}

// String returns the setting as one line of the main file.
func (s TeamSecrets) String() string {
	list := func(globs []string) string {
		quoted := make([]string, len(globs))
		for i, glob := range globs {
			quoted[i] = "'" + strings.NewReplacer("'", "''", "${", "$${").Replace(glob) + "'"
		}
		return "[" + strings.Join(quoted, ", ") + "]"
	}
	return fmt.Sprintf("team_secrets: {files: %s, variables: %s}", list(s.Files), list(s.Variables))
}
