// Package docs holds the pages that the daemon serves.
package docs

import _ "embed"

//go:generate go test -run TestTheGlossaryIsCurrent|TestTheRenderedRunbookIsCurrent -update

// Runbook is runbook.md as HTML. It is rendered ahead, which keeps a Markdown library out of the daemon's memory.
//
//go:embed runbook.html
var Runbook string
