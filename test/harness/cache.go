package harness

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// cached returns a folder in the user's cache, which fill fills on first use and whenever the recipe has changed.
func cached(t testing.TB, name, recipe string, fill func(dir string)) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	Must(t, err)
	hash := sha256.Sum256([]byte(recipe))
	dir := filepath.Join(cache, "lagwatch", fmt.Sprintf("%s-%x", name, hash[:4]))
	if _, err := os.Stat(dir); err == nil {
		return dir
	}

	suite.download.Lock() // Maven's local repository is not safe to share.
	defer suite.download.Unlock()
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	Must(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	partial, err := os.MkdirTemp(filepath.Dir(dir), "partial-") //nolint:usetesting // it is renamed, so it must be on the same file system
	Must(t, err)
	defer os.RemoveAll(partial)
	fill(partial)
	// Another test process may have got there first.
	if err := os.Rename(partial, dir); !os.IsExist(err) {
		Must(t, err)
	}
	return dir
}
