package web

import (
	"net/http"
	"slices"
	"testing"
)

func TestRunbookIsServedAndItsLinksLeadSomewhere(t *testing.T) {
	page := newRig(t, nil, "prod").expect("/runbook", http.StatusOK, `id="consumerstalled"`, `id="datalost"`)
	anchors := matches(` id="([^"]*)"`, page)
	if distinct := slices.Compact(slices.Sorted(slices.Values(anchors))); len(distinct) != len(anchors) {
		t.Errorf("an anchor comes twice in %q", anchors)
	}
	for _, target := range matches(`href="#([^"]*)"`, page) {
		if !slices.Contains(anchors, target) {
			t.Errorf("a link leads to #%s, which is no heading", target)
		}
	}
}
