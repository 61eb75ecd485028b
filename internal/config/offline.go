package config

import (
	"errors"
	"reflect"
	"strings"

	"lagwatch/internal/setting"
)

// standIn replaces a secret that is not read. It passes as a URL, a key, a header and a password.
const standIn = "https://offline.invalid/"

// standInByKey replace the values of keys whose form is checked. Empty is the default.
var standInByKey = map[string]string{"from": "offline@example.invalid", "to": "offline@example.invalid", "server": "offline.invalid:587", "tls": "", "mention": ""}

var errUnset = errors.New("is not set")

// assignOffline stands in for a value that needs a file or a variable of the daemon's machine, and reports whether it did.
func assignOffline(path string, value Value, target reflect.Value) bool {
	if target.Type() == reflect.TypeFor[setting.Path]() {
		return !strings.HasPrefix(path, "team_files")
	}
	if _, err := value.expand(); !errors.Is(err, errUnset) {
		return false
	}
	switch target := target.Addr().Interface().(type) {
	case *setting.Secret:
		*target = setting.InlineSecret(standIn)
	case *string:
		key, _, _ := strings.Cut(path[strings.LastIndex(path, ".")+1:], "[")
		var found bool
		if *target, found = standInByKey[key]; !found {
			*target = value.Text
		}
	default:
		return false
	}
	return true
}
