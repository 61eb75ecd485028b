package setting

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// maxLiteral bounds the cost of a look-up.
const maxLiteral = 64

// Index finds which of many patterns may match a name, without trying each. It
// files them under the literal text that every match contains. The zero value is empty.
type Index struct {
	ids     map[string][]int // by literal
	lengths []int            // of the literals, sorted
}

// Add files patterns under an id. An empty list is a candidate for every name.
func (x *Index) Add(id int, patterns Patterns) {
	if len(patterns) == 0 {
		x.AddLiteral(id, "")
	}
	for _, p := range patterns {
		for _, literal := range p.literals {
			x.AddLiteral(id, literal)
		}
	}
}

// AddLiteral makes an id a candidate for every name that contains the literal.
func (x *Index) AddLiteral(id int, literal string) {
	if x.ids == nil {
		x.ids = map[string][]int{}
	}
	literal = literal[:min(len(literal), maxLiteral)]
	x.ids[literal] = append(x.ids[literal], id)
	if i, found := slices.BinarySearch(x.lengths, len(literal)); !found {
		x.lengths = slices.Insert(x.lengths, i, len(literal))
	}
}

// Candidates returns, in order, the ids that may match a name. The caller tests each.
func (x *Index) Candidates(name string) []int {
	ids := slices.Clone(x.ids[""])
	for _, length := range x.lengths {
		for at := 0; length > 0 && at+length <= len(name); at++ {
			ids = append(ids, x.ids[name[at:at+length]]...)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// literals returns texts of which every match contains one. That may be the empty text.
func literals(re *syntax.Regexp) []string {
	best := []string{""}
	switch re.Op {
	case syntax.OpLiteral:
		// RuneError also matches any byte that is not UTF-8.
		if re.Flags&syntax.FoldCase == 0 && !slices.Contains(re.Rune, utf8.RuneError) {
			best = []string{string(re.Rune)}
		}
	case syntax.OpCapture, syntax.OpPlus:
		best = literals(re.Sub[0])
	case syntax.OpAlternate:
		best = nil
		for _, branch := range re.Sub {
			best = append(best, literals(branch)...)
		}
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if found := literals(part); shortest(found) > shortest(best) {
				best = found
			}
		}
	}
	return best
}

func shortest(texts []string) int {
	return len(slices.MinFunc(texts, func(a, b string) int { return len(a) - len(b) }))
}
