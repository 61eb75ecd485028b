package route

import (
	"fmt"
	"slices"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/collector/health"
)

// maxFileReceivers bounds what one team file can cost, since each address has an outbox and may have a template.
const maxFileReceivers = 100

// Team is one entry of the teams list, or the content of a team file.
type Team struct {
	alert.Team `koanf:",squash"`

	Receivers notify.Receivers `koanf:"receivers"` // its own, which hear of no other team
	Notify    []string         `koanf:"notify"`    // top-level receivers that hear too
	Mute      []Mute           `koanf:"mute"`
}

// Validate reports the first setting that cannot work beside the top-level receivers.
func (t *Team) Validate(topLevel notify.Receivers) error {
	if err := t.Team.Validate(); err != nil {
		return err
	}
	if t.File != "" && t.Receivers.Addresses() > maxFileReceivers {
		return fmt.Errorf("receivers: a team file may have at most %d, counting each email address and Alertmanager URL", maxFileReceivers)
	}
	validate := t.Receivers.Validate
	if t.LastGood {
		validate = t.Receivers.Revalidate
	}
	if err := validate(); err != nil {
		return fmt.Errorf("receivers%w", err)
	}
	usable := slices.Concat(t.Receivers, topLevel)
	for _, name := range t.Notify {
		if _, err := findReceiver(name, usable); err != nil {
			return fmt.Errorf("notify: %w", err)
		}
	}
	if err := checkNotify(t.Rules, usable); err != nil {
		return err
	}
	_, err := newSchedule(t.Mute)
	return err
}

// Teams are in the order in which they claim groups. One whose file is too broken to name it has no name.
type Teams []Team

func (ts Teams) alerting() []alert.Team {
	teams := make([]alert.Team, len(ts))
	for i := range ts {
		teams[i] = ts[i].Team
	}
	return teams
}

// Owners returns what the teams own.
func (ts Teams) Owners() *health.Teams { return alert.Owners(ts.alerting()) }

// Broken returns the teams whose files have a fault.
func (ts Teams) Broken() (broken []Owner) {
	for i := range ts {
		if ts[i].Fault != "" {
			broken = append(broken, Owner{Team: ts[i].Name, File: ts[i].File})
		}
	}
	return broken
}

// Receivers returns the top-level receivers, and then each team's.
func (ts Teams) Receivers(topLevel notify.Receivers) notify.Receivers {
	all := slices.Clone(topLevel)
	for i := range ts {
		for _, to := range ts[i].Receivers {
			to.Team, to.TeamFile = ts[i].Name, ts[i].File
			all = append(all, to)
		}
	}
	return all
}
