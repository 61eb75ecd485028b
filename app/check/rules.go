package check

import (
	"slices"
	"strings"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/internal/text"
)

// addIdleSwitches warns of each entry that turns off a name which no rule after it has, as a
// misspelt one does. An entry with a when is a rule of its own that is merely switched off.
func (s *Section) addIdleSwitches(where string, rules, after []alert.Rule) {
	for i, r := range rules {
		if r.IsEnabled() || len(r.When) > 0 {
			continue
		}
		names := alert.Builtins()
		for _, later := range slices.Concat(rules[i+1:], after) {
			if len(later.When) > 0 {
				names = append(names, later.Name)
			}
		}
		if slices.Contains(names, r.Name) {
			continue
		}
		hint := "put it before the rule that it is for, or remove it"
		if closest := text.Closest(r.Name, names); len(closest) > 0 {
			hint = "did you mean " + closest[0] + "?"
		}
		s.addf(markWarn, "%srules[%d]: %s is neither built in nor a later rule, so this turns nothing off; %s", where, i, r.Name, hint)
	}
}

// addUnheardWarnings warns if there are receivers, and all of them take only criticals.
func (s *Section) addUnheardWarnings(where string, receivers notify.Receivers) {
	takesWarnings := func(r notify.Receiver) bool { return r.Threshold() <= notify.Warning }
	if len(receivers) > 0 && !slices.ContainsFunc(receivers, takesWarnings) {
		s.addf(markWarn, "%sno receiver (%s) takes warnings, which by default is what a stalled or stopped group gets; add one, or set min_severity: warning",
			where, strings.Join(receivers.Names(), ", "))
	}
}
