package route

import (
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
)

func TestAMuteFollowsTheWallClockThroughDaylightSaving(t *testing.T) {
	sundays := Mute{Weekdays: []string{"Sunday"}, Times: []Times{{"01:00", "04:00"}}, Location: "Europe/Berlin"}
	for day, want := range map[string]string{
		"2027-03-21": "00:00 03:00", "2027-03-28": "00:00 02:00", // the clocks go forward
		"2027-10-24": "23:00 02:00", "2027-10-31": "23:00 03:00", // and back
	} {
		midnight, _ := time.Parse(time.DateOnly, day)
		r := New(alert.NewIncidents(), nil, nil, nil, midnight)
		pay := Team{Mute: []Mute{sundays}}
		pay.Name = "pay"
		now := midnight.Add(-6*time.Hour + time.Second)
		r.Configure(Config{Teams: Teams{pay}}, now)
		var changes []string
		for muted := false; now.Before(midnight.Add(6 * time.Hour)); now = r.mutesAt {
			if r.Tick(now); r.teams["pay"].muted != muted {
				muted, changes = !muted, append(changes, now.Format("15:04"))
			}
		}
		if got := strings.Join(changes, " "); got != want {
			t.Errorf("%s: it starts and ends at %s UTC, want %s", day, got, want)
		}
	}
}

func TestABadMuteNamesItsKeyAndTheFix(t *testing.T) {
	for want, mute := range map[string]Mute{
		"mute[0].times: missing":          {Location: "UTC"},
		"meet at 24:00":                   {Times: []Times{{"22:00", "06:00"}}},
		"mute[0].weekdays[1]: ":           {Weekdays: []string{"monday", "sat"}},
		"write one such as Europe/Berlin": {Months: []string{"may"}, Location: "Berlin"},
		"mute[0].days_of_month[0]: ":      {DaysOfMonth: []string{"32"}},
	} {
		if _, err := newSchedule([]Mute{mute}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
