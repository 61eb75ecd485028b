package alert

import (
	"errors"
	"fmt"
	"strings"

	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// Team is what a team adds to the alerts about its groups and topics.
type Team struct {
	health.Team `koanf:",squash"`

	File  string `koanf:"-"` // empty for a team of the main file
	Fault string `koanf:"-"` // why its file cannot be used as it is now
	// LastGood says that a team with a fault is as its file last was, and not only what it owns.
	LastGood bool `koanf:"-"`
}

// ValidateOwnership reports a fault in the name, or in what the team owns.
func (t *Team) ValidateOwnership() error {
	switch {
	case t.Name == "" || len(t.Name) > maxRuleName || strings.TrimSpace(text.Line(t.Name)) != t.Name:
		return fmt.Errorf("name: write one line of at most %d characters, such as payments", maxRuleName)
	case len(t.Groups)+len(t.Topics) == 0:
		return errors.New("groups: missing; write a pattern for the team's groups, such as payments-.*")
	}
	return nil
}
