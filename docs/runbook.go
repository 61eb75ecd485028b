// Package docs holds the pages that the daemon serves.
package docs

import _ "embed"

// Runbook is runbook.md.
//
//go:embed runbook.md
var Runbook string
