// Command grafana writes lagwatch's Grafana dashboards to ./dashboards. It is
// not part of the lagwatch binary. Run it with "make generate".
//
// It writes the classic dashboard model, which the SDK marks deprecated,
// because Grafana before 12 reads no other.
package main

//go:generate go run .

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

const directory = "dashboards"

func main() {
	files, err := generate()
	if err != nil {
		log.Fatal(err)
	}
	for path, content := range files {
		if err := os.WriteFile(path, content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns each dashboard's JSON by its path.
func generate() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, builder := range []*board{overview(), groupDetail(), healthBoard()} {
		built, err := builder.Build()
		if err != nil {
			return nil, err
		}
		numberPanels(built.Panels)
		built.Links[0].Placement = nil // the SDK's default hides the links in a menu
		var content bytes.Buffer
		encoder := json.NewEncoder(&content)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(built); err != nil {
			return nil, fmt.Errorf("%s: %w", *built.Uid, err)
		}
		files[filepath.Join(directory, *built.Uid+".json")] = content.Bytes()
	}
	return files, nil
}

// numberPanels gives each panel the id that links to it need.
func numberPanels(panels []dashboard.PanelOrRowPanel) {
	for i, p := range panels {
		if id := uint32(i + 1); p.Panel != nil {
			p.Panel.Id = &id
		} else {
			p.RowPanel.Id = id
		}
	}
}
