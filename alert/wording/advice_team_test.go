package wording

import (
	"strings"
	"testing"
	"time"

	"lagwatch/collector/health"
)

func TestASteadyDelayOfAnOwnedGroupIsAcceptedWithMaxDelay(t *testing.T) {
	c := &health.Consumption{Group: &health.Group{Name: "pay.eu", Team: "payments"}, Topic: "orders", Wait: 20 * time.Minute, Diagnosis: &health.Diagnosis{Cause: health.SteadyDelay}}
	if got := Action(c); !strings.Contains(got, "the team `payments` with `"+`{groups: "pay\\.eu", topics: "orders", max_delay: 31m}`) {
		t.Error(got)
	}
}
