package pages

import (
	"bytes"
	"errors"
	"fmt"
)

// Survey is what a walk of the file's trees found.
type Survey struct {
	// Fault is the first damage that was found. If it is nil, bbolt can be trusted with the file.
	Fault error
	// Tables has the names in the root's tree.
	Tables []string

	file   *File
	faults int
	whole  map[string]bool // These tables' trees have no fault.
	named  map[uint64]bool // A header, a branch or a table's entry points to these pages.
	used   map[uint64]bool // These are the pages that were read, with those that they run on into.
	free   map[uint64]bool // It is nil if the list of free pages is unreadable.
}

// IsWhole reports whether the walk reached every row of a table.
func (s *Survey) IsWhole(table string) bool { return s.whole[table] }

// Survey walks the trees, and carries on after a fault with what it can still reach. It visits each row on its way.
func (f *File) Survey(visit func(table, key, value []byte)) *Survey {
	s := &Survey{file: f, whole: map[string]bool{}, named: map[uint64]bool{}, used: map[uint64]bool{}}
	if wanted := f.offsetOf(f.header.pages); f.size < wanted {
		s.fail(fmt.Errorf("it is cut short at %d of %d bytes", f.size, wanted))
	}
	if f.headerFault != nil {
		s.fail(f.headerFault)
	}
	if f.header.root == 0 {
		return s
	}
	// The list comes first, so that a branch that wrongly points to its page cannot spoil it.
	if err := s.readFreeList(); err != nil {
		s.fail(fmt.Errorf("its list of free pages %w", err))
	}
	root := tree{survey: s, flags: tableFlag, visit: func(name, entry []byte) { s.walkTable(name, entry, visit) }}
	root.walk(f.header.root, nil)
	for id := uint64(headerPages); id < f.header.pages && s.Fault == nil; id++ {
		if s.used[id] == s.free[id] {
			s.fail(fmt.Errorf("page %d is both used and free, or neither", id))
		}
	}
	return s
}

func (s *Survey) fail(fault error) {
	s.faults++
	if s.Fault == nil {
		s.Fault = fault
	}
}

// readPage returns a page with those that it runs on into. It reads none twice, so that no walk can go in circles.
func (s *Survey) readPage(id uint64) (page, error) {
	f := s.file
	if id < headerPages || id >= f.header.pages {
		return nil, errors.New("is outside the file")
	}
	s.named[id] = true
	p := page(f.read(f.offsetOf(id), f.header.pageSize))
	if len(p) < pageHeaderSize {
		return nil, errors.New("cannot be read")
	}
	last := id + p.overflow()
	switch {
	case p.id() != id:
		return nil, errors.New("has another's id")
	case last >= f.header.pages:
		return nil, errors.New("runs past its end")
	}
	for part := id; part <= last; part++ {
		if s.used[part] {
			return nil, errors.New("is used twice")
		}
		s.used[part] = true
	}
	return append(p, f.read(f.offsetOf(id+1), f.offsetOf(p.overflow()))...), nil
}

func (s *Survey) walkTable(name, entry []byte, visit func(table, key, value []byte)) {
	s.Tables = append(s.Tables, string(name))
	faultsBefore := s.faults
	rows := tree{survey: s, visit: func(key, value []byte) { visit(name, key, value) }}
	switch {
	case len(entry) == tableHeaderSize:
		rows.walk(order.Uint64(entry), nil)
	case !holdsALeaf(entry):
		s.fail(fmt.Errorf("the entry of table %.20q is unreadable", name))
	default:
		if err := rows.walkPage(entry[tableHeaderSize:], nil); err != nil {
			s.fail(fmt.Errorf("table %.20q %w", name, err))
		}
	}
	s.whole[string(name)] = s.faults == faultsBefore
}

func holdsALeaf(entry []byte) bool {
	return len(entry) >= tableHeaderSize+pageHeaderSize && order.Uint64(entry) == 0 && page(entry[tableHeaderSize:]).kind() == leafKind
}

// tree is a walk of one tree in key order.
type tree struct {
	survey  *Survey
	flags   uint32 // Each entry of its leaves must have these.
	visit   func(key, value []byte)
	lastKey []byte
}

// walk visits all under a page. FirstKey is what the branch above says that it starts with, or nil for a root.
func (t *tree) walk(id uint64, firstKey []byte) {
	p, err := t.survey.readPage(id)
	if err == nil {
		err = t.walkPage(p, firstKey)
	}
	if err != nil {
		t.survey.fail(fmt.Errorf("page %d %w", id, err))
	}
}

// walkPage visits what it can, and returns a fault of the page itself.
func (t *tree) walkPage(p page, firstKey []byte) error {
	elements, fault := p.elements()
	for i, e := range elements {
		key := p[e.key:e.value]
		if i == 0 && firstKey != nil && !bytes.Equal(key, firstKey) {
			fault = errors.New("does not start where its branch says")
		}
		if p.kind() == branchKind {
			t.walk(e.child, key)
			continue
		}
		if e.flags != t.flags || bytes.Compare(key, t.lastKey) <= 0 {
			fault = errors.New("has an entry of the wrong kind or out of order")
		}
		t.lastKey = key
		t.visit(key, p[e.value:e.end])
	}
	return fault
}

func (s *Survey) readFreeList() error {
	const (
		idSize = 8
		// longList in a page's count says that the true count comes before the ids.
		longList = 0xFFFF
	)
	p, err := s.readPage(s.file.header.freeList)
	if err != nil {
		return err
	}
	count, ids := uint64(p.count()), p[pageHeaderSize:]
	if count == longList && len(ids) >= idSize {
		count, ids = order.Uint64(ids), ids[idSize:]
	}
	if p.kind() != freeListKind || count > uint64(len(ids)/idSize) {
		return errors.New("is unreadable")
	}
	free := make(map[uint64]bool, count)
	for i := range count {
		id := order.Uint64(ids[i*idSize:])
		if id < headerPages || id >= s.file.header.pages || free[id] {
			return errors.New("names a page twice, or one outside the file")
		}
		free[id] = true
	}
	s.free = free
	return nil
}
