package notify

import (
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"lagwatch/app/statefile"
	"lagwatch/internal/store"
)

func TestAnEmailBacklogFollowsItsAddress(t *testing.T) {
	// Before the change, 1 message waits for a, 2 for b and 3 for c.
	for to, want := range map[string][]int{
		"b@x,c@x":         {2, 3},
		"n@x,a@x,b@x,c@x": {0, 1, 2, 3},
		"c@x,Al <A@x>":    {3, 1},
		"a@x,n@x,c@x":     {1, 2, 3},
		"b@x,c@x,n@x":     {2, 3, 0},
	} {
		dir := t.TempDir()
		open := func() (*Outbox, *store.Store) {
			st, err := statefile.Open(dir, zerolog.Nop())
			must(t, err)
			o, err := NewOutbox(st, zerolog.Nop(), nil)
			must(t, err)
			return o, st
		}
		configure := func(o *Outbox, to string) (backlogs []int) {
			r := receiverOf("email", "http://smtp.test")
			r.Email.To = strings.Split(to, ",")
			must(t, o.Configure(Receivers{r}))
			for _, q := range o.receivers[0].queues {
				backlogs = append(backlogs, len(q.entries))
			}
			return backlogs
		}
		o, st := open()
		configure(o, "a@x,b@x,c@x")
		for i, q := range o.receivers[0].queues {
			for range i + 1 {
				m := sample("billing")
				m.Receiver = q.Receiver
				st.Write(q.push(q.newEntry(m))...)
			}
		}
		for _, when := range []string{"a reload", "a restart"} {
			if got := configure(o, to); !slices.Equal(got, want) {
				t.Errorf("after %s, %s have backlogs of %v, want %v", when, to, got, want)
			}
			must(t, st.Close())
			o, st = open()
		}
		must(t, st.Close())
	}
}
