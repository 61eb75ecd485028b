package web

import (
	"maps"
	"net/url"
)

// address is a link within the site. Every page lies at the top level and every
// link is relative, so the site works under any prefix of a reverse proxy.
// Names go in the query, where ".." and "a/b" mean nothing.
type address struct {
	Path  string
	Query url.Values
}

func (a address) String() string {
	if len(a.Query) == 0 {
		return a.Path
	}
	return a.Path + "?" + a.Query.Encode()
}

// With returns the address with one parameter changed, or dropped if value is
// empty. The list it then shows is another, so it starts at its first page.
func (a address) With(name, value string) address { return a.set("page", "").set(name, value) }

// set changes one parameter and nothing else.
func (a address) set(name, value string) address {
	query := url.Values{}
	maps.Copy(query, a.Query)
	query.Set(name, value)
	if value == "" {
		query.Del(name)
	}
	return address{a.Path, query}
}

// Without returns the address with some parameters dropped.
func (a address) Without(names ...string) address {
	query := url.Values{}
	maps.Copy(query, a.Query)
	for _, name := range names {
		query.Del(name)
	}
	return address{a.Path, query}
}

// From notes how the list that links to a was searched, sorted and paged, so that the breadcrumb can return to it.
func (a address) From(list address) address {
	if kept := list.Without(scopeParameters()...).Query; len(kept) > 0 {
		return a.set("from", kept.Encode())
	}
	return a
}
