package setting

import (
	"path/filepath"
	"regexp"
)

// volumeVersion is the hidden folder in which Kubernetes keeps the present version of a
// Secret or a ConfigMap. Each file of the volume is a link into it, and each update renames it.
var volumeVersion = regexp.MustCompile(`/\.\.\d{4}_\d\d_[\d_.]+/`)

// Real returns the full path that p leads to, with its links followed as far as they exist.
// A file in a Kubernetes volume keeps the path under which it is mounted.
func (p Path) Real() Path {
	path, _ := filepath.Abs(string(p)) // it fails only without a working folder, and "" then matches no file
	resolved, err := filepath.EvalSymlinks(path)
	switch folder := filepath.Dir(path); {
	case err == nil:
		return Path(filepath.Clean(volumeVersion.ReplaceAllString(resolved+"/", "/")))
	case folder == path:
		return Path(path)
	default:
		return Path(filepath.Join(string(Path(folder).Real()), filepath.Base(path)))
	}
}
