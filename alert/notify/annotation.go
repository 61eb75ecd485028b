package notify

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"lagwatch/internal/outbound"

	"github.com/prometheus/common/model"
)

// These keep a rule's and a team's annotations together inside a Discord message.
const (
	maxAnnotations     = 10
	maxAnnotationName  = 40
	maxAnnotationBytes = 1000 // of all the values
)

// ownAnnotations lists the annotations that only lagwatch may write. It also writes "together", which a rule may replace.
func ownAnnotations() []string {
	return []string{"summary", "description", "advice", "cause", "commands", "incident", "runbook_url", "lag", "lag_seconds", "retention_headroom_seconds", "recovered"}
}

// ValidateAnnotations reports the first of a rule's or a team's that a message cannot carry.
func ValidateAnnotations(annotations map[string]string) error {
	size := 0
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		switch size += len(annotations[key]); {
		case !model.LegacyValidation.IsValidLabelName(key) || len(key) > maxAnnotationName:
			return fmt.Errorf("annotations.%.80s: write a name of at most %d letters, digits and underscores that starts with a letter", key, maxAnnotationName)
		case slices.Contains(ownAnnotations(), key):
			return fmt.Errorf("annotations.%s: lagwatch writes this one itself; choose another name, or for a runbook use the key runbook_url", key)
		case strings.TrimSpace(annotations[key]) == "":
			return fmt.Errorf("annotations.%s: it is empty; give it a value or leave it out", key)
		case len(annotations[key]) > MaxLink:
			return fmt.Errorf("annotations.%s: write at most %d bytes, and link to the rest", key, MaxLink)
		}
	}
	if len(annotations) > maxAnnotations || size > maxAnnotationBytes {
		return fmt.Errorf("annotations: give at most %d, of %d bytes in all", maxAnnotations, maxAnnotationBytes)
	}
	return nil
}

// annotationLines has a line for each of an alert's annotations, but for those that except has too.
func (a *Alert) annotationLines(except map[string]string) (lines []line) {
	for _, key := range slices.Sorted(maps.Keys(a.Annotations)) {
		value := strings.Join(strings.Fields(a.Annotations[key]), " ")
		switch {
		case except[key] == a.Annotations[key]:
		case outbound.IsWebAddress(value) && !strings.Contains(value, " "):
			lines = append(lines, line{link(key, value)})
		default:
			lines = append(lines, line{{text: key + ":", bold: true}, words(" " + value)})
		}
	}
	return lines
}
