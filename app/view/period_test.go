package view

import (
	"strings"
	"testing"
	"time"
)

func TestAMomentCanBeTypedAsMessagesAndPeopleWriteIt(t *testing.T) {
	now := time.Date(2026, 11, 12, 9, 0, 0, 0, time.UTC).In(time.FixedZone("west", -11*3600))
	for written, want := range map[string]string{
		"03:10": "2026-11-12 03:10:00", "3:10": "2026-11-12 03:10:00", " 03:10:05 utc": "2026-11-12 03:10:05", "23:10": "2026-11-11 23:10:00",
		"2026-11-01": "2026-11-01 00:00:00", "2026-11-01 03:10": "2026-11-01 03:10:00", "2026-11-01 03:10:05 UTC": "2026-11-01 03:10:05",
		"2026-11-01T03:10:05+01:00": "2026-11-01 02:10:05", "2026-11-01t03:10z": "2026-11-01 03:10:00", "2d": "2026-11-10 09:00:00",
		"3pm": "", "12/11/2026": "", "25:00": "",
	} {
		if got, err := ParseMoment(written, now); (err != nil) != (want == "") || err == nil && got.UTC().Format(time.DateTime) != want {
			t.Errorf("%q is %s, %v; want %s", written, got, err, want)
		}
	}
}

func TestAPeriodIncludesTheDayOrMonthThatEndsIt(t *testing.T) {
	now := time.Date(2026, 12, 3, 9, 0, 0, 0, time.UTC)
	for scope, want := range map[Scope]string{
		{Since: "2026-11-12", Until: "2026-11-12"}:      "Nov 12 00:00 to Nov 13 00:00",
		{Since: "2026-11", Until: "2026-11"}:            "Nov 1 00:00 to Dec 1 00:00",
		{Since: "7d", Until: "2026-12-01T00:00:00Z"}:    "Nov 26 09:00 to Dec 1 00:00",
		{Since: "2026-11-13", Until: "2026-11-12"}:      "since must be before until",
		{Since: "2026-11-12 03:10", Until: "yesterday"}: `until: "yesterday" is not a time`,
	} {
		p, err := scope.Period(now)
		got := p.Since.Format("Jan 2 15:04") + " to " + p.Until.Format("Jan 2 15:04")
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%v gives %q, want %q", scope, got, want)
		}
	}
}
