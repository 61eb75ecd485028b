package harness

import (
	_ "embed"
	"path/filepath"
	"testing"
)

var (
	//go:embed kafkajs/package.json
	nodePackage string
	//go:embed kafkajs/package-lock.json
	nodeLock string
)

// StartKafkaJS runs a script for Node.js in the background. It can require kafkajs, which npm installs on first use.
func StartKafkaJS(t testing.TB, script string, args ...string) *Process {
	t.Helper()
	installed := cached(t, "kafkajs", nodeLock, func(dir string) {
		WriteFile(t, dir, "package.json", nodePackage)
		WriteFile(t, dir, "package-lock.json", nodeLock)
		Must(t, Run(t, Need(t, "npm", "npm"), "ci", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund").Err())
	})
	modules := "NODE_PATH=" + filepath.Join(installed, "node_modules")
	return Start(t, "env", append([]string{modules, Need(t, "node", "nodejs"), script}, args...)...)
}
