package health

import (
	"fmt"
	"slices"
	"testing"
)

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

// StatusSentences returns the sentence of each row of the table of statuses.
func StatusSentences() (sentences []string) {
	for _, rule := range statuses {
		sentences = append(sentences, rule.when)
	}
	return sentences
}

// CauseSentences returns the sentence of each row of the table of causes.
func CauseSentences() (sentences []string) {
	for _, rule := range causes {
		sentences = append(sentences, rule.when)
	}
	return sentences
}

// Decisions holds the sentences of the rows that have fitted. A search ends at the first row that fits, so these rows decided.
type Decisions struct {
	Statuses, Causes []string
}

// RecordDecisions watches both tables until the test ends. Every judge shares the tables, so the test must not be parallel.
func RecordDecisions(t *testing.T) *Decisions {
	plainStatuses, plainCauses := statuses, causes
	t.Cleanup(func() { statuses, causes = plainStatuses, plainCauses })
	statuses, causes = slices.Clone(statuses), slices.Clone(causes)

	decided := &Decisions{}
	for i, rule := range plainStatuses {
		statuses[i].fits = func(e *Evidence) bool {
			fits := rule.fits(e)
			if fits {
				decided.Statuses = append(decided.Statuses, rule.when)
			}
			return fits
		}
	}
	for i, rule := range plainCauses {
		causes[i].atFault = func(s *symptoms) partitions {
			atFault := rule.atFault(s)
			if len(atFault) > 0 {
				decided.Causes = append(decided.Causes, rule.when)
			}
			return atFault
		}
	}
	return decided
}
