//go:build e2e || long

// Package e2e tests the lagwatch binary against real Kafka, Prometheus,
// Alertmanager and Chromium. See docs/testing.md.
package e2e

import (
	"testing"

	"lagwatch/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
