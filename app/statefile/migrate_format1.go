package statefile

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"lagwatch/internal/store"
)

// fromFormat1 splits each group's row in two, and gives alerts their watched time.
func fromFormat1(old store.View, now time.Time) (changes []store.Change, _ error) {
	err := eachObject(old, records, func(key string, row object) {
		measured, judged := splitRecord(row, now)
		changes = append(changes, records.Put(key, measured), verdicts.Put(key, judged))
	})
	if err != nil {
		return nil, err
	}
	err = eachObject(old, alerts, func(key string, row object) { changes = append(changes, alerts.Put(key, convertAlert(row, now))) })
	return changes, err
}

// splitRecord makes format 1's record of a group into what is measured and what is judged.
func splitRecord(old object, now time.Time) (measured, judged object) {
	const awake, movedOn, leftEarlier, someOffsets, aRecord = 1, 3, 4, 1, 2
	measured, judged = pick(old, "group", "idle_since_ms", "idle_exact", "idle_commits"), pick(old, "group")
	if field[bool](old, "awake") {
		judged["activity"] = awake
	}
	wait := rhythm(field[object](old, "rhythm"))
	var measuredTopics, judgedTopics []object
	for _, item := range field[[]any](old, "topics") {
		topic, _ := item.(object)
		m := pick(topic, "topic", "topic_id", "rewinds")
		j := pick(topic, "topic", "topic_id", "consumed", "left_behind", "lost_total", "last_loss", "last_possible_loss", "loss", "possible_loss", "losses")
		if field[bool](topic, "abandoned") {
			j["subscription"] = map[bool]int{true: movedOn, false: leftEarlier}[field[bool](topic, "consumed")]
		}
		if wait > 0 {
			j["habit"] = object{"waits": []int64{wait, wait}, "gaps": []int64{wait}, "ended_at": now, "prompt_at": now}
		}
		// A commit that format 1 called stuck has stood for at least the default stall_window.
		stuck, rows, partitions := field[object](topic, "stuck"), object{}, []object{}
		for partition, offset := range field[object](topic, "watched") {
			rows[partition] = object{"offset": offset, "since": aRecord}
		}
		for _, partition := range slices.SortedFunc(maps.Keys(stuck), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }) {
			if rows[partition] == nil {
				rows[partition] = object{"offset": stuck[partition], "since": someOffsets}
			}
			partitions = append(partitions, object{"partition": json.Number(partition), "offset": stuck[partition], "since": -max(10*time.Minute, 2*time.Duration(wait)), "arrived_ms": now.UnixMilli()})
		}
		m["rows"], j["partitions"] = rows, partitions
		measuredTopics, judgedTopics = append(measuredTopics, m), append(judgedTopics, j)
	}
	measured["topics"], judged["topics"] = measuredTopics, judgedTopics
	return measured, judged
}

// rhythm returns format 1's usual wait of a group, in nanoseconds.
func rhythm(stored object) int64 {
	sorted := func(key string) []int64 {
		list := field[object](stored, key)
		count, _ := field[json.Number](list, "count").Int64()
		values := []int64{}
		for i, item := range field[[]any](list, "ns") {
			if int64(i) >= count {
				break
			}
			number, _ := item.(json.Number)
			value, _ := number.Int64()
			values = append(values, value)
		}
		slices.Sort(values)
		return values
	}
	waits, gaps := sorted("waits"), sorted("gaps")
	if len(waits) < 2 || len(gaps) == 0 {
		return 0
	}
	return max(waits[(len(waits)-1)/2], min(gaps[(len(gaps)-1)/2], 5*waits[len(waits)-1]))
}

// convertAlert counts for and keep_firing_for so far as format 1 did, by the clock.
func convertAlert(row object, now time.Time) object {
	elapsed := func(key string) time.Duration {
		then, _ := time.Parse(time.RFC3339Nano, field[string](row, key))
		return max(0, now.Sub(then))
	}
	switch {
	case row["resolved_at"] != nil:
		row["outcome"] = row["summary"]
		delete(row, "summary") // A firing that is still queued has the words of the fault.
		if row["cleared_at"] == nil {
			row["cleared_at"] = row["resolved_at"]
		}
	case row["fired_at"] == nil:
		row["watched"] = elapsed("since")
	case row["cleared_at"] != nil:
		row["watched"], row["lapsed"], row["quiet"] = elapsed("cleared_at"), true, true
	case field[bool](row, "overtaken"):
		row["lapsed"] = true
	}
	maps.DeleteFunc(row, func(key string, _ any) bool { return key == "overtaken" || key == "grace" })
	return row
}
