package pages

import "errors"

// A page starts with its id, its kind, its number of elements, and how many further pages it runs on into.
const (
	kindAt         = 8
	countAt        = 10
	overflowAt     = 12
	pageHeaderSize = 16
)

// These are the kinds of page.
const (
	branchKind   = 0x01
	leafKind     = 0x02
	headerKind   = 0x04
	freeListKind = 0x10
)

// The elements follow the page's header, and their keys and values follow them with no gap.
// An element gives the distance from itself to its key.
const (
	elementSize = 16

	leafDistanceAt  = 4 // A leaf's element starts with its flags.
	leafKeySizeAt   = 8
	leafValueSizeAt = 12

	branchKeySizeAt = 4 // A branch's element starts with its distance.
	branchChildAt   = 8
)

const (
	// tableFlag marks an element whose key is a table's name.
	tableFlag = 0x01
	// tableHeaderSize starts that element's value. It holds the table's root page, or 0 if the table's only leaf follows it.
	tableHeaderSize = 16
)

// page starts with a whole header. The rest of it may be missing.
type page []byte

func (p page) id() uint64       { return order.Uint64(p) }
func (p page) kind() uint16     { return order.Uint16(p[kindAt:]) }
func (p page) count() int       { return int(order.Uint16(p[countAt:])) }
func (p page) overflow() uint64 { return uint64(order.Uint32(p[overflowAt:])) }

// room is how many elements would fit.
func (p page) room() int { return (len(p) - pageHeaderSize) / elementSize }

// element says where in its page a key starts, where its value starts, and where that ends.
type element struct {
	key, value, end int64
	flags           uint32 // Only a leaf's has these.
	child           uint64 // Only a branch's has this, in place of a value.
}

func elementOffset(i int) int64 { return pageHeaderSize + int64(i)*elementSize }

func (p page) leafElement(i int) element {
	fields := p[elementOffset(i):]
	e := element{flags: order.Uint32(fields)}
	e.key = elementOffset(i) + int64(order.Uint32(fields[leafDistanceAt:]))
	e.value = e.key + int64(order.Uint32(fields[leafKeySizeAt:]))
	e.end = e.value + int64(order.Uint32(fields[leafValueSizeAt:]))
	return e
}

func (p page) branchElement(i int) element {
	fields := p[elementOffset(i):]
	e := element{child: order.Uint64(fields[branchChildAt:])}
	e.key = elementOffset(i) + int64(order.Uint32(fields))
	e.value = e.key + int64(order.Uint32(fields[branchKeySizeAt:]))
	e.end = e.value
	return e
}

// elements returns those of a leaf or a branch, if they lie in the page just as bbolt would have put them.
func (p page) elements() ([]element, error) {
	read := p.leafElement
	switch {
	case p.kind() == branchKind && p.count() > 0:
		read = p.branchElement
	case p.kind() != leafKind:
		return nil, errors.New("is neither a leaf nor a branch")
	}
	if p.count() > p.room() {
		return nil, errors.New("has more entries than fit")
	}
	elements, next := make([]element, p.count()), elementOffset(p.count())
	for i := range elements {
		e := read(i)
		if e.key != next || e.end > int64(len(p)) {
			return nil, errors.New("has an entry out of place")
		}
		elements[i], next = e, e.end
	}
	return elements, nil
}
