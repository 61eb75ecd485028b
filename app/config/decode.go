package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"lagwatch/alert/notify"
	"lagwatch/internal/setting"
	"lagwatch/internal/text"
)

// decoder fills options structs from the merged tree, by their koanf tags. It
// replaces mapstructure, whose errors quote values, secrets included, and
// which knows neither key_file nor where a value came from.
type decoder struct {
	file    string            // relative paths in it start at its folder
	origins map[string]string // by path, the flags and variables that gave values
	offline bool

	patterns *patternBudget
	// pinned has, for a team file, where each file that it may read leads. It is nil for the main file.
	pinned map[setting.Path]setting.Path
	// noVariables refuses every value that names a variable.
	noVariables bool

	unresolved map[string]*unresolvedKey // by path; only offline
	receiver   *notify.Receiver          // the one being decoded, if any
}

// decodeFile fills the struct that target points to. Offline, it uses validate to find the values that cannot be checked.
func (d decoder) decodeFile(tree map[string]any, target any, validate func() error) error {
	d.unresolved = map[string]*unresolvedKey{}
	if err := d.decode("", tree, reflect.ValueOf(target).Elem()); err != nil || len(d.unresolved) == 0 {
		return err
	}
	return d.skipUnresolved(validate)
}

// decode sets target from node. An absent or empty node leaves the default.
func (d decoder) decode(path string, node any, target reflect.Value) error {
	if value, ok := node.(Value); ok && value.Origin != "" {
		d.origins[path] = value.Origin
	}
	if target.Kind() == reflect.Pointer {
		// A block counts as given even when it is empty, as "tls:" alone is.
		if node == nil && isScalar(target.Type().Elem()) {
			return nil
		}
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	switch {
	case isScalar(target.Type()):
		return d.decodeScalar(path, node, target)
	case node == nil:
		return nil
	case target.Kind() == reflect.Slice:
		return d.decodeList(path, node, target)
	}
	block, ok := node.(map[string]any)
	if !ok {
		return d.keyError(path, errors.New(`expected a block of "key: value" lines, indented under it`))
	}
	if target.Kind() == reflect.Map {
		return d.decodeMap(path, block, target)
	}
	return d.decodeStruct(path, block, target)
}

func isScalar(t reflect.Type) bool {
	composite := t.Kind() == reflect.Struct || t.Kind() == reflect.Slice || t.Kind() == reflect.Map
	return !composite || t == reflect.TypeFor[setting.Secret]() ||
		reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// asList lets one value stand for a list.
func asList(node any) []any {
	if list, ok := node.([]any); ok || node == nil {
		return list
	}
	return []any{node}
}

func (d decoder) decodeList(path string, node any, target reflect.Value) error {
	items := asList(node)
	if one, ok := node.(Value); ok && target.Type().Elem() == reflect.TypeFor[setting.Pattern]() && looksLikeList(one.Text) {
		return d.keyError(path, fmt.Errorf("%q would be one pattern with a comma in it; write [%s] for several", one.Text, one.Text))
	}
	list := reflect.MakeSlice(target.Type(), len(items), len(items))
	for i, item := range items {
		itemPath := fmt.Sprintf("%s[%d]", path, i)
		if item == nil {
			return d.keyError(itemPath, errors.New("the item is empty; remove its dash, or quote a value that starts with #"))
		}
		if err := d.decode(itemPath, item, list.Index(i)); err != nil {
			return err
		}
	}
	target.Set(list)
	return nil
}

// looksLikeList reports whether a pattern has a comma outside {1,3} and [,;].
func looksLikeList(pattern string) bool {
	return strings.Contains(pattern, ",") &&
		strings.Contains(regexp.MustCompile(`\\.|\{.*?\}|\[.*?\]`).ReplaceAllString(pattern, ""), ",")
}

func (d decoder) decodeMap(path string, block map[string]any, target reflect.Value) error {
	target.Set(reflect.MakeMap(target.Type()))
	for _, key := range slices.Sorted(maps.Keys(block)) {
		element := reflect.New(target.Type().Elem()).Elem()
		if block[key] == nil {
			return d.keyError(join(path, key), errors.New(`no value; write "key: value", and quote a value that starts with #`))
		}
		name, err := d.decodeKey(path, block, key, element)
		if err != nil {
			return err
		}
		target.SetMapIndex(reflect.ValueOf(name), element)
	}
	return nil
}

func (d decoder) decodeStruct(path string, block map[string]any, target reflect.Value) error {
	if receiver, ok := target.Addr().Interface().(*notify.Receiver); ok {
		d.receiver = receiver
	}
	fields := fieldsOf(target)
	for _, key := range slices.Sorted(maps.Keys(block)) {
		field, known := fields[key]
		if !known {
			return d.unknownKey(path, key, block[key], slices.Sorted(maps.Keys(fields)))
		}
		if d.offline && slices.ContainsFunc(asList(block[key]), isUnresolved) {
			d.unresolved[join(path, key)] = &unresolvedKey{field, reflect.ValueOf(field.Interface()), d.receiver}
		}
		if _, err := d.decodeKey(path, block, key, field); err != nil {
			return err
		}
	}
	return nil
}

// decodeKey decodes one entry of a block and returns its name, which for a
// secret given as key_file is key.
func (d decoder) decodeKey(path string, block map[string]any, key string, target reflect.Value) (string, error) {
	name, inFile := strings.CutSuffix(key, "_file")
	if !inFile || !isSecret(target) {
		return key, d.decode(join(path, key), block[key], target)
	}
	if _, both := block[name]; both {
		return "", d.keyError(join(path, key), fmt.Errorf("%s is given too; keep one of them", name))
	}
	return name, d.decodeSecretFile(join(path, key), block[key], target)
}

// fieldsOf returns a struct's fields by key. A secret has two keys.
func fieldsOf(target reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for field, value := range target.Fields() {
		switch key := field.Tag.Get("koanf"); {
		case key == ",squash":
			maps.Copy(fields, fieldsOf(value))
		case key != "" && key != "-":
			fields[key] = value
			if isSecret(value) {
				fields[key+"_file"] = value
			}
		}
	}
	return fields
}

// isSecret reports whether field holds a secret, or a list of them.
func isSecret(field reflect.Value) bool {
	return field.Type() == reflect.TypeFor[setting.Secret]() || field.Type() == reflect.TypeFor[[]setting.Secret]()
}

func (d decoder) unknownKey(path, key string, value any, known []string) error {
	closest := text.Closest(key, known)
	if value == nil && len(closest) == 0 {
		// In {password: a,b} the rest of the password reads as a key, so it is not shown.
		return d.keyError(path, errors.New(`a key is unknown and has no value; put a space after each colon, and quote a value that holds a comma`))
	}
	if len(closest) > 0 {
		return d.keyError(join(path, key), fmt.Errorf("unknown key; did you mean %s?", closest[0]))
	}
	return d.keyError(join(path, key), fmt.Errorf("unknown key; the keys here are %s", strings.Join(known, ", ")))
}

func join(path, key string) string {
	return strings.TrimPrefix(path+"."+shownKey(key), ".")
}

// shownKey cuts a key short where a forgotten space has joined a value to it.
func shownKey(key string) string {
	if i := strings.IndexAny(key, ":= "); i >= 0 {
		return key[:i+1] + "..."
	}
	return key
}

// keyError starts an error with its key, or with the file at the top level.
func (d decoder) keyError(path string, err error) error {
	return fmt.Errorf("%s: %w", cmp.Or(path, d.file), err)
}
