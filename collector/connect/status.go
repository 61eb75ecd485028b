package connect

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"lagwatch/collector/logs"
)

// listing is one entry of the answer to GET /connectors?expand=status.
type listing struct {
	Status *struct {
		Type      string
		Connector instance
		Tasks     []instance
	}
}

type instance struct {
	ID       int // of a task
	State    string
	WorkerID string `json:"worker_id"`
	Trace    string
}

func (i *instance) withoutTrace() logs.Instance {
	return logs.Instance{State: logs.ConnectState(shortened(i.State)), Worker: shortened(i.WorkerID), Exception: innermostException(i.Trace)}
}

// shortened bounds what reaches messages and the state file. No host name is longer.
func shortened(text string) string { return fmt.Sprintf("%.300s", text) }

// Sinks returns the sink connectors, in no order.
func (c *Client) Sinks(ctx context.Context) (sinks []logs.Connector, err error) {
	var listings map[string]listing
	if err := c.get(ctx, "/connectors", "expand=status", &listings); err != nil {
		return nil, err
	}
	if listings == nil {
		return nil, errNotConnect
	}
	for name, entry := range listings {
		status := entry.Status
		if status == nil || status.Connector.State == "" {
			return nil, errNotConnect
		}
		// A connector whose class the worker cannot load has the type unknown, and may well be a sink.
		if status.Type == "source" {
			continue
		}
		sink := logs.Connector{Name: name, Instance: status.Connector.withoutTrace()}
		for _, task := range status.Tasks {
			sink.Tasks = append(sink.Tasks, logs.Task{ID: task.ID, Instance: task.withoutTrace()})
		}
		slices.SortFunc(sink.Tasks, func(a, b logs.Task) int { return cmp.Compare(a.ID, b.ID) })
		sinks = append(sinks, sink)
	}
	return sinks, nil
}

var (
	javaClass      = regexp.MustCompile(`^(?:[\w$]+\.)+[A-Z][\w$]*$`)
	namedAsFailure = regexp.MustCompile(`(?:Exception|Error|Throwable)$`)
)

const maxClassName = 200

// innermostException returns the class after the last "Caused by:" of a Java stack trace, or else the class that opens it.
// An exception's message can span lines and hold a record. So a cause counts only if it follows a frame, or if its class
// is named as exceptions are. Some of Kafka's have no frames.
func innermostException(trace string) string {
	innermost, followsFrame := classIn(trace), false
	for line := range strings.Lines(trace) {
		if heading, isCause := strings.CutPrefix(line, "Caused by: "); isCause {
			if class := classIn(heading); class != "" && (followsFrame || namedAsFailure.MatchString(class)) {
				innermost = class
			}
		}
		followsFrame = strings.HasPrefix(line, "\tat ") || strings.HasPrefix(line, "\t... ")
	}
	return strings.Clone(innermost) // A part of the trace would keep all of it in memory.
}

// classIn returns the class with which an exception's heading starts, or "".
func classIn(heading string) string {
	if end := strings.IndexAny(heading, ":\r\n"); end >= 0 {
		heading = heading[:end]
	}
	if len(heading) > maxClassName || !javaClass.MatchString(heading) {
		return ""
	}
	return heading
}
