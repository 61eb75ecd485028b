package health

import "fmt"

// StatusRows returns the table of statuses as the manual has it.
func StatusRows() (rows []string) {
	for _, rule := range statuses {
		rows = append(rows, fmt.Sprintf("| %s | `%s` |", rule.when, rule.status))
	}
	return rows
}

// CauseRows returns the table of causes as the manual has it.
func CauseRows() (rows []string) {
	helps := map[remedy]string{start: "Yes", moreMembers: "Yes", repair: "No"}
	for _, rule := range causes {
		rows = append(rows, fmt.Sprintf("| %s | `%s` | %s |", rule.when, rule.cause, helps[rule.remedy]))
	}
	return rows
}
