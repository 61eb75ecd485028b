//go:build long

package sim

import "testing"

func TestLongVerdictsMatchTheModel(t *testing.T) { simulate(t, 2000/healthyPerWorld) }
