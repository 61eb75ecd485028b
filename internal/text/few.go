package text

import "strings"

// Few lists the first of some names as a Line, and counts the rest: "a, b and 3 more".
func Few(names []string, most int) string {
	list := strings.Join(names[:min(most, len(names))], ", ")
	if more := len(names) - most; more > 0 {
		list += " and " + Count(int64(more)) + " more"
	}
	return Line(list)
}
