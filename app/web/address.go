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

// To returns the address of another page, for the same cluster and team.
func (a address) To(path string) address {
	return address{Path: path}.With("cluster", a.Query.Get("cluster")).With("team", a.Query.Get("team"))
}

// From notes the list that links to a, so that the breadcrumb can return to it as it was.
func (a address) From(list address) address {
	if len(list.Query) == len(list.To("").Query) {
		return a.set("team", list.Query.Get("team"))
	}
	return a.set("from", list.Query.Encode())
}

// Back returns the address of the list at path, as From noted it.
func (a address) Back(path string) address {
	if query, err := url.ParseQuery(a.Query.Get("from")); err == nil && len(query) > 0 {
		return address{path, query}
	}
	return a.To(path)
}

// groupAddress is the form that links in alerts have too.
func groupAddress(cluster, group string) address {
	return address{"./group", url.Values{"cluster": {cluster}, "name": {group}}}
}

func topicAddress(cluster, topic string) address {
	return address{"./topic", url.Values{"cluster": {cluster}, "name": {topic}}}
}
