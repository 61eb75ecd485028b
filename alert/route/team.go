package route

import (
	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/collector/health"
)

// Team is one entry of the teams list, or the content of a team file.
type Team struct {
	alert.Team `koanf:",squash"`
}

// Validate reports the first setting that cannot work beside the top-level receivers.
func (t *Team) Validate(notify.Receivers) error {
	return t.ValidateOwnership()
}

// Teams are in the order in which they claim groups. One whose file is too broken to name it has no name.
type Teams []Team

// Owners returns what the teams own.
func (ts Teams) Owners() *health.Teams {
	var owners []health.Team
	for i := range ts {
		if ts[i].Name != "" {
			owners = append(owners, ts[i].Team.Team)
		}
	}
	return health.NewTeams(owners)
}
