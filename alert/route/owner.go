package route

import (
	"slices"

	"lagwatch/alert/notify"
)

// Owner is the team of a receiver, and is empty for a top-level one. Its JSON is
// part of the state file's format. Nil is the unknown owner of older state.
type Owner struct {
	Team string `json:"team,omitzero"`
	File string `json:"file,omitzero"`
}

func ownerOf(to *notify.Receiver) *Owner { return &Owner{to.Team, to.TeamFile} }

// sameTeam allows for a team that was renamed, or moved to another file.
func (o *Owner) sameTeam(other Owner) bool {
	sameName := o.Team != "" && o.Team == other.Team
	sameFile := o.File != "" && o.File == other.File
	return sameName || sameFile
}

// PassesTo reports whether what was kept for o's receiver may go to next's receiver
// of the same name. Broken lists the teams whose files have a fault.
func (o *Owner) PassesTo(next *Owner, broken []Owner) bool {
	if o == nil || *o == *next {
		return true
	}
	// While its own file is broken, another file with the team's name may be a copy.
	fileIsBroken := slices.ContainsFunc(broken, func(b Owner) bool { return b.File == o.File })
	return !fileIsBroken && o.sameTeam(*next)
}

// MayReturn reports whether o's receivers may be missing only because a team file is broken.
func (o *Owner) MayReturn(broken []Owner) bool {
	if o == nil {
		return len(broken) > 0
	}
	return slices.ContainsFunc(broken, o.sameTeam)
}
