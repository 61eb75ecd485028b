package exporter

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"iter"
	"maps"
	"slices"
)

// seriesSet holds the identity of series, without their values, by the name of their family.
type seriesSet map[string]*seriesList

// seriesList holds the labels of one family's series. Neighbours differ in little
// but their last label, so each is stored as what it changes in the one before.
// That takes a few bytes for a series, where its labels take a hundred.
type seriesList struct {
	name, help string
	count      int
	// For each series, packed has the length of the shared prefix, the length of the rest, and the rest.
	packed bytes.Buffer
	last   labels
}

// family returns the list of a family, which it adds if there is none.
func (s seriesSet) family(name, help string) *seriesList {
	if s[name] == nil {
		s[name] = &seriesList{name: name, help: help}
	}
	return s[name]
}

func (s seriesSet) count() (series int) {
	for _, list := range s {
		series += list.count
	}
	return series
}

// lists returns the families in the order of their names.
func (s seriesSet) lists() (lists []*seriesList) {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		lists = append(lists, s[name])
	}
	return lists
}

// without returns the series that the other set lacks.
func (s seriesSet) without(other seriesSet) seriesSet {
	left := seriesSet{}
	seed := maphash.MakeSeed()
	for name, list := range s {
		others := other[name]
		if others == nil {
			others = new(seriesList)
		}
		if bytes.Equal(list.packed.Bytes(), others.packed.Bytes()) {
			continue // most families have the same series from one push to the next
		}
		// Hashes spare a copy of each series' labels. Among a million series, one has
		// the hash of another about once in 10^13 times, and is then taken for it.
		present := make(map[uint64]bool, others.count)
		for of := range others.all() {
			present[maphash.Bytes(seed, of)] = true
		}
		for of := range list.all() {
			if !present[maphash.Bytes(seed, of)] {
				left.family(name, list.help).add(of)
			}
		}
	}
	return left
}

// addRange adds the other set's series from one position up to, but not including, another.
// The positions follow the order of lists. None of the series may be in the set already.
func (s seriesSet) addRange(other seriesSet, from, to int) {
	position := 0
	for _, list := range other.lists() {
		for of := range list.all() {
			if from <= position && position < to {
				s.family(list.name, list.help).add(of)
			}
			position++
		}
	}
}

func (l *seriesList) add(of labels) {
	shared := sharedPrefix(l.last, of)
	rest := of[shared:]
	entry := binary.AppendUvarint(l.packed.AvailableBuffer(), uint64(shared))
	entry = binary.AppendUvarint(entry, uint64(len(rest)))
	l.packed.Write(append(entry, rest...))
	l.last = append(l.last[:shared], rest...)
	l.count++
}

// all yields the labels of each series, which are valid until it yields the next.
func (l *seriesList) all() iter.Seq[labels] {
	return func(yield func(labels) bool) {
		var of labels
		for packed := bytes.NewBuffer(l.packed.Bytes()); packed.Len() > 0; {
			shared, _ := binary.ReadUvarint(packed) // add wrote both, so they are whole
			rest, _ := binary.ReadUvarint(packed)
			of = append(of[:shared], packed.Next(int(rest))...)
			if !yield(of) {
				return
			}
		}
	}
}

// sharedPrefix returns how many leading bytes are equal. It runs for every series
// of every push, so it compares a word at a time for as long as it can.
func sharedPrefix(a, b []byte) int {
	const word = 8
	shared, most := 0, min(len(a), len(b))
	for shared+word <= most && [word]byte(a[shared:]) == [word]byte(b[shared:]) {
		shared += word
	}
	for shared < most && a[shared] == b[shared] {
		shared++
	}
	return shared
}
