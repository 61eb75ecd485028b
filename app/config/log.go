package config

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"lagwatch/internal/text"
)

// LogOptions are the log section of the configuration.
type LogOptions struct {
	Level  LogLevel  `koanf:"level"`
	Format LogFormat `koanf:"format"`
}

func defaultLogOptions() LogOptions {
	return LogOptions{Level: LogLevel(zerolog.InfoLevel), Format: "auto"}
}

// LogLevel is the least severe level that is logged.
type LogLevel zerolog.Level

// UnmarshalText reads a level's name.
func (l *LogLevel) UnmarshalText(text []byte) error {
	name := strings.TrimSuffix(strings.ToLower(string(text)), "ing") // warning
	level, err := zerolog.ParseLevel(name)
	if err != nil || level > zerolog.ErrorLevel || level.String() != name {
		return fmt.Errorf("%q is not a log level; write debug, info, warn or error", text)
	}
	*l = LogLevel(level)
	return nil
}

// LogFormat is text, json, or auto for text on a terminal and JSON otherwise.
type LogFormat string

// UnmarshalText reads a format's name.
func (f *LogFormat) UnmarshalText(text []byte) error {
	name := strings.Replace(strings.ToLower(string(text)), "console", "text", 1)
	if !slices.Contains([]string{"auto", "text", "json"}, name) {
		return fmt.Errorf("%q is not a log format; write auto, text or json", text)
	}
	*f = LogFormat(name)
	return nil
}

// Logger returns a logger that writes to out, and is safe for concurrent use.
func (o LogOptions) Logger(out io.Writer) zerolog.Logger {
	file, isFile := out.(*os.File)
	terminal := isFile && term.IsTerminal(int(file.Fd()))
	if o.Format == "text" || o.Format == "auto" && terminal {
		out = zerolog.ConsoleWriter{
			Out:           out,
			NoColor:       !terminal,
			TimeFormat:    time.TimeOnly,
			FormatPrepare: keepMessageAsText,
			// Strings arrive quoted, but lists and objects as JSON, which lets C1 controls through.
			FormatFieldValue: func(value any) string { return text.Line(fmt.Sprintf("%s", value)) },
		}
	}
	return zerolog.New(zerolog.SyncWriter(out)).Level(zerolog.Level(o.Level)).With().Timestamp().Logger()
}

func keepMessageAsText(event map[string]any) error {
	if message, ok := event[zerolog.MessageFieldName].(string); ok {
		event[zerolog.MessageFieldName] = text.Line(message)
	}
	return nil
}
