package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"lagwatch/internal/setting"
)

func (d decoder) decodeScalar(path string, node any, target reflect.Value) error {
	value, isValue := node.(Value)
	var err error
	switch {
	case d.noVariables && len(value.variables()) > 0:
		err = errors.New("it names a variable")
	case isValue && d.offline && leaveUnresolved(path, value, target):
	case isValue:
		err = d.assign(value, target)
	case node != nil:
		err = errors.New("expected one value, not a list or a block; quote a value that starts with [ or {")
	case isSecret(target):
		err = errors.New("no value; put one that starts with # or & in single quotes, or remove the key")
	}
	if err != nil {
		return d.keyError(path, err)
	}
	return nil
}

func (d decoder) assign(value Value, target reflect.Value) error {
	text, err := value.expand()
	if err != nil {
		return err
	}
	switch target := target.Addr().Interface().(type) {
	case *setting.Secret:
		*target = setting.InlineSecret(text)
		if text == "" && value.Text != "" {
			return fmt.Errorf("%s is empty in the environment", value.Text)
		}
		return value.checkUnambiguous()
	case *setting.Path:
		*target = d.resolve(strings.TrimSpace(text), value.Origin)
		return value.checkUnambiguous()
	case *time.Duration:
		*target, err = parseDuration(strings.TrimSpace(text))
		return err
	case *setting.Pattern:
		text = strings.TrimSpace(text)
		if err := cmp.Or(checkPattern(text), d.patterns.take(text)); err != nil {
			return err
		}
		return target.UnmarshalText([]byte(text))
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(strings.TrimSpace(text)))
	}
	return assignBasic(text, target)
}

// checkPattern refuses the valid patterns that are surely mistakes: they match
// next to nothing, so a filter or a rule would silently do nothing.
func checkPattern(text string) error {
	switch {
	case text == "":
		return errors.New("the pattern is empty; remove it, or write ^$ for the empty name")
	case strings.HasSuffix(text, "-*"), strings.HasSuffix(text, "_*"):
		return fmt.Errorf("%q is a regular expression, in which * repeats the character before it; write %s.* for any ending", text, strings.TrimSuffix(text, "*"))
	}
	return nil
}

func (v Value) checkUnambiguous() error {
	if v.Ambiguity == "" {
		return nil
	}
	return errors.New(v.Ambiguity)
}

// variableReference matches ${VAR}, its escape $${VAR}, and the forms with a default that are refused.
var variableReference = regexp.MustCompile(`\$?\$\{([A-Za-z_]\w*)([:-][^}]*)?\}`)

// variables names the environment variables that expand would read.
func (v Value) variables() (names []string) {
	if v.Origin != "" {
		return nil
	}
	for _, match := range variableReference.FindAllStringSubmatch(v.Text, -1) {
		if isEscaped := strings.HasPrefix(match[0], "$$"); !isEscaped {
			names = append(names, match[1])
		}
	}
	return names
}

// expand replaces each ${VAR} in a value from the file. $${VAR} stays as ${VAR},
// and any other $ is itself, as in a password or a pattern.
func (v Value) expand() (text string, err error) {
	if v.Origin != "" || !strings.Contains(v.Text, "${") {
		return v.Text, nil
	}
	text = variableReference.ReplaceAllStringFunc(v.Text, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		if strings.ContainsAny(match, ":-") { // left as it is, ${TOKEN:-} would be the token
			err = errors.New("only ${NAME} is replaced, with no default or prefix; write $${ for a literal ${")
			return ""
		}
		name := strings.Trim(match, "${}")
		value, set := os.LookupEnv(name)
		if !set {
			err = fmt.Errorf("the environment variable %s %w; set it, or write $${ for a literal ${", name, errUnset)
		}
		return strings.TrimRight(value, "\r\n") // as a variable filled from a file has
	})
	return text, err
}

// resolve starts a relative path from the file at the file's folder.
func (d decoder) resolve(path, origin string) setting.Path {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return setting.Path(filepath.Join(home, rest))
		}
	}
	if path == "" || origin != "" || filepath.IsAbs(path) {
		return setting.Path(path)
	}
	return setting.Path(filepath.Join(d.folder(), path))
}

// folder is where the file's relative paths start. A pipe is in no folder of the user's.
func (d decoder) folder() string {
	if setting.Path(d.file).IsPipe() {
		return "."
	}
	return filepath.Dir(d.file)
}

func (d decoder) decodeSecretFile(path string, node any, target reflect.Value) error {
	var files []setting.Path
	if err := d.decode(path, node, reflect.ValueOf(&files).Elem()); err != nil {
		return err
	}
	if len(files) == 0 || files[0] == "" && !d.offline || len(files) > 1 && target.Kind() != reflect.Slice {
		return d.keyError(path, errors.New("name one file, or remove the key"))
	}
	secrets := make([]setting.Secret, len(files))
	for i, file := range files {
		secrets[i] = d.fileSecret(file)
		// The error leaves out the file's name, which may be the secret under the wrong key.
		var failed *fs.PathError
		if _, err := secrets[i].Reveal(); errors.As(err, &failed) {
			return d.keyError(path, fmt.Errorf("%w; name a readable file that holds the value, by a full path or one from %s", failed.Err, d.folder()))
		} else if err != nil {
			return d.keyError(path, err)
		}
	}
	if target.Kind() == reflect.Slice {
		target.Set(reflect.ValueOf(secrets))
	} else {
		target.Set(reflect.ValueOf(secrets[0]))
	}
	return nil
}

func (d decoder) fileSecret(file setting.Path) setting.Secret {
	switch {
	case d.offline:
		return setting.InlineSecret(placeholder)
	case d.pinned != nil:
		return setting.PinnedFileSecret(file, d.pinned[file])
	}
	return setting.FileSecret(file)
}

func parseDuration(text string) (time.Duration, error) {
	duration, err := model.ParseDuration(text)
	if err != nil {
		if _, err := strconv.ParseUint(text, 10, 64); err == nil {
			return 0, fmt.Errorf("%q has no unit; write %[2]ss for seconds or %[2]sm for minutes", text, text)
		}
		return 0, fmt.Errorf("%q is not a duration; write whole numbers with ms, s, m, h, d or w, such as 90s or 1h30m", text)
	}
	return time.Duration(duration), nil
}

func assignBasic(text string, target reflect.Value) error {
	word := strings.ToLower(strings.TrimSpace(text))
	switch {
	case target.Kind() == reflect.String:
		target.SetString(text)
	case target.Kind() == reflect.Bool:
		truth, ok := map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}[word]
		if !ok {
			return fmt.Errorf("%q is neither true nor false", text)
		}
		target.SetBool(truth)
	case target.CanInt():
		number, err := strconv.ParseInt(word, 10, target.Type().Bits())
		if err != nil {
			return fmt.Errorf("%q is not a whole number; write digits only, such as 100", text)
		}
		target.SetInt(number)
	case target.CanFloat():
		number, err := strconv.ParseFloat(word, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return fmt.Errorf("%q is not a number; write one such as 0.5", text)
		}
		target.SetFloat(number)
	default:
		return fmt.Errorf("a %s cannot be configured", target.Type())
	}
	return nil
}
