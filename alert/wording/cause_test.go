package wording

import (
	"fmt"
	"testing"
	"time"

	"lagwatch/collector/health"
)

func TestASlowdownSaysHowTheInputChanged(t *testing.T) {
	for written, input := range map[float64]string{
		110: "Input is steady at %.0f/s.",
		90:  "Input is steady at %.0f/s.",
		200: "Input is now %.0f/s.",
		80:  "Input is now %.0f/s.",
	} {
		d := &health.Diagnosis{Cause: health.ConsumerSlowdown, Compared: 100, Written: written, Read: 30, Since: time.Unix(0, 0)}
		want := "Reading fell from a usual 100/s to 30/s, and the group has been behind since 00:00 UTC. " + fmt.Sprintf(input, written)
		if got := Cause(&health.Consumption{Group: &health.Group{}, Diagnosis: d}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
