package lag

import (
	"slices"
	"sort"
)

// point is what a probe taught us. The broker answers a time with the first
// record stamped at or after it, so all before that record are stamped earlier.
type point struct {
	offset  int64
	stamp   instant // never if no record matched, and offset is then E
	ceiling instant // no earlier offset is stamped later than this
	used    bool    // a search looked at it during this poll
}

// points are a partition's answers, sorted by offset and shared by its groups.
type points []point

func (ps points) firstAfter(offset int64) int {
	return sort.Search(len(ps), func(i int) bool { return ps[i].offset > offset })
}

func (ps *points) add(p point) {
	i := ps.firstAfter(p.offset)
	if i > 0 && (*ps)[i-1].offset == p.offset {
		(*ps)[i-1].stamp = max((*ps)[i-1].stamp, p.stamp)
	} else {
		*ps = slices.Insert(*ps, i, p)
	}
	for i--; i >= 0 && (*ps)[i].ceiling > p.ceiling; i-- {
		(*ps)[i].ceiling = p.ceiling
	}
}

// around returns the last record known at or before offset, and the first point
// after it. Either may be nil.
func (ps points) around(offset int64) (lower, upper *point) {
	i := ps.firstAfter(offset)
	if i < len(ps) {
		upper = &ps[i]
		upper.used = true
	}
	for i--; i >= 0; i-- {
		if ps[i].stamp != never {
			ps[i].used = true
			return &ps[i], upper
		}
	}
	return nil, upper
}

func (ps *points) dropUnused() {
	*ps = slices.DeleteFunc(*ps, func(p point) bool { return !p.used })
	for i := range *ps {
		(*ps)[i].used = false
	}
	if len(*ps) == 0 {
		*ps = nil
	}
}
