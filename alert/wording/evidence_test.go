package wording

import (
	"strings"
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

func atRisk(usedPartial bool) *health.Consumption {
	return &health.Consumption{
		Group: &health.Group{},
		Risk:  &health.Position{Used: logs.Some(0.6), Headroom: logs.Some(24 * time.Minute), UsedPartial: usedPartial},
	}
}

func TestABoundOnRetentionUsedIsWordedAsOne(t *testing.T) {
	for partial, want := range map[bool]string{
		false: "Unread data has used 60% of the topic's time limit, and can be deleted in 24m at the earliest.",
		true:  "Unread data has used at least 60% of the topic's time limit, and can be deleted within 24m.",
	} {
		if got := EvidenceOf(atRisk(partial), health.AtRisk); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhatMayBeAnAbortedTransactionIsSaidOnce(t *testing.T) {
	for name, test := range map[string]struct {
		cause               health.Cause
		over                bool
		aborted, late       int32
		inEvidence, inCause bool
	}{
		"stuck":                  {cause: health.StuckPartition, aborted: 1, late: 1, inCause: true},
		"no longer stuck":        {cause: health.StuckPartition, over: true, aborted: 1, late: 1, inEvidence: true},
		"no clear cause":         {cause: health.UnknownCause, aborted: 2, late: 2, inEvidence: true},
		"at risk, and not late":  {cause: health.UnknownCause, aborted: 1, inEvidence: true},
		"records are late too":   {cause: health.StuckPartition, aborted: 1, late: 2},
		"nothing may be aborted": {cause: health.UnknownCause},
	} {
		c := atRisk(false)
		c.MayBeAborted, c.Late, c.Diagnosis = test.aborted, test.late, &health.Diagnosis{Cause: test.cause, Over: test.over, Partitions: []int32{0}}
		for _, status := range []health.Status{health.Stalled, health.AtRisk} {
			evidence, cause := EvidenceOf(c, status), Cause(c)
			if strings.Contains(evidence, "aborted") != test.inEvidence || strings.Contains(cause, "aborted") != test.inCause {
				t.Errorf("%s, %s: the evidence is %q, and the cause %q", name, status, evidence, cause)
			}
		}
	}
}
