package cli

import (
	"fmt"
	"strings"
)

// Format is the shape of a command's output. It is a flag's value.
type Format string

// The formats.
const (
	Table Format = "table"
	JSON  Format = "json"
	CSV   Format = "csv"
)

// Set reads the flag.
func (f *Format) Set(name string) error {
	*f = Format(strings.ToLower(name))
	if *f != Table && *f != JSON && *f != CSV {
		return fmt.Errorf("write %s, %s or %s", Table, JSON, CSV)
	}
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type names the flag's value in the help.
func (*Format) Type() string { return "table|json|csv" }
