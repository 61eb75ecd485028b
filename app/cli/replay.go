package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"time"

	"lagwatch/app/config"
	"lagwatch/app/replay"
	"lagwatch/collector/recording"
	"lagwatch/internal/text"
)

// Recording says which recording to read, which part of it, and with what configuration.
type Recording struct {
	Config    *config.Config
	File      string // empty for the one in the configuration's data_dir
	Selection replay.Selection
}

// Check refuses a team that the configuration does not have.
func (r Recording) Check() error {
	return Query{Teams: r.Config.Owners(), Team: r.Selection.Team}.checkTeam()
}

func (r Recording) open() (*recording.Reader, error) {
	if r.File != "" {
		return recording.OpenFile(r.File, r.Selection.Filter(r.Config))
	}
	return recording.OpenDataDir(string(r.Config.DataDir), r.Selection.Filter(r.Config))
}

var errInterrupted = errors.New("interrupted")

// polls yields the recorded polls and shows its progress. It ends when the user interrupts.
func (c Console) polls(ctx context.Context, reader *recording.Reader, doing string) (_ iter.Seq2[*recording.Poll, error], stopProgress func()) {
	return func(yield func(*recording.Poll, error) bool) {
		for poll, err := range reader.Polls() {
			if ctx.Err() != nil {
				poll, err = nil, errInterrupted
			}
			if !yield(poll, err) || err != nil {
				return
			}
		}
	}, c.progressOf(doing, reader.Progress)
}

// run returns the messages up to a time, if that is not zero. After an error it returns those so far, and a replay unless none began.
func (c Console) run(ctx context.Context, r Recording, until time.Time) (messages []replay.Message, _ *replay.Replay, err error) {
	reader, err := r.open()
	if err != nil {
		return nil, nil, err
	}
	played, err := replay.New(r.Config, r.Selection)
	if err != nil {
		return nil, nil, err
	}
	polls, stop := c.polls(ctx, reader, "Replaying")
	defer stop()
	for message, err := range played.Run(polls, until) {
		if err != nil {
			return messages, played, err
		}
		messages = append(messages, message)
	}
	return messages, played, nil
}

// Replay prints the messages that the configuration would have sent, from a time on. The judge sees what came before too.
func (c Console) Replay(ctx context.Context, r Recording, since time.Time, format Format) error {
	messages, played, err := c.run(ctx, r, time.Time{})
	if played == nil {
		return err
	}
	span := played.Span()
	if span.Polls == 0 {
		return errors.Join(err, r.hasNoPoll(err))
	}
	var rows []json.RawMessage
	for i := range messages {
		if !messages[i].Time.Before(since) {
			row, _ := json.Marshal(&messages[i]) // Its fields cannot fail.
			rows = append(rows, row)
		}
	}
	if printErr := messageListing.write(c, rows, format, span.Clusters > 1); printErr != nil {
		return printErr
	}
	c.note("%s", text.Sentences(covered(span, err != nil), counted(len(rows), since), r.standInNote(), r.unconfiguredNote(played)))
	if err != nil {
		return err
	}
	return asError(notFound("group", played.Unseen(), nil, "is not in the recording, or not among those that the configuration watches", ""))
}

var messageListing = listing[replay.Message]{
	fields: []string{"time", "receiver", "status", "alertname", "group", "topic", "cause", "cluster", "team", "severity", "summary"},
	columns: []column{
		words("TIME (UTC)"), words("RECEIVER"), words("STATUS"), words("ALERT"), words("SEVERITY"), words("CLUSTER"), words("GROUP"), words("TOPIC"), words("CAUSE"),
	},
	cells: func(m *replay.Message) []string {
		return []string{utc(m.Time), m.Receiver, string(m.Status), m.Name, m.Severity.String(), m.Cluster, m.Group, m.Topic, m.Cause}
	},
}

// hasNoPoll returns nil if an error already says why.
func (r Recording) hasNoPoll(err error) error {
	switch {
	case err != nil:
		return nil
	case r.Selection.Cluster != "":
		return fmt.Errorf("the recording has no poll of cluster %s", text.Shell(r.Selection.Cluster))
	}
	return errors.New("the recording has no poll yet")
}

func covered(span replay.Span, endedEarly bool) string {
	sentence := fmt.Sprintf("Replayed %s from %s to %s UTC, starting with nothing learned.", text.Plural(span.Polls, "poll"), utc(span.From), utc(span.To))
	if span.Gaps > 0 {
		sentence += fmt.Sprintf(" Nothing was recorded for %s of that, in %s.", text.Span(span.Unwatched), text.Plural(span.Gaps, "gap"))
	}
	if endedEarly {
		sentence += " That is not all of the recording."
	}
	return sentence
}

func counted(rows int, since time.Time) string {
	from := ""
	if !since.IsZero() {
		from = " since " + utc(since) + " UTC"
	}
	if rows == 0 {
		return "Nothing would have been sent" + from + "."
	}
	return fmt.Sprintf("Messages%s would have told of an alert %s, had nothing been silenced.", from, text.Plural(rows, "time"))
}

// unconfiguredNote names a recorded cluster that the configuration lacks, as after a rename.
func (r Recording) unconfiguredNote(played *replay.Replay) string {
	configured := r.Config.ClusterNames()
	for _, report := range played.Reports() {
		if len(configured) > 0 && !slices.Contains(configured, report.Cluster) {
			return "The configuration has no cluster named " + text.Name(report.Cluster) + ", so none of that one's groups or topics is left out."
		}
	}
	return ""
}

func (r Recording) standInNote() string {
	if len(r.Config.Receivers) > 0 {
		return ""
	}
	return replay.StandIn + " stands for a top-level receiver, since none is configured."
}

// Export writes the selected part of a recording, from a time on, to a new file.
func (c Console) Export(ctx context.Context, r Recording, since time.Time, path string) error {
	reader, err := r.open()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	polls, stop := c.polls(ctx, reader, "Exporting")
	part, err := replay.Export(polls, since, file)
	stop()
	if err == nil {
		err = r.lacks(part)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	c.note("Wrote %s, from %s to %s UTC, to %s. It has the names of %s and %s, their members' ids and hosts, and the brokers' addresses. It has no record and no secret.",
		text.Plural(part.Polls, "poll"), utc(part.From), utc(part.To), path, text.Plural(len(part.Groups), "group"), text.Plural(len(part.Topics), "topic"))
	return nil
}

// lacks refuses an export that would be of no use.
func (r Recording) lacks(part replay.Part) error {
	if part.Polls == 0 {
		return errors.New("the recording has no poll of that cluster in that time")
	}
	var missing []string
	for _, name := range r.Selection.Groups {
		if !part.Groups[name] {
			missing = append(missing, name)
		}
	}
	return asError(notFound("group", missing, nil, "is not in that part of the recording", ""))
}
