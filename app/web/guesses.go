package web

import (
	"slices"

	"lagwatch/collector/health"
)

// UnusualGuesses is for a row in a group's list of topics, where the default allowance on every line would bury the rest.
func (r consumptionRow) UnusualGuesses() []string {
	return slices.DeleteFunc(r.Guesses(), func(guess string) bool {
		return guess == r.AllowanceReason && r.AllowanceSource == health.FromStallWindow
	})
}

// ShownGuesses gives the guesses about the topic that is shown. Its evidence may be a guess too, so
// that comes first if neither the heading nor this page of the list of topics has it.
func (page groupDetail) ShownGuesses() []string {
	shown := page.Shown
	isListed := slices.ContainsFunc(page.TopicRows, func(r consumptionRow) bool { return r.Topic == shown.Topic })
	if isListed || shown.Topic == page.WorstTopic.Value {
		return shown.Guesses()
	}
	return append([]string{shown.Evidence}, shown.Guesses()...)
}
