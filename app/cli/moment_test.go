package cli

import (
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
		if got, err := ParseMoment(written, now); (err != nil) != (want == "") || err == nil && utc(got) != want {
			t.Errorf("%q is %s, %v; want %s", written, utc(got), err, want)
		}
	}
}
