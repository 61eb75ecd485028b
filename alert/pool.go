package alert

import "slices"

// Pool lets the incidents that are read from the state file share their equal parts, as they did before they were stored.
// The rows of a mass incident repeat most of their strings and receipts.
type Pool struct {
	strings  map[string]string
	receipts ReceiptPool
}

// NewPool returns an empty one.
func NewPool() *Pool { return &Pool{map[string]string{}, ReceiptPool{}} }

// Share has an incident use the pool's copies, and returns it.
func (p *Pool) Share(i *Incident) *Incident {
	p.share(&i.Cluster, &i.Group, &i.Topic, &i.Team, &i.Cause, &i.Summary)
	i.Timeline = slices.Clone(i.Timeline) // without the decoder's spare room
	for n := range i.Timeline {
		p.share((*string)(&i.Timeline[n].Kind), &i.Timeline[n].Text)
	}
	for _, s := range i.Stages {
		p.share(&s.Name, &s.Words.Summary, &s.Words.Advice, &s.Words.Cause)
		for n, receipt := range s.Receipts {
			s.Receipts[n] = p.receipts.Get(*receipt)
		}
	}
	return i
}

func (p *Pool) share(fields ...*string) {
	for _, field := range fields {
		if pooled, found := p.strings[*field]; found {
			*field = pooled
		} else {
			p.strings[*field] = *field
		}
	}
}
