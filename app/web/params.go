package web

import (
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// parseQuery refuses what Request.URL.Query would drop in silence, since a
// dropped filter widens the answer.
func parseQuery(r *http.Request) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the query cannot be read (%v); percent-encode each value", err)
	}
	return query, nil
}

// choice reads a parameter that is one of the given words, by default the first.
func choice(query url.Values, name string, words ...string) (string, error) {
	word := strings.ToLower(strings.TrimSpace(query.Get(name)))
	switch {
	case word == "":
		return words[0], nil
	case slices.Contains(words, word):
		return word, nil
	}
	return "", refuse(http.StatusBadRequest, "%s is %q, and must be one of %s", name, query.Get(name), strings.Join(words, ", "))
}

// number reads a parameter that is a whole number from least to most.
func number(query url.Values, name string, fallback, least, most int) (int, error) {
	text := strings.TrimSpace(query.Get(name))
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, refuse(http.StatusBadRequest, "%s is %q, and must be a whole number from %d to %d", name, text, least, most)
	}
	return n, nil
}

const (
	defaultLimit = 100
	maxLimit     = 2000
)

// window is the part of a list that is sent.
type window struct {
	Offset int `json:"offset"`
	Limit  int `json:"limit"`
}

func parseWindow(query url.Values) (window, error) {
	offset, err := number(query, "offset", 0, 0, math.MaxInt32-maxLimit)
	if err != nil {
		return window{}, err
	}
	limit, err := number(query, "limit", defaultLimit, 1, maxLimit)
	return window{offset, limit}, err
}

func (w window) holds(index int) bool { return w.Offset <= index && index < w.Offset+w.Limit }

// overlaps reports whether any of n items from first on is in the window.
func (w window) overlaps(first, n int) bool { return first < w.Offset+w.Limit && w.Offset < first+n }

func cut[T any](items []T, w window) []T {
	return items[min(w.Offset, len(items)):min(w.Offset+w.Limit, len(items))]
}

// present converts each item. The result is [] in JSON, never null.
func present[T, Row any](items []T, convert func(T) Row) []Row {
	rows := make([]Row, len(items))
	for i, item := range items {
		rows[i] = convert(item)
	}
	return rows
}
