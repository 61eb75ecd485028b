package wording

import (
	"strings"
	"testing"
	"time"

	"lagwatch/collector/health"
)

func TestASteadyDelayOfAnOwnedGroupIsAcceptedWithMaxDelay(t *testing.T) {
	c := &health.Consumption{Group: &health.Group{Team: "payments"}, Wait: 20 * time.Minute, Diagnosis: &health.Diagnosis{Cause: health.SteadyDelay}}
	if got := Action(c); !strings.Contains(got, "`payments` `max_delay: 31m`") {
		t.Error(got)
	}
}
