package web

import (
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/app/view"
)

var errDamagedLink = errors.New("the link is damaged, and does not say which alerts it means; find them on the alerts page")

// silencesOfLink returns silences that together cover the alerts that a link names, and no others.
func silencesOfLink(query url.Values) (silenceList, error) {
	labels := labelsOfLink(query)
	sets, err := alertsOf(labels)
	if err != nil {
		return nil, err
	}
	for _, label := range slices.Sorted(maps.Keys(labels)) {
		sets = mergeOn(label, sets)
	}
	return present(sets, alertSet.matchers), nil
}

const clusterLabel = "kafka_cluster"

// labelsOfLink returns the values that notify.SilenceQuery gave for each label, or else those of the scope.
func labelsOfLink(query url.Values) map[string][]string {
	labels := map[string][]string{}
	for _, label := range append(notify.OwnLabels(), notify.ReceiverLabel, notify.TeamFileLabel) {
		if query.Has(label) {
			labels[label] = query[label]
		}
	}
	chosen := view.ParseFilter(query).Scope
	if chosen.Cluster != "" && !query.Has(clusterLabel) && !query.Has("alertname") { // An alert with no cluster must stay so.
		labels[clusterLabel] = []string{chosen.Cluster}
	}
	switch {
	case query.Has(notify.OwnerParameter):
		labels[notify.TeamLabel] = query[notify.OwnerParameter]
	case chosen.Team == view.NoTeam:
		labels[notify.TeamLabel] = []string{""}
	case chosen.Team != "": // The messages of earlier releases also gave an alert's team in this way.
		labels[notify.TeamLabel] = []string{chosen.Team}
	}
	return labels
}

// alertSet is the alerts that have one of the given values for each label. One silence can cover it.
type alertSet map[string][]string

// alertsOf returns a set for each alert. A label has either one value for them all, or one for each.
func alertsOf(labels map[string][]string) ([]alertSet, error) {
	count := 0
	for _, values := range labels {
		count = max(count, len(values))
	}
	if count > maxFormSilences {
		return nil, errDamagedLink
	}
	sets := make([]alertSet, count)
	for i := range sets {
		sets[i] = alertSet{}
		for label, values := range labels {
			switch len(values) {
			case 1:
				sets[i][label] = []string{values[0]}
			case count:
				sets[i][label] = []string{values[i]}
			default:
				return nil, errDamagedLink
			}
		}
	}
	return sets, nil
}

// mergeOn joins the sets that differ in this label alone. Joining any others
// would cover more: "a on x" and "b on y" would take in "a on y".
func mergeOn(label string, sets []alertSet) (merged []alertSet) {
	for _, set := range sets {
		i := slices.IndexFunc(merged, func(other alertSet) bool { return set.canJoin(other, label) })
		if i < 0 {
			merged = append(merged, set)
			continue
		}
		values := slices.Concat(merged[i][label], set[label])
		slices.Sort(values)
		merged[i][label] = slices.Compact(values)
	}
	return merged
}

func (set alertSet) canJoin(other alertSet, on string) bool {
	for label, values := range set {
		if label != on && !slices.Equal(values, other[label]) {
			return false
		}
	}
	return !slices.ContainsFunc(slices.Concat(set[on], other[on]), hasNoPattern)
}

// hasNoPattern reports whether no pattern can match the name alone, since
// patterns read every byte that is not UTF-8 as the replacement character.
func hasNoPattern(name string) bool { return strings.ContainsRune(name, utf8.RuneError) }

func (set alertSet) matchers() (matchers []route.Matcher) {
	for _, label := range slices.Sorted(maps.Keys(set)) {
		matchers = append(matchers, oneOf(label, set[label]))
	}
	return matchers
}

// oneOf returns a matcher for exactly these values. Names from Kafka may hold any character, so a pattern quotes them.
func oneOf(label string, values []string) route.Matcher {
	if len(values) == 1 {
		return route.Matcher{Name: label, Op: "=", Value: values[0]}
	}
	return route.Matcher{Name: label, Op: "=~", Value: strings.Join(present(values, regexp.QuoteMeta), "|")}
}
