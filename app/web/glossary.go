package web

import (
	"fmt"
	"html"
	"html/template"
	"strings"
	"sync"

	"lagwatch/alert/wording"
)

// glossaryPart returns some terms as a list. It is written once, since most pages have it and it never changes.
func glossaryPart(terms func() []wording.Term) func() template.HTML {
	return sync.OnceValue(func() template.HTML {
		var list strings.Builder
		for _, term := range terms() {
			fmt.Fprintf(&list, "<dt>%s</dt><dd>%s</dd>", html.EscapeString(term.Name), html.EscapeString(term.Meaning))
		}
		return template.HTML("<dl>" + list.String() + "</dl>")
	})
}
