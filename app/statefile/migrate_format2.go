package statefile

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"lagwatch/internal/store"
)

// neverWatched is format 3's watched time for something that was never seen: a hundred years before the start.
const neverWatched = -100 * 365 * 24 * time.Hour

func fromFormat2(old store.View, now time.Time) ([]store.Change, error) {
	groups, err := joinGroups(old, now)
	if err != nil {
		return nil, err
	}
	incidents, err := joinIncidents(old, now)
	return append(groups, incidents...), err
}

// joinGroups joins each group's two rows, of what was measured and what was judged, into one.
func joinGroups(old store.View, now time.Time) (changes []store.Change, _ error) {
	measured, judged := map[string]object{}, map[string]object{}
	err := eachObject(old, records, func(key string, row object) {
		if field[string](row, "topic") == "" { // A topic's row stays as it is.
			measured[key], judged[key] = row, object{}
			changes = append(changes, records.Delete(key))
		}
	})
	if err != nil {
		return nil, err
	}
	err = eachObject(old, verdicts, func(key string, row object) { judged[key] = row })
	for key, row := range judged {
		changes = append(changes, verdicts.Put(key, joinGroup(measured[key], row, now)))
	}
	return changes, err
}

func number(from object, key string) int64 {
	n, _ := field[json.Number](from, key).Int64()
	return n
}

// byField indexes a list of objects by a field that is a string or a number.
func byField(list []any, key string) map[string]object {
	indexed := map[string]object{}
	for _, item := range list {
		row, _ := item.(object)
		indexed[cmp.Or(field[string](row, key), field[json.Number](row, key).String())] = row
	}
	return indexed
}

// keysOfBoth sorts numbers as such, if byLength is set.
func keysOfBoth[A, B any](a map[string]A, b map[string]B, byLength bool) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	if byLength {
		slices.SortStableFunc(keys, func(x, y string) int { return len(x) - len(y) })
	}
	return slices.Compact(keys)
}

func joinGroup(measured, judged object, now time.Time) object {
	group := pick(measured, "group")
	maps.Copy(group, pick(judged, "group", "activity", "appeared"))
	group["active_at"] = neverWatched
	group["expiry"] = object{"since": number(measured, "idle_since_ms"), "exact": field[bool](measured, "idle_exact"), "commits": number(measured, "idle_commits")}

	members, old := object{"occupied_at": neverWatched, "empty_at": neverWatched}, field[object](judged, "members")
	maps.Copy(members, pick(old, "watched_since", "occupied_at", "rebalances"))
	if old != nil && !field[bool](old, "occupied") {
		members["empty_at"] = members["occupied_at"]
	}
	group["members"] = members

	measuredTopics, judgedTopics := byField(field[[]any](measured, "topics"), "topic"), byField(field[[]any](judged, "topics"), "topic")
	var topics []object
	for _, name := range keysOfBoth(measuredTopics, judgedTopics, false) {
		topics = append(topics, joinTopic(measuredTopics[name], judgedTopics[name], now))
	}
	group["topics"] = topics
	return group
}

func joinTopic(measured, judged object, now time.Time) object {
	const endangered = 2
	topic := pick(judged, "topic", "topic_id", "consumed", "subscription", "left_behind", "left_with_lag", "speed",
		"lost_total", "last_loss", "last_possible_loss", "last_doubtful_loss", "loss", "possible_loss", "losses")
	maps.Copy(topic, pick(measured, "topic", "topic_id", "rewinds", "partitions"))
	topic["habit"], topic["moved_at"] = number(measured, "rests"), neverWatched
	// Format 2 did not say whether the group ran. A commit that had stalled still counts as one in trouble.
	topic["running"] = true

	pace := number(judged, "pace")
	cadence := object{"intervals": []int64{pace, pace}}
	if habit := field[object](judged, "habit"); habit != nil {
		cadence["schedule"] = pick(habit, "waits", "gaps", "ended_at")
		if pace == 0 {
			cadence["intervals"] = habit["waits"]
		}
	}
	topic["cadence"] = cadence

	rows, waits := field[object](measured, "rows"), byField(field[[]any](judged, "partitions"), "partition")
	var windows []object
	for _, partition := range keysOfBoth(rows, waits, true) {
		windows = append(windows, joinWindow(partition, field[object](rows, partition), waits[partition], now))
		if number(waits[partition], "risk") >= endangered {
			topic["at_risk"] = true
		}
	}
	topic["windows"] = windows
	return topic
}

// joinWindow takes a partition's tail and its wait, either of which may be nil.
func joinWindow(partition string, row, wait object, now time.Time) object {
	window := object{"partition": json.Number(partition), "commit": wait["offset"], "moved_at": neverWatched, "since": neverWatched, "standing": true}
	sameCommit := wait == nil || number(row, "offset")+number(row, "markers") == number(wait, "offset")
	if row != nil && sameCommit {
		window["commit"], window["uncommitted"] = row["offset"], field[bool](row, "uncommitted")
		window["tail"] = object{"markers": number(row, "markers"), "unsure": number(row, "in_doubt"), "appended": number(row, "since")}
	}
	backlog := pick(wait, "rewinds")
	backlog["arrived"] = number(wait, "dated_ms")
	if stuck := number(wait, "arrived_ms") != 0; stuck {
		window["since"], window["held"], window["start_unseen"] = wait["since"], field[bool](wait, "held"), true
	}
	if input, known := wait["earlier_rate"]; known {
		backlog["onset"] = object{"at": cmp.Or(number(wait, "dated_ms"), number(wait, "arrived_ms"), now.UnixMilli()), "input": input}
	}
	window["backlog"] = backlog
	return window
}
