package text

import (
	"cmp"
	"slices"
	"strings"
)

const (
	maxSuggestions = 3
	maxLength      = 256 // comparing is quadratic, and nobody types a longer name
)

// Closest returns up to three candidates that resemble word, best first: those
// a few edits away, then those that hold it or that it holds. Case is ignored.
func Closest(word string, candidates []string) []string {
	word = strings.ToLower(word)
	allowed := 1 + len(word)/4
	distances := map[string]int{}
	var near []string
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		if len(word) > maxLength || len(lower) > maxLength {
			continue
		}
		distance := edits(word, lower)
		overlap := min(len(word), len(lower)) >= 3 && (strings.Contains(lower, word) || strings.Contains(word, lower))
		if distance <= allowed || overlap {
			distances[candidate] = distance
			near = append(near, candidate)
		}
	}
	slices.SortFunc(near, func(a, b string) int { return cmp.Or(distances[a]-distances[b], cmp.Compare(a, b)) })
	return near[:min(len(near), maxSuggestions)]
}

// edits is the Levenshtein distance between the bytes of a and b.
func edits(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
