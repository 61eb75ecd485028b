package statefile

import "lagwatch/internal/store"

// recognize tells the format of a damaged file that has lost its number, by how a group is stored.
// It returns 0 for any other row. A file with no group is taken to have the current format.
func recognize(table store.Table, row store.Row) int {
	if table != records && table != verdicts {
		return 0
	}
	group, ok := decode(row)
	if !ok || group["group"] == nil {
		return 0
	}
	switch {
	case table == verdicts && group["active_at"] != nil:
		return 3
	case table == verdicts:
		return 2
	}
	// Formats 1 and 2 both have a group's row in records. Only format 2 also has one in verdicts, and the higher answer counts.
	return 1
}
