package config

// This file says how each type of scalar may be written, for the generator of the schemas.

import (
	"reflect"
	"regexp"
	"strings"
	"time"

	"lagwatch/collector/logs"
	"lagwatch/collector/recording"
	"lagwatch/internal/setting"
)

const (
	secretFileDescription  = "This names a file that holds the secret. The file is trimmed, and read again at each use."
	secretFilesDescription = "This names a file for each secret. The files are trimmed, and read again at each use."
)

// scalarSchemas has every scalar type but the enumerations. It follows decoder.assign.
// An empty value, which is null, leaves the default of any type but a secret.
func scalarSchemas() map[reflect.Type]schema {
	return map[reflect.Type]schema{
		reflect.TypeFor[string]():          anyText(),
		reflect.TypeFor[setting.Secret]():  described(notEmpty(anyText()), "This is a secret. To read it from a file, add _file to the key."),
		reflect.TypeFor[setting.Path]():    described(anyText(), "A relative path starts at this file's folder, and ~/ is the home folder."),
		reflect.TypeFor[setting.Pattern](): described(anyText(), "A pattern is a Go regular expression for the whole name: orders-.*, not orders-*."),

		reflect.TypeFor[bool](): written("Write true or false.",
			anyCase("true|yes|on|false|no|off"), schema{"type": "boolean"}),
		reflect.TypeFor[int](): written("Write a whole number.",
			`[-+]?\d+`, schema{"type": "integer"}),
		reflect.TypeFor[time.Duration](): written("Write whole numbers with ms, s, m, h, d, w or y, such as 90s or 1h30m.",
			`0|(\d+(ms|[smhdwy]))+`, schema{"const": 0}),
		reflect.TypeFor[recording.Size](): written("Write a size, such as 500MiB or 1GiB.",
			`[\d.,]+\s*`+anyCase("((k|m|g|t|p|e)i?)?b?"), schema{"type": "number", "minimum": 0}),
		reflect.TypeFor[logs.Shard](): written("Write index/count, such as 0/3 for the first of three.",
			`\+?\d+\s*/\s*\+?\d+`),
	}
}

// anyText accepts every scalar, since the decoder takes a number or a boolean as it was written.
// It does not name those types, or an editor would offer true and false for each name and path.
func anyText() schema {
	otherScalar := schema{"not": schema{"type": []string{"array", "object"}}}
	return schema{"anyOf": []schema{{"type": "string"}, otherScalar}}
}

// described adds the sentence that an editor shows for a key.
func described(form schema, description string) schema {
	form["description"] = description
	return form
}

// written describes a value that is text of the given pattern, or one of the other forms, or empty.
// Text that names a variable always passes, since an editor cannot know what it will become.
func written(advice, pattern string, others ...schema) schema {
	text := schema{
		"type":    []string{"string", "null"},
		"pattern": `^\s*(` + pattern + `)\s*$|\$\{[A-Za-z_]\w*\}`,
		// Without this, yaml-language-server would show the pattern to the user.
		"errorMessage": advice,
	}
	return described(schema{"anyOf": append([]schema{text}, others...)}, advice)
}

// anyCase makes a pattern ignore letter case, for which JSON Schema has no flag. Its letters must be outside classes and escapes.
func anyCase(pattern string) string {
	return regexp.MustCompile(`[a-zA-Z]`).ReplaceAllStringFunc(pattern, func(letter string) string {
		return "[" + strings.ToLower(letter) + strings.ToUpper(letter) + "]"
	})
}
