package config

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"lagwatch/alert/route"
)

const teamExample = "configs/team.yaml"

// compileSchema reads a schema as it is shipped, and checks it against its draft.
func compileSchema(t *testing.T, name string) *jsonschema.Schema {
	t.Helper()
	compiled, err := jsonschema.NewCompiler().Compile(path.Join("..", "..", name))
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

// asJSON reads YAML as an editor does, with numbers and booleans, and with aliases and merges written out.
func asJSON(t *testing.T, text string) (document any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return document
}

// examplesBySchema returns the examples that each schema must accept, by where they are.
func examplesBySchema(t *testing.T) map[string]map[string]any {
	mainFiles := map[string]any{}
	for where, text := range examples(t) {
		mainFiles[where] = asJSON(t, text)
	}
	teamFiles := map[string]any{teamExample: asJSON(t, readText(t, teamExample))}
	for where, text := range fencedBlocks(t, "yml") {
		block, _ := asJSON(t, text).(map[string]any)
		// The values of the Helm chart hold a main file under this key.
		if mainFile, isHelm := block["config"]; isHelm {
			mainFiles[where] = mainFile
		} else if isTeamFile(block, text) {
			teamFiles[where] = block
		}
	}
	if len(teamFiles) == 1 {
		t.Fatal("no team file was found in the manual")
	}
	return map[string]map[string]any{mainSchema: mainFiles, teamSchema: teamFiles}
}

// isTeamFile tells a team file from other programs' YAML, which has the same fence.
// Half of the keys are enough, so that an example with a misspelt key is still checked.
func isTeamFile(block map[string]any, text string) bool {
	// Prometheus's rule files have groups too, and Alertmanager's configuration has receivers.
	isForPrometheus := strings.Contains(text, "expr:") || strings.Contains(text, "_configs:")
	teamKeys, known := fieldsOf(reflect.ValueOf(new(route.Team)).Elem()), 0
	for key := range block {
		if teamKeys[key].IsValid() {
			known++
		}
	}
	return !isForPrometheus && known > 0 && 2*known >= len(block)
}

func TestEveryExamplePassesItsSchema(t *testing.T) {
	for name, documents := range examplesBySchema(t) {
		validator := compileSchema(t, name)
		for where, document := range documents {
			if err := validator.Validate(document); err != nil {
				t.Errorf("%s: %v", where, err)
			}
		}
	}
}

func TestAMisspeltKeyInAnyExampleFailsItsSchema(t *testing.T) {
	for name, documents := range examplesBySchema(t) {
		validator, tried := compileSchema(t, name), 0
		for where, document := range documents {
			misspellEachKey(document, func(misspelt string) {
				tried++
				err := validator.Validate(document)
				if !strings.Contains(fmt.Sprint(err), "'"+misspelt+"' not allowed") {
					t.Errorf("%s: got %v, want %s to be refused", where, err, misspelt)
				}
			})
		}
		if tried < len(documents) {
			t.Errorf("%s: only %d keys were tried in %d examples", name, tried, len(documents))
		}
	}
}

// misspellEachKey doubles the first letter of one key at a time, calls check, and puts the key back.
func misspellEachKey(node any, check func(misspelt string)) {
	freeForm := []string{"labels", "annotations", "headers", "extensions"}
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			misspellEachKey(item, check)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			value, misspelt := node[key], key[:1]+key
			delete(node, key)
			node[misspelt] = value
			check(misspelt)
			delete(node, misspelt)
			node[key] = value
			if !slices.Contains(freeForm, key) {
				misspellEachKey(value, check)
			}
		}
	}
}

func TestEveryExampleFileNamesItsSchema(t *testing.T) {
	want := map[string]string{teamExample: teamSchema}
	for where := range examples(t) {
		if _, err := fs.Stat(repository(), where); err == nil { // The other examples are parts of files.
			want[where] = mainSchema
		}
	}
	for file, schemaFile := range want {
		line := regexp.MustCompile(`^# yaml-language-server: \$schema=(\S+)\n`).FindStringSubmatch(readText(t, file))
		if line == nil {
			t.Errorf("the first line of %s names no schema", file)
			continue
		}
		got := path.Join(path.Dir(file), line[1])
		// The packages put this file in /etc, away from the schemas.
		if file == "configs/systemd/lagwatch.yaml" {
			got, schemaFile = line[1], path.Join("/usr/share/lagwatch", path.Base(schemaFile))
		}
		if got != schemaFile {
			t.Errorf("%s names the schema %s, want %s", file, got, schemaFile)
		}
	}
}

func TestTheExampleTeamFileLoads(t *testing.T) {
	s := newSite(t, oneCluster)
	s.write("teams/payments.yaml", readText(t, teamExample))
	teams := s.loadWith(Sources{Offline: true}, All).Teams
	if len(teams) != 1 || teams[0].Fault != "" {
		t.Errorf("got %+v, want one team with no fault", teams)
	}
}
