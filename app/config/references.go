package config

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lagwatch/internal/setting"
)

// input is a file or a variable that a configuration reads. One field is set.
type input struct {
	file     setting.Path // with its links followed
	variable string
}

// reference is a place where a configuration names an input.
type reference struct {
	input
	key      string
	written  setting.Path // the file, before its links are followed
	relative bool         // it was written from the folder of the file that names it
	expanded bool         // its name holds the value of a variable
	stamp    string       // of the file, from just before it was read
}

// isPublic reports whether the input holds certificates, which are never sent and which anyone may share.
func (r reference) isPublic() bool { return r.file != "" && authoritiesKey.MatchString(r.key) }

var authoritiesKey = regexp.MustCompile(`^receivers(\[\d+\])?\.ca_file$`)

// hasMoved reports whether a file now leads elsewhere than when it was named.
func (r reference) hasMoved() bool { return r.file != "" && r.written.Real() != r.file }

// hasChanged reports whether a file was made, written or removed since it was named.
func (r reference) hasChanged() bool { return r.file != "" && stampOf(string(r.file)) != r.stamp }

// namesFile reports whether the value at a path is a file, or one of a list of files.
func namesFile(path string) bool {
	return strings.HasSuffix(strings.TrimRight(path, "[0123456789]"), "_file")
}

// eachValue visits the values of a tree in order, with their paths.
func eachValue(path string, node any, visit func(path string, value Value)) {
	switch node := node.(type) {
	case Value:
		visit(path, node)
	case []any:
		for i, item := range node {
			eachValue(path+"["+strconv.Itoa(i)+"]", item, visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			eachValue(join(path, key), node[key], visit)
		}
	}
}

// variablesIn lists the variables that a tree names.
func variablesIn(tree map[string]any) (references []reference) {
	eachValue("", tree, func(path string, value Value) {
		for _, name := range value.variables() {
			references = append(references, reference{input: input{variable: name}, key: path})
		}
	})
	return references
}

// filesIn lists the files that a part of a tree names, under keys that end in _file.
func (d decoder) filesIn(path string, node any) (references []reference) {
	eachValue(path, node, func(path string, value Value) {
		name, err := value.expand()
		name = strings.TrimSpace(name)
		if !namesFile(path) || err != nil || name == "" {
			return
		}
		written := d.resolve(name, value.Origin)
		relative := !filepath.IsAbs(name) && !strings.HasPrefix(name, "~/")
		file := written.Real()
		references = append(references, reference{
			input: input{file: file}, key: path, written: written, relative: relative, expanded: len(value.variables()) > 0,
			stamp: stampOf(string(file)),
		})
	})
	return references
}
