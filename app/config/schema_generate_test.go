package config

// The generator of the JSON Schemas is in test files, so that it can share the
// decoder's walk and still stay out of the binary.

import (
	"encoding/json"
	goflag "flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"lagwatch/alert/route"
)

var update = goflag.Bool("update", false, "write the generated schemas to configs")

const (
	mainSchema = "configs/lagwatch.schema.json"
	teamSchema = "configs/team.schema.json"
)

func TestTheSchemasAreCurrent(t *testing.T) {
	for _, file := range []struct {
		name, title string
		options     reflect.Type
	}{
		{mainSchema, "lagwatch configuration", reflect.TypeFor[Config]()},
		{teamSchema, "lagwatch team file", reflect.TypeFor[route.Team]()},
	} {
		want, err := generateSchema(file.title, file.options)
		if err != nil {
			t.Fatal(err)
		}
		if *update {
			if err := os.WriteFile(filepath.Join("..", "..", file.name), want, 0o644); err != nil {
				t.Fatal(err)
			}
		} else if readText(t, file.name) != string(want) {
			t.Errorf("%s is stale; run go generate ./app/config", file.name)
		}
	}
}

func TestAScalarOfAnUnknownTypeStopsTheGenerator(t *testing.T) {
	type colour string
	type options struct {
		Colours []colour `koanf:"colours"`
	}
	_, err := generateSchema("", reflect.TypeFor[options]())
	if err == nil || !strings.Contains(err.Error(), "config.colour") {
		t.Errorf("got %v, want an error that names the type", err)
	}
}

// schema is a JSON Schema, or a part of one.
type schema = map[string]any

// generateSchema uses draft 7, which is the one that most editors support.
func generateSchema(title string, options reflect.Type) ([]byte, error) {
	g := generator{definitions: schema{}}
	root := g.block(options)
	if len(g.unknown) > 0 {
		return nil, fmt.Errorf("the schema has no form for %v; add one to scalarSchemas or to enumerations", g.unknown)
	}
	root["$schema"] = "http://json-schema.org/draft-07/schema#"
	root["$comment"] = "This file is generated from lagwatch's options by go generate ./app/config."
	root["title"] = title
	root["definitions"] = g.definitions
	content, err := json.MarshalIndent(root, "", "  ")
	return append(content, '\n'), err
}

// generator describes what decoder accepts. Its methods follow those of decode.go.
type generator struct {
	definitions schema
	unknown     []reflect.Type // These are the scalars that it met and could not describe.
}

// value follows decoder.decode.
func (g *generator) value(t reflect.Type) schema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case isScalar(t):
		return g.scalar(t)
	case t.Kind() == reflect.Slice:
		return oneOrList(g.value(t.Elem()))
	case t.Kind() == reflect.Map:
		return g.freeMap(t)
	}
	return g.define(t.String(), g.block(t))
}

// define stores a schema under a name and returns a reference to it, which keeps the files short.
func (g *generator) define(name string, definition schema) schema {
	g.definitions[name] = definition
	return schema{"$ref": "#/definitions/" + name}
}

func (g *generator) scalar(t reflect.Type) schema {
	if form, known := scalarSchemas()[t]; known {
		return g.define(t.String(), form)
	}
	for _, e := range enumerations() {
		if e.scalar == t {
			return g.define(t.String(), e.schema())
		}
	}
	g.unknown = append(g.unknown, t)
	return nil
}

// oneOrList follows decoder.decodeList.
func oneOrList(item schema) schema {
	list := schema{"type": []string{"array", "null"}, "items": notEmpty(item)}
	return schema{"anyOf": []schema{list, item}}
}

// notEmpty is for secrets, the items of a list and the values of a map, which have no default to fall back on.
func notEmpty(value schema) schema {
	// With allOf, which means the same here, yaml-language-server would complete a key without its colon.
	return schema{"anyOf": []schema{value}, "not": schema{"type": "null"}}
}

// freeMap follows decoder.decodeMap, in which the user chooses the keys.
func (g *generator) freeMap(t reflect.Type) schema {
	result := schema{"type": []string{"object", "null"}, "additionalProperties": notEmpty(g.value(t.Elem()))}
	if isSecret(reflect.Zero(t.Elem())) {
		result["patternProperties"] = schema{"_file$": g.secretFile(t.Elem())}
	}
	return result
}

// block follows decoder.decodeStruct.
func (g *generator) block(t reflect.Type) schema {
	options := reflect.New(t)
	properties := schema{}
	for key, field := range fieldsOf(options.Elem()) {
		choices, isEnumerated := enumerationOf(options, field)
		switch {
		case isSecret(field) && strings.HasSuffix(key, "_file"):
			properties[key] = g.secretFile(field.Type())
		case isEnumerated:
			properties[key] = choices.schema()
		default:
			properties[key] = g.value(field.Type())
		}
	}
	return schema{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}
}

// secretFile follows decoder.decodeSecretFile, which takes a list of one even for a single secret.
func (g *generator) secretFile(secret reflect.Type) schema {
	path := notEmpty(anyText())
	list := schema{"type": "array", "items": path, "minItems": 1}
	if secret.Kind() == reflect.Slice {
		return g.define("secretFiles", described(schema{"anyOf": []schema{list, path}}, secretFilesDescription))
	}
	list["maxItems"] = 1
	return g.define("secretFile", described(schema{"anyOf": []schema{path, list}}, secretFileDescription))
}
