package web

import (
	"net/http"
	"slices"
	"strings"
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

func TestMarkdownGetsAnchorsAndNoDeadLinks(t *testing.T) {
	for markdown, want := range map[string]string{
		"## ConsumerStalled":                     `<h2 id="consumerstalled">`,
		"### `stuck_partition`":                  `<h3 id="stuck_partition">`,
		"## Skip it, or not?":                    `<h2 id="skip-it-or-not">`,
		"[above](#datalost)":                     `<a href="#datalost">above</a>`,
		"[Kafka](https://kafka.apache.org/)":     `<a href="https://kafka.apache.org/">`,
		"a [short `tail`](numbers.md#the-tail).": "<p>a short <code>tail</code> (docs/numbers.md).</p>",
		"[it](../configs/keda/a.yaml)":           "it (configs/keda/a.yaml)",
		"| a |\n|--:|\n| 1 |":                    `<td align="right">1</td>`,
	} {
		if got, err := renderMarkdown([]byte(markdown)); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%q gives %q, %v; want %q", markdown, got, err, want)
		}
	}
}
