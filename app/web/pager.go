package web

import (
	"net/url"
	"strconv"
)

const (
	pageRows = 50
	sideRows = 10 // of a list that shares its page with a longer one
)

// pager is one page of a list.
type pager struct {
	window
	Total     int
	parameter string
}

// newPager reads the page's number from the named parameter. A page past the
// end becomes the last, since a list can shrink while it is being watched.
func newPager(query url.Values, parameter string, rows, total int) pager {
	page, _ := strconv.Atoi(query.Get(parameter))
	page = max(1, min(page, (total+rows-1)/rows))
	return pager{window{(page - 1) * rows, rows}, total, parameter}
}

// pagerLinks is a pager as it is shown. A link is empty where there is no such page.
type pagerLinks struct {
	Name           string
	From, To       int
	Total          int
	Previous, Next string
}

// Links places the pager at an address.
func (p pager) Links(here address) pagerLinks {
	links := pagerLinks{Name: p.parameter, From: p.Offset + 1, To: min(p.Offset+p.Limit, p.Total), Total: p.Total}
	page := p.Offset/p.Limit + 1
	if page > 1 {
		links.Previous = here.set(p.parameter, strconv.Itoa(page-1)).String()
	}
	if links.To < p.Total {
		links.Next = here.set(p.parameter, strconv.Itoa(page+1)).String()
	}
	return links
}

// section is one page of a list.
type section[T any] struct {
	Rows  []T
	Pager pager
}

func newSection[T any](query url.Values, parameter string, rows int, all []T) section[T] {
	p := newPager(query, parameter, rows, len(all))
	return section[T]{cut(all, p.window), p}
}
