package wording

import (
	"cmp"
	"fmt"
	"strings"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// MemberName prefers the instance id of a static member, since all the members of an application often share a client id.
func MemberName(m *logs.Member) string { return cmp.Or(m.InstanceID, m.ClientID) }

// Members names the first, and counts the rest.
func Members(all []logs.Member) string {
	if len(all) == 0 {
		return "its owner"
	}
	first := text.Name(MemberName(&all[0]))
	if host := strings.TrimPrefix(all[0].Host, "/"); host != "" {
		first += " on " + text.Name(host)
	}
	if len(all) > 1 {
		return first + " (and " + text.Plural(len(all)-1, "other member") + ")"
	}
	return first
}

// PartitionList writes "partition 3" or "partitions 0-2, 5" for sorted partitions, and counts those past the first few runs.
func PartitionList(partitions []int32) string {
	const most = 8
	if len(partitions) == 1 {
		return fmt.Sprintf("partition %d", partitions[0])
	}
	var runs []string
	for first := 0; first < len(partitions); {
		if len(runs) == most {
			return fmt.Sprintf("partitions %s and %s more", strings.Join(runs, ", "), text.Count(int64(len(partitions)-first)))
		}
		last := first
		for last+1 < len(partitions) && partitions[last+1] == partitions[last]+1 {
			last++
		}
		run := fmt.Sprint(partitions[first])
		if last > first {
			run += fmt.Sprint("-", partitions[last])
		}
		runs, first = append(runs, run), last+1
	}
	return "partitions " + strings.Join(runs, ", ")
}

// Label turns a code such as losing_data into "Losing data".
func Label(code string) string {
	if code == health.OK.String() {
		return "OK"
	}
	return text.Capital(strings.ReplaceAll(code, "_", " "))
}

// CauseName is the Label of a cause. Alone, "Unknown" would read as the status.
func CauseName(code string) string {
	if code == health.UnknownCause.String() {
		return "Cause unknown"
	}
	return Label(code)
}
