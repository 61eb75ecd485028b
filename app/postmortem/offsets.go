package postmortem

import (
	"fmt"
	"time"

	"lagwatch/app/view"
	"lagwatch/internal/text"
)

// Offsets returns the ranges of an incident's losses as CSV. The file is often passed on
// alone, and CSV has no comments, so its last column says how to read "to".
func Offsets(i *view.Incident) string {
	file := []byte("cluster,group,topic,partition,kind,from,to,from_time,to_time,possible,to_is_exclusive\n")
	stamp := func(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
	for _, r := range i.Ranges() {
		file = text.AppendCells(file, i.Cluster, i.Group, i.Topic, fmt.Sprint(r.Partition), string(r.Kind))
		file = fmt.Appendf(file, "%d,%d,%s,%s,%t,true\n", r.From, r.To, ifKnown(r.FromTime, stamp), ifKnown(r.ToTime, stamp), r.Possible)
	}
	return string(file)
}
