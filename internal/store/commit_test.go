package store

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rs/zerolog"
)

func TestEveryTransactionLeavesTheFileAsItWasAfterSomeWrite(t *testing.T) {
	random, cuts := rand.New(rand.NewPCG(1, 2)), 0
	for range 20 {
		s := newStore("", 1, zerolog.Nop())
		var writes [][]Change
		for i := range 1000 {
			var changes []Change
			for range 1 + random.IntN(4) {
				changes = append(changes, notes.Put(fmt.Sprint(i*4+random.IntN(40)), i))
			}
			s.Write(changes...)
			writes = append(writes, changes)
		}
		batch := slices.SortedFunc(slices.Values(s.staged.all()), func(a, b *stagedChange) int { return cmp.Compare(a.first, b.first) })
		file, want, done := map[string]string{}, map[string]string{}, uint64(0)
		for len(batch) > 0 {
			changes, last := nextTransaction(batch), done
			for _, c := range changes {
				file[c.key], last = string(c.row), max(last, c.last)
			}
			for _, c := range slices.Concat(writes[done:last]...) {
				want[c.key] = string(c.row)
			}
			if !maps.Equal(file, want) {
				t.Fatalf("the file is not as it was after write %d", last)
			}
			batch, done = batch[len(changes):], last
			cuts += min(1, len(batch))
		}
	}
	if cuts < 20 {
		t.Errorf("only %d transactions were cut short", cuts)
	}
}
