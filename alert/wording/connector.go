package wording

import (
	"fmt"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// Connector says how a group's sink connector stands. It is "" for a nil one.
func Connector(c *health.Connector) string {
	if c == nil {
		return ""
	}
	name := text.Name(c.Name)
	switch {
	case c.Deleted:
		return fmt.Sprintf("Connect no longer lists the connector %s.", name)
	case !c.IsKnown():
		return fmt.Sprintf("The group belongs to the connector %s. %s", name, silenceOf(c))
	case c.Paused(), c.AnyFailed():
		return text.Sentences(pauseOf(c), failureOf(c), silenceOf(c))
	case c.State == logs.ConnectFailed:
		return fmt.Sprintf("The connector %s has failed%s, and none of its tasks has.", name, whereAndHow(c.Instance))
	case len(c.Tasks) == 0:
		return fmt.Sprintf("Connect lists no task of the connector %s.", name)
	}
	// A worker that is killed leaves its tasks listed as running, so this says only what Connect lists.
	running := len(c.TasksThatAre(logs.ConnectRunning))
	return fmt.Sprintf("Connect lists %d of %s of the connector %s as running.", running, text.Plural(len(c.Tasks), "task"), name)
}

// failureOf names the first task that has failed, and counts them all. It is "" if none has.
func failureOf(c *health.Connector) string {
	name, failed := text.Name(c.Name), c.TasksThatAre(logs.ConnectFailed)
	switch {
	case !c.AnyFailed():
		return ""
	case len(failed) == 0:
		return fmt.Sprintf("The connector %s has failed%s, and has no task.", name, whereAndHow(c.Instance))
	}
	sentence := fmt.Sprintf("Task %d of the connector %s has failed%s.", failed[0].ID, name, whereAndHow(failed[0].Instance))
	switch {
	case len(c.Tasks) == 1:
		return sentence + " It has no other task."
	case c.AllFailed():
		return sentence + " So has every other task."
	case len(failed) == 1:
		return fmt.Sprintf("%s It has %d tasks, and no other has failed.", sentence, len(c.Tasks))
	}
	return fmt.Sprintf("%s In all, %d of its %d tasks have failed.", sentence, len(failed), len(c.Tasks))
}

func whereAndHow(failed logs.Instance) (words string) {
	if failed.Worker != "" {
		words = " on " + text.Name(failed.Worker)
	}
	if failed.Exception != "" {
		words += " with " + text.Name(failed.Exception)
	}
	return words
}

func pauseOf(c *health.Connector) string {
	switch c.State {
	case logs.ConnectPaused:
		return fmt.Sprintf("The connector %s is paused.", text.Name(c.Name))
	case logs.ConnectStopped:
		return fmt.Sprintf("The connector %s is stopped.", text.Name(c.Name))
	default:
		return ""
	}
}

func silenceOf(c *health.Connector) string {
	since := c.UnansweredSince.UTC().Format("2 Jan 15:04 UTC")
	switch {
	case c.UnansweredSince.IsZero():
		return ""
	case c.IsKnown():
		return fmt.Sprintf("That was Connect's last answer, and lagwatch has had none since %s.", since)
	}
	return fmt.Sprintf("lagwatch has had no answer from Connect since %s.", since)
}

// connectorAction says where to look for the group of a connector that has failed, is paused, or has left it empty.
// The connector is nil if only the group's name suggests one.
func connectorAction(c *health.Connector) string {
	switch {
	case c == nil:
		return "By its name, this group is a sink of Kafka Connect. Look at the connector's status, and at Connect's workers."
	case c.Deleted:
		return "Find out whether the connector was meant to be deleted."
	case !c.IsKnown():
		return "Look at Connect's workers."
	case c.AnyFailed() && c.Paused():
		return "Read the trace in the connector's status. Once that is mended, resume the connector and restart what has failed."
	case c.AnyFailed():
		return "Read the trace in the connector's status. Once that is mended, restart what has failed."
	case c.Paused():
		return "Find out why it was halted, and resume it if that is over."
	}
	if running := c.TasksThatAre(logs.ConnectRunning); len(running) > 0 {
		return fmt.Sprintf("Look at the worker %s. Connect goes on listing the tasks of a dead worker as running.", text.Name(running[0].Worker))
	}
	return "Look at Connect's workers."
}
