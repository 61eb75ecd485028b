package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// secretClaims says which team files want each secret, so that no two get the same.
type secretClaims struct {
	access teamAccess
	named  map[input][]secretClaim
	// holders has, by secret, the path of the file whose team is running with it.
	holders map[input]string
	// unreadable are the files that may name anything. Each has the name of its file for a team's.
	unreadable []*teamFile
}

type secretClaim struct {
	path    string
	allowed bool // by team_secrets
}

// claimsOf takes the files as they are now, and by path the versions that are running.
func (a teamAccess) claimsOf(files []teamFile, running map[string]*teamFile) secretClaims {
	c := secretClaims{access: a, named: map[input][]secretClaim{}, holders: map[input]string{}}
	for i := range files {
		f, last := &files[i], running[files[i].path]
		c.add(f)
		switch {
		case last != nil:
			for _, r := range last.references {
				c.holders[r.input] = f.path
			}
			if f.err != nil { // its last good version goes on reading
				c.add(last)
			}
		case f.tree == nil:
			name := strings.TrimSuffix(filepath.Base(f.path), filepath.Ext(f.path))
			c.unreadable = append(c.unreadable, &teamFile{path: f.path, name: name})
		}
	}
	return c
}

func (c secretClaims) add(f *teamFile) {
	for _, r := range f.references {
		if !r.isPublic() {
			c.named[r.input] = append(c.named[r.input], secretClaim{f.path, c.access.allows(f, r)})
		}
	}
}

// rival returns the path of another team file that keeps f from a secret, or "". The file that is
// running with a secret keeps it. At start-up nothing says whose it is, so nobody gets it.
func (c secretClaims) rival(f *teamFile, r reference) string {
	if r.isPublic() || c.holders[r.input] == f.path {
		return ""
	}
	for _, other := range c.named[r.input] {
		// To name a secret in vain must not break the team that may read it.
		if other.path != f.path && (other.allowed || !c.access.allows(f, r)) {
			return other.path
		}
	}
	// The glob pay-* covers the secrets of pay-eu too, and a typo in that team's file must not free them.
	for _, other := range c.unreadable {
		if strings.HasPrefix(other.name, f.name+"-") && c.access.allows(other, r) {
			return other.path
		}
	}
	return ""
}

// check reports the first of a file's secrets that has a rival.
func (c secretClaims) check(f *teamFile) error {
	for _, r := range f.references {
		if rival := c.rival(f, r); rival != "" && !c.access.isReserved(r) {
			return fmt.Errorf("%s: %s is claimed by %s too; give each team a copy of its own", r.key, r.describe(), rival)
		}
	}
	return nil
}

// refuseShared returns a copy of files, with an error for each that names another's secret.
func (c secretClaims) refuseShared(files []teamFile) []teamFile {
	files = slices.Clone(files)
	for i := range files {
		if err := c.check(&files[i]); err != nil {
			files[i].refuse(err)
		}
	}
	return files
}

// lastGoodVersions returns, by path, those of the running versions that may go on under this configuration.
func (c *Config) lastGoodVersions(running map[string]*teamFile) map[string]*teamFile {
	claims := c.access.claimsOf(c.teamFiles, running)
	versions := map[string]*teamFile{}
	for path, last := range running {
		if !slices.ContainsFunc(last.references, reference.hasMoved) {
			if c.access.check(last) == nil {
				versions[path] = last
			}
			continue
		}
		// Its secrets may have moved with their folder, as they do when a checkout is replaced.
		switch again := c.decodeTeamFile(path, last.tree, All, false); {
		case again.err == nil && claims.check(&again) == nil:
			versions[path] = &again
		case c.access.check(last) == nil, c.mayAwaitItsFolder(last, &again):
			versions[path] = last
		}
	}
	return versions
}

// mayAwaitItsFolder reports whether a running version seems to read more than it may only because the link to
// its folder has gone. It is safe to keep, since it reads a secret only from where that was when it was allowed.
func (c *Config) mayAwaitItsFolder(last, again *teamFile) bool {
	_, err := os.Stat(filepath.Dir(last.path))
	stillAllowed := c.access.check(again) == nil && !slices.ContainsFunc(last.references, c.access.isReserved)
	return err != nil && stillAllowed
}
