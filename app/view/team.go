package view

// NoTeam is the value of a team filter that selects what nobody owns.
const NoTeam = "-"

// OwnedBy reports whether a team filter, which may be empty, selects what has that owner, or none.
func OwnedBy(filter, owner string) bool {
	return filter == "" || filter == owner || filter == NoTeam && owner == ""
}
