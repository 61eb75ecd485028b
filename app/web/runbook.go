package web

import (
	"html/template"

	"lagwatch/docs"
)

func runbookPage(request) (any, error) { return template.HTML(docs.Runbook), nil }
