package kafka

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/config"

	"lagwatch/internal/setting"
)

// krb5Conf reads a krb5.conf as Java does. The Kerberos library follows no
// include, keeps only the last of repeated sections, and refuses values that it
// does not know, so it is given one merged file with only what a login needs.
type krb5Conf struct {
	in       *watchedInputs
	files    []setting.Path
	sections map[string][]string // each one's lines, from all files
}

func loadKrb5Conf(in *watchedInputs, path setting.Path) (*config.Config, error) {
	c := krb5Conf{in: in, sections: map[string][]string{}}
	if err := c.readFile(path); err != nil {
		return nil, err
	}
	c.sections["libdefaults"] = append(c.sections["libdefaults"], "dns_lookup_kdc = true") // Java's default

	var merged strings.Builder
	for _, section := range []string{"libdefaults", "realms", "domain_realm"} {
		entries, err := firstEntries(c.sections[section])
		if err != nil {
			return nil, fmt.Errorf("%s: [%s]: %w", path, section, err)
		}
		var body strings.Builder
		for _, e := range entries {
			body.WriteString(e.forLibrary(section))
		}
		if body.Len() > 0 { // the library mistakes an empty section for the next
			fmt.Fprintf(&merged, "[%s]\n%s", section, &body)
		}
	}
	return config.NewFromString(merged.String())
}

func (c *krb5Conf) readFile(path setting.Path) error {
	if slices.Contains(c.files, path) {
		return nil
	}
	c.files = append(c.files, path)
	content, err := c.in.file(path)
	if err != nil {
		return err
	}
	var section string
	for line := range strings.Lines(setting.Text(content)) {
		line = strings.TrimSpace(line)
		switch directive, target, _ := strings.Cut(line, " "); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case directive == "include":
			err = c.readFile(setting.Path(strings.TrimSpace(target)))
		case directive == "includedir":
			err = c.readFolder(strings.TrimSpace(target))
		case line[0] == '[':
			section, _, _ = strings.Cut(strings.ToLower(line[1:]), "]")
		default:
			c.sections[section] = append(c.sections[section], line)
		}
		// A file that is mounted into a container often comes without what it includes.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// includedName matches the files that includedir reads, which leaves out editors' and packages' backups.
var includedName = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)

func (c *krb5Conf) readFolder(folder string) error {
	listing, err := c.in.watch(func() (string, error) {
		entries, err := os.ReadDir(folder)
		var names strings.Builder
		for _, entry := range entries {
			info, unreachable := os.Stat(filepath.Join(folder, entry.Name())) // follows a link
			if unreachable == nil && !info.IsDir() && includedName.MatchString(entry.Name()) {
				names.WriteString(entry.Name() + "\n")
			}
		}
		return names.String(), err
	})
	if err != nil {
		return err
	}
	for name := range strings.Lines(listing) {
		if err := c.readFile(setting.Path(filepath.Join(folder, strings.TrimSuffix(name, "\n")))); err != nil {
			return err
		}
	}
	return nil
}

// krb5Entry is "key = value", or "key = {" with a block of entries.
type krb5Entry struct {
	key, value string
	block      []krb5Entry
}

// firstEntries parses a section, and keeps the first entry for each key.
func firstEntries(lines []string) (first []krb5Entry, _ error) {
	all, _, closed := parseKrb5Block(lines)
	if closed {
		return nil, errors.New("a } closes nothing")
	}
	seen := map[string]bool{}
	for _, e := range all {
		if !seen[e.key] {
			first, seen[e.key] = append(first, e), true
		}
	}
	return first, nil
}

// parseKrb5Block reads entries up to a closing brace or the end, and returns the lines after it.
func parseKrb5Block(lines []string) (entries []krb5Entry, rest []string, closed bool) {
	for len(lines) > 0 {
		line := lines[0]
		lines = lines[1:]
		if comment := strings.IndexAny(line, "#;"); comment >= 0 {
			line = line[:comment]
		}
		key, value, assigns := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.Trim(strings.TrimSpace(value), `"'`)
		switch {
		case strings.HasPrefix(key, "}"):
			return entries, lines, true
		case value == "{":
			e := krb5Entry{key: key}
			e.block, lines, _ = parseKrb5Block(lines)
			entries = append(entries, e)
		case key == "{" && len(entries) > 0: // on a line of its own
			entries[len(entries)-1].block, lines, _ = parseKrb5Block(lines)
		case assigns:
			entries = append(entries, krb5Entry{key: key, value: value})
		}
	}
	return entries, nil, false
}

// forLibrary returns the entry's lines, or none if the library has no use for it.
func (e krb5Entry) forLibrary(section string) string {
	if section == "realms" {
		var kdcs strings.Builder
		for _, inner := range e.block {
			if strings.EqualFold(inner.key, "kdc") {
				fmt.Fprintf(&kdcs, "kdc = %s\n", inner.value)
			}
		}
		return fmt.Sprintf("%s = {\n%s}\n", e.key, &kdcs)
	}
	line := e.key + " = " + e.value + "\n"
	if _, err := config.NewFromString("[" + section + "]\n" + line); err != nil || e.value == "" {
		return ""
	}
	return line
}
