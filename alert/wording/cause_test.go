package wording

import (
	"testing"

	"lagwatch/collector/health"
)

func TestASlowdownSaysHowTheInputChanged(t *testing.T) {
	for written, input := range map[float64]string{
		110: "Input is as it was, but",
		90:  "Input is as it was, but",
		200: "Input rose from 100/s to 200/s, and",
		80:  "Input fell from 100/s to 80/s, and",
	} {
		d := &health.Diagnosis{Cause: health.ConsumerSlowdown, Compared: 100, Written: written, Read: 30}
		want := input + " reading fell from 100/s to 30/s at about 00:00 UTC. Its members did not change."
		if got := Cause(&health.Consumption{Diagnosis: d}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
