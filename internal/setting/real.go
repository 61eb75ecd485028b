package setting

import (
	"os"
	"path/filepath"
	"regexp"
)

// volumeVersion is the hidden folder in which Kubernetes keeps the present version of a
// Secret or a ConfigMap. Each file of the volume is a link into it, and each update renames it.
var volumeVersion = regexp.MustCompile(`/\.\.\d{4}_\d\d_[\d_.]+/`)

// Real returns the full path that p leads to, with its links followed as far as they exist.
// A file in a Kubernetes volume keeps the path under which it is mounted.
func (p Path) Real() Path {
	if resolved, err := p.followLinks(); err == nil {
		return resolved.asMounted()
	}
	path, _ := filepath.Abs(string(p)) // it fails only without a working folder, and "" then matches no file
	folder := filepath.Dir(path)
	if folder == path {
		return Path(path)
	}
	return Path(filepath.Join(string(Path(folder).Real()), filepath.Base(path)))
}

// followLinks returns the full path of a file that exists.
func (p Path) followLinks() (Path, error) {
	path := string(p)
	if !filepath.IsAbs(path) {
		folder, err := os.Getwd()
		if err != nil {
			return "", err
		}
		// Abs would take link/.. for the folder that the link is in, which is not where it leads.
		path = folder + string(filepath.Separator) + path
	}
	resolved, err := filepath.EvalSymlinks(path)
	return Path(resolved), err
}

func (p Path) asMounted() Path {
	return Path(filepath.Clean(volumeVersion.ReplaceAllString(string(p)+"/", "/")))
}
