package docs

import (
	"flag"
	"html/template"
	"os"
	"path"
	"strings"
	"testing"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	source "github.com/yuin/goldmark/text"
)

var update = flag.Bool("update", false, "rewrite the glossary and runbook.html")

func TestTheRenderedRunbookIsCurrent(t *testing.T) {
	markdown, err := os.ReadFile("runbook.md")
	if err != nil {
		t.Fatal(err)
	}
	page, err := renderMarkdown(markdown)
	if err == nil && *update {
		err = os.WriteFile("runbook.html", []byte(page), 0o644)
	} else if string(page) != Runbook {
		t.Error("runbook.html is stale; run make generate")
	}
	if err != nil {
		t.Fatal(err)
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

// renderMarkdown gives each heading the anchor that GitHub does, so that the same links work on both.
func renderMarkdown(markdown []byte) (template.HTML, error) {
	// The content security policy forbids the inline styles that would align cells.
	converter := goldmark.New(goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))))
	document := converter.Parser().Parse(source.NewReader(markdown))
	var links []*ast.Link
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if heading, ok := node.(*ast.Heading); ok && entering {
			heading.SetAttributeString("id", anchor(string(heading.Lines().Value(markdown))))
		} else if link, ok := node.(*ast.Link); ok && entering {
			links = append(links, link)
		}
		return ast.WalkContinue, nil
	})
	for _, link := range links {
		if file, _, _ := strings.Cut(string(link.Destination), "#"); file != "" && !strings.Contains(file, "://") {
			nameFile(link, path.Join("docs", file))
		}
	}
	var page strings.Builder
	err := converter.Renderer().Render(&page, markdown, document)
	return template.HTML(page.String()), err // goldmark escapes text, and leaves out raw HTML
}

func anchor(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

// nameFile replaces a link to a file that we do not serve by its text and the file's name.
func nameFile(link *ast.Link, file string) {
	parent := link.Parent()
	for link.HasChildren() {
		parent.InsertBefore(parent, link, link.FirstChild())
	}
	parent.ReplaceChild(parent, link, ast.NewString([]byte(" ("+file+")")))
}
