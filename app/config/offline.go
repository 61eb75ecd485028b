package config

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"lagwatch/alert/notify"
	"lagwatch/internal/setting"
)

// placeholder replaces a secret that is not read. It passes as a URL, a key, a header and a password.
const placeholder = "https://offline.invalid/"

var errUnset = errors.New("is not set")

// leaveUnresolved handles a value that needs a file or a variable of the daemon's machine, and reports whether it did.
// Text stays as written, since it may be a name. Anything else keeps its default, but a pattern has none.
func leaveUnresolved(path string, value Value, target reflect.Value) bool {
	if target.Type() == reflect.TypeFor[setting.Path]() {
		namesRecording := path == "data_dir" && !isUnresolved(value) // A replay reads that.
		return !strings.HasPrefix(path, "team_files") && !namesRecording
	}
	if !isUnresolved(value) {
		return false
	}
	switch target := target.Addr().Interface().(type) {
	case *setting.Secret:
		*target = setting.InlineSecret(placeholder)
	case *string:
		*target = value.Text
	case *setting.Pattern:
		return false
	}
	return true
}

func isUnresolved(node any) bool {
	value, _ := node.(Value)
	_, err := value.expand()
	return errors.Is(err, errUnset)
}

// unresolvedKey is a key whose value, or one of whose items, names a variable that is not set.
type unresolvedKey struct {
	field, byDefault reflect.Value
	receiver         *notify.Receiver // that it is part of, or nil
}

// skipUnresolved takes out each unresolved value whose format validate refuses, so that all else is still checked.
// It fails if a setting cannot do without such a value.
func (d decoder) skipUnresolved(validate func() error) error {
	for err := validate(); err != nil; err = validate() {
		path, _, _ := strings.Cut(err.Error(), ": ")
		if strings.HasSuffix(path, "]") {
			path = path[:strings.LastIndex(path, "[")]
		}
		switch key := d.unresolved[path]; {
		case key == nil:
			return nil // the error is reported with the rest of validation
		case key.field.IsValid():
			key.field.Set(key.byDefault)
			key.field = reflect.Value{}
		case key.receiver != nil: // it cannot do without the value, and only its name and threshold matter to routing
			r := key.receiver
			*r = notify.Receiver{Name: r.Name, Team: r.Team, MinSeverity: r.Threshold(), Webhook: &notify.Webhook{URL: setting.InlineSecret(placeholder)}}
			delete(d.unresolved, path)
		default:
			return fmt.Errorf("%s: it needs an environment variable that %w; set it, also to check offline", path, errUnset)
		}
	}
	return nil
}
