package pages

import (
	"cmp"
	"iter"
	"maps"
	"math/bits"
	"slices"
)

// Remains are the leaves of a damaged file. They are found by their looks, so a damaged branch hides none.
type Remains struct {
	// Tables has every table's name that any page holds, in use or not.
	Tables []string

	file   *File
	leaves []leaf
}

// Entry is a key and a value as a leaf holds them. Only a checksum of the caller's can tell whether they are whole.
type Entry struct {
	Key, Value []byte
	// Doubtful says that the page may have been free, so that the entry may have been deleted or replaced.
	Doubtful bool
}

type leaf struct {
	id       uint64
	doubtful bool
	firstKey string
}

// use says whether a page held part of the last commit.
type use int

const (
	unused use = iota
	inUse
	doubtful
)

// Remains finds the leaves that were, or may have been, in use.
// TreeIsRight says that the survey visited just the rows that the file should have.
func (f *File) Remains(survey *Survey, treeIsRight bool) *Remains {
	r, names := &Remains{file: f}, map[string]bool{}
	for id := uint64(headerPages); f.offsetOf(id) < f.size; id++ {
		p := page(f.read(f.offsetOf(id), f.header.pageSize))
		if !p.looksLikeLeaf(id) {
			continue
		}
		for _, e := range p.likelyElements() {
			if e.flags == tableFlag {
				names[string(p.keyIfThere(e))] = true
			}
		}
		if use := survey.useOf(id, treeIsRight); use != unused {
			r.leaves = append(r.leaves, leaf{id, use == doubtful, string(p.keyIfThere(p.leafElement(0)))})
		}
	}
	r.Tables = slices.Sorted(maps.Keys(names))
	// Doubtful leaves come first, so that the others overrule them. Key order then packs a new file tightly.
	slices.SortStableFunc(r.leaves, func(a, b leaf) int {
		switch {
		case a.doubtful == b.doubtful:
			return cmp.Compare(a.firstKey, b.firstKey)
		case a.doubtful:
			return -1
		}
		return 1
	})
	return r
}

// useOf has two witnesses, the trees and the list of free pages, and one flipped bit spoils only
// one of them. A file that is cut short may have lost both, and only then is a page in doubt.
func (s *Survey) useOf(id uint64, treeIsRight bool) use {
	hasHeader := s.file.header.root != 0
	switch {
	case hasHeader && id >= s.file.header.pages:
		return unused // A commit that never finished wrote it.
	case treeIsRight && s.named[id]:
		return inUse
	case treeIsRight, s.free[id]:
		return unused
	case s.free != nil, s.named[id]:
		return inUse
	}
	return doubtful
}

// Entries yields those of every leaf. The doubtful ones come first.
func (r *Remains) Entries(yield func(Entry) bool) {
	f := r.file
	for _, l := range r.leaves {
		offset := f.offsetOf(l.id)
		p := page(f.read(offset, f.header.pageSize))
		if !p.looksLikeLeaf(l.id) {
			continue // The disk no longer reads it.
		}
		for _, start := range p.leafStarts() {
			for key, value := range f.entriesOf(p[start:], offset+start) {
				if !yield(Entry{key, value, l.doubtful}) {
					return
				}
			}
		}
	}
}

// entriesOf yields the keys and values of the leaf that starts at an offset of the file.
func (f *File) entriesOf(p page, offset int64) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		length := int64(len(p)) + f.offsetOf(p.overflow())
		var previous element
		for _, e := range p.likelyElements() {
			// A damaged distance can lead to an earlier form of the same row, on a free page nearby.
			astray := e.key >= length && e.key != previous.end
			previous = e
			if astray {
				continue
			}
			if key, value, ok := f.readEntry(p, offset, e); ok && !yield(key, value) {
				return
			}
		}
	}
}

// readEntry reads on past the page if need be, without relying on the page's word for its own length.
func (f *File) readEntry(p page, offset int64, e element) (key, value []byte, ok bool) {
	if e.end <= int64(len(p)) {
		return p[e.key:e.value], p[e.value:e.end], true
	}
	if offset+e.end > f.size {
		return nil, nil, false
	}
	data := f.read(offset+e.key, e.end-e.key)
	if int64(len(data)) < e.end-e.key {
		return nil, nil, false
	}
	return data[:e.value-e.key], data[e.value-e.key:], true
}

// leafStarts returns where leaves start in a leaf: at 0, and in a leaf of the root's tree, wherever
// a small table lies. bbolt splits such a leaf soon enough that all of them start in its first page.
func (p page) leafStarts() []int64 {
	starts := []int64{0}
	if !slices.ContainsFunc(p.likelyElements(), func(e element) bool { return e.flags == tableFlag }) {
		return starts
	}
	const smallTablesID = 0
	for start := int64(pageHeaderSize); start < int64(len(p)); start++ {
		if p[start:].looksLikeLeaf(smallTablesID) {
			starts = append(starts, start)
		}
	}
	return starts
}

// looksLikeLeaf wants two signs out of three of a leaf, since one may be damaged.
func (p page) looksLikeLeaf(id uint64) bool {
	if len(p) < pageHeaderSize+elementSize {
		return false
	}
	rightID := p.id() == id
	rightLayout := p.count() > 0 && p.leafElement(0).key == elementOffset(p.count())
	switch wrongBitsOfKind := bits.OnesCount16(p.kind() ^ leafKind); wrongBitsOfKind {
	case 0:
		return rightID || rightLayout
	case 1:
		return rightID && rightLayout
	}
	// The bytes just before a small table's leaf show the other two signs as well.
	return false
}

// likelyElements returns a leaf's elements, and perhaps some that are none. The first key starts
// where the elements end, which gives their number even if the count is damaged.
func (p page) likelyElements() []element {
	before := (p.leafElement(0).key - pageHeaderSize) / elementSize
	elements := make([]element, min(max(int64(p.count()), before), int64(p.room())))
	for i := range elements {
		elements[i] = p.leafElement(i)
	}
	return elements
}

// keyIfThere returns nil for a key that does not lie in the page.
func (p page) keyIfThere(e element) []byte {
	if e.value > int64(len(p)) {
		return nil
	}
	return p[e.key:e.value]
}
