package postmortem

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/wording"
	"lagwatch/app/view"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

var began = time.Date(2030, 1, 31, 22, 0, 0, 0, time.UTC)

// lossOf is a group that lost 60 records, was reset, and was then deleted.
func lossOf(group string) *view.IncidentWithCurve {
	var i view.IncidentWithCurve
	i.ID, i.Subject = "4d7b", alert.Subject{Cluster: "prod", Group: group, Topic: "orders"}
	i.Alerts, i.Severity, i.Cause, i.Told = []string{"DataLost"}, notify.Critical, "stuck_partition", []string{"ops"}
	i.Summary = text.Name(group) + " has lost data."
	i.Began, i.Alerted, i.Ended = began, began.Add(10*time.Minute), new(began.Add(47*time.Minute))
	i.Losses = []*health.Event{{Kind: health.Loss, Began: began.Add(time.Minute), Records: 60, Skipped: 111, Ranges: health.PackRanges([]health.Range{
		{Kind: health.LostRange, From: 40, To: 100, FromTime: logs.Some(began)}, {Kind: health.SkippedRange, From: 100, To: 211},
	})}}
	i.Loss = alert.LossOf(i.Losses[0])
	i.Changes = logs.ChangeEvents{
		{Kind: logs.PartitionsAdded, At: began.Add(-time.Minute), From: 4, To: 6},
		{Kind: logs.MembersChanged, At: began.Add(10 * time.Minute), From: 4, To: 1},
	}
	for _, change := range i.Changes {
		i.Log(change.At, alert.EntryKind(change.Kind), wording.Change(&change))
	}
	i.Log(began.Add(11*time.Minute), alert.CauseEntry, "Cause: stuck_partition. Its owner is "+text.Name("pod_1")+".")
	i.Curve = []alert.Point{{At: began, Lag: logs.Some[int64](1)}, {At: *i.Ended, Lag: logs.Some[int64](9)}}
	return &i
}

func TestAPostMortemReadsAsItIs(t *testing.T) {
	want := strings.ReplaceAll(`# Incident 4d7b: 'billing' on 'orders'

When it first alerted: 'billing' has lost data.

Times are in UTC.

- Cluster: prod
- Severity: critical
- Alerts: DataLost
- Cause: Stuck partition
- Began: 2030-01-31 22:00:00
- Alerted: 2030-01-31 22:10:00, after 10m
- Ended with no recovery seen: 2030-01-31 22:47:00, after 47m
- Lost: Up to 60 records
- Possibly skipped: Up to 111 records
- Told: ops

## Offsets that were missed

A range includes its first and its last offset. It may also hold offsets that the group did receive.

Seen at 2030-01-31 22:01:00. Up to 60 records deleted before being read, and up to 111 more may have been skipped by the reset.

| Partition | Kind | First | Last | First written | Last written by |
|---|---|---|---|---|---|
| 0 | Lost | 40 | 99 | 2030-01-31 22:00:00 |  |
| 0 | Possibly skipped | 100 | 210 |  |  |

## Timeline

- 2030-01-31 21:59:00: The topic went from 4 partitions to 6.
- 2030-01-31 22:10:00: The group went from 4 members to 1.
- 2030-01-31 22:11:00: Stuck partition. Its owner is 'pod_1'.

## Lag

From 2030-01-31 22:00:00 to 2030-01-31 22:47:00.

    ▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁█
              ^

Each ^ marks a change in the timeline.
`, "'", "`")
	if difference := cmp.Diff(want, Markdown(lossOf("billing"), began)); difference != "" {
		t.Error(difference)
	}
}

func TestNoNameBecomesMarkup(t *testing.T) {
	for _, name := range []string{"", " ", "`", "``<img>`", `a\`, "a|b\n# c", "[x](http://y) <img> *z* www.a.b", "` <img> `"} {
		var page strings.Builder
		if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(Markdown(lossOf(name), began)), &page); err != nil {
			t.Fatal(err)
		}
		html := page.String()
		hasMarkup := strings.Contains(html, "<a ") || strings.Contains(html, "<em>") || strings.Contains(html, "raw HTML")
		if hasMarkup || strings.Count(html, "<h1>") != 1 || !strings.Contains(html, "</code> has lost data.") {
			t.Errorf("%q gives\n%s", name, html)
		}
	}
}

func TestTheOffsetsSayWhatIsCertainAndWhereARangeEnds(t *testing.T) {
	want := `cluster,group,topic,partition,kind,from,to,from_time,to_time,possible,to_is_exclusive
prod,"'=a,b",orders,0,lost,40,100,2030-01-31T22:00:00Z,,false,true
prod,"'=a,b",orders,0,skipped,100,211,,,true,true
`
	if got := Offsets(&lossOf("=a,b").Incident); got != want {
		t.Errorf("the file is\n%s", got)
	}
}
