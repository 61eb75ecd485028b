package web

import (
	"html/template"
	"path"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	source "github.com/yuin/goldmark/text"

	"lagwatch/docs"
)

// runbookPage renders at each request, so that a daemon whose runbook nobody reads keeps nothing for it.
func runbookPage(request) (any, error) { return renderMarkdown([]byte(docs.Runbook)) }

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
