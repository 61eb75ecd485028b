package statefile

import "lagwatch/internal/store"

// recognize tells the format of a damaged file that has lost its number, from one of its rows. The highest
// answer counts. It returns 0 for a row that does not tell, and a file with no other is taken to have the current format.
func recognize(table store.Table, row store.Row) int {
	switch table {
	case liveIncidents, outboxes, byID:
		return 3
	case openIncidents, deliveries, byBeginning:
		return 2
	case alerts, queued:
		return 1
	case records, verdicts:
		return recognizeGroup(table, row)
	}
	return 0
}

func recognizeGroup(table store.Table, row store.Row) int {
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
	// Formats 1 and 2 both have a group's row in records. Only format 2 also has one in verdicts.
	return 1
}
