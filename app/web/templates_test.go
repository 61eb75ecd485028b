package web

import (
	"io/fs"
	"testing"
)

// A page is parsed when it is first shown, so start-up would not reveal a mistake.
func TestEveryTemplateParses(t *testing.T) {
	paths, err := fs.Glob(files, "templates/*.html")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %v: %v", paths, err)
	}
	for _, path := range paths {
		parseOnce(path)() // it panics on an error
	}
}
