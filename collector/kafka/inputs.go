package kafka

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"lagwatch/internal/setting"
	"lagwatch/internal/text"
)

// maxShownPath is less than a store takes in base64.
const maxShownPath = 512

// watchedInputs reads files and secrets, and remembers them: to notice when one is
// replaced, and to keep the secrets out of errors.
type watchedInputs struct {
	checks  []func() bool // each reports whether one input has changed
	secrets []string
	files   []setting.Path
}

func (in *watchedInputs) watch(read func() (string, error)) (string, error) {
	loaded, err := read()
	in.checks = append(in.checks, func() bool {
		now, _ := read()
		return now != loaded
	})
	if failed, ok := errors.AsType[*os.PathError](err); ok && (len(failed.Path) > maxShownPath || strings.Contains(failed.Path, "-----BEGIN")) {
		return "", errors.New("expected a file's name, but this looks like its content")
	}
	return loaded, err
}

// changed compares contents, since a copy or a swapped link can keep a file's time and size.
func (in *watchedInputs) changed() bool {
	return slices.ContainsFunc(in.checks, func(changed func() bool) bool { return changed() })
}

func (in *watchedInputs) secret(s setting.Secret) (string, error) {
	if s.File() != "" {
		in.files = append(in.files, s.File())
	}
	value, err := in.watch(s.Reveal)
	if value != "" {
		in.secrets = append(in.secrets, value)
	}
	return value, err
}

func (in *watchedInputs) file(path setting.Path) ([]byte, error) {
	in.files = append(in.files, path)
	return in.bytes(path.Read)
}

func (in *watchedInputs) bytes(read func(limit int64) ([]byte, error)) ([]byte, error) {
	content, err := in.watch(func() (string, error) {
		content, err := read(setting.MaxFileBytes)
		return string(content), err
	})
	return []byte(content), err
}

// fileOrFolder is file, except that a folder gives all its files, joined.
func (in *watchedInputs) fileOrFolder(path setting.Path) ([]byte, error) {
	if info, err := os.Stat(string(path)); err != nil || !info.IsDir() {
		return in.file(path)
	}
	content, err := in.watch(func() (string, error) {
		entries, err := os.ReadDir(string(path))
		var all strings.Builder
		for _, entry := range entries {
			// Such a folder also holds subfolders and stale links.
			content, _ := setting.Path(filepath.Join(string(path), entry.Name())).Read(setting.MaxFileBytes)
			all.WriteString("\n" + setting.Text(content))
		}
		return all.String(), err
	})
	return []byte(content), err
}

// tokenLike matches what could be a token or a key.
var tokenLike = regexp.MustCompile(`[\w+/=.~-]{40,}`)

// quote returns text from a server or a library, which may repeat what we gave
// it, in a form that is safe to show. Text with a known secret is withheld
// whole, since a gap in a familiar sentence would give the secret away.
func (in *watchedInputs) quote(raw string) string {
	if slices.ContainsFunc(in.secrets, func(secret string) bool { return strings.Contains(raw, secret) }) {
		return "message withheld"
	}
	return text.Line(tokenLike.ReplaceAllString(raw, "..."))
}
