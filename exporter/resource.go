package exporter

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"lagwatch/collector/logs"
)

const (
	serviceNameVariable = "OTEL_SERVICE_NAME"
	attributesVariable  = "OTEL_RESOURCE_ATTRIBUTES"
	serviceNameKey      = "service.name"
)

// resource names the process. Receivers turn that into the job and instance of a scrape.
type resource struct {
	encoded []byte // a Resource
	// ignored has an error for each malformed variable. None quotes its text, which may hold a secret.
	ignored []error
}

// newResource lays OTEL_RESOURCE_ATTRIBUTES over the defaults, and OTEL_SERVICE_NAME over both.
// As OpenTelemetry specifies, an empty variable counts as unset, and a malformed one is ignored whole.
func newResource(version string, shard logs.Shard) resource {
	instance, _ := os.Hostname()
	if shard.Count > 1 {
		instance += "/" + strconv.Itoa(shard.Index)
	}
	attributes := map[string]string{serviceNameKey: "lagwatch", "service.version": version, "service.instance.id": instance}

	var r resource
	given, err := parseAttributes(os.Getenv(attributesVariable))
	if err != nil {
		r.ignored = append(r.ignored, fmt.Errorf("%s: %w", attributesVariable, err))
	}
	maps.Copy(attributes, given)

	switch name := os.Getenv(serviceNameVariable); {
	case !utf8.ValidString(name):
		r.ignored = append(r.ignored, errors.New(serviceNameVariable+": not UTF-8"))
	case name != "":
		attributes[serviceNameKey] = name
	}

	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		r.encoded = appendAttribute(r.encoded, resourceAttributes, key, attributes[key])
	}
	return r
}

// parseAttributes reads key1=value1,key2=value2. Of two entries with one key, the later counts.
func parseAttributes(list string) (map[string]string, error) {
	attributes := map[string]string{}
	for i, entry := range strings.Split(list, ",") {
		if strings.TrimSpace(entry) == "" {
			continue // a script that appends to an empty variable leaves a stray comma
		}
		rawKey, rawValue, hasValue := strings.Cut(entry, "=")
		key, keyIsValid := percentDecode(rawKey)
		value, valueIsValid := percentDecode(rawValue)
		if !keyIsValid || !valueIsValid {
			return nil, fmt.Errorf("entry %d is not percent-encoded UTF-8; write a percent sign as %%25", i+1)
		}
		if !hasValue || key == "" {
			return nil, fmt.Errorf("entry %d is not key=value; write a comma in a value as %%2C", i+1)
		}
		attributes[key] = value
	}
	return attributes, nil
}

// percentDecode also checks for UTF-8, since a receiver refuses a whole request that holds any other string.
func percentDecode(text string) (decoded string, valid bool) {
	decoded, err := url.PathUnescape(strings.TrimSpace(text))
	return decoded, err == nil && utf8.ValidString(decoded)
}
