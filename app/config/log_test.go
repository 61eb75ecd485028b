package config

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

const hostile = "a\x1b[2J\n\u009b\u202eb"

func TestTextLogKeepsNamesAsText(t *testing.T) {
	var out strings.Builder
	log := LogOptions{Format: "text"}.Logger(&out)
	log.Warn().Str("group", hostile).Strs("groups", []string{hostile}).Err(errors.New(hostile)).Int("lag", 7).Msg("group " + hostile)
	line := strings.TrimSuffix(out.String(), "\n")
	if strings.ContainsAny(line, "\x1b\n\u009b\u202e") || !strings.Contains(line, `group a\x1b[2J\n\u009b\u202eb`) || !strings.Contains(line, "lag=7") {
		t.Errorf("got %q", line)
	}
}

func TestLogIsJSONAwayFromATerminal(t *testing.T) {
	var out strings.Builder
	log := defaultLogOptions().Logger(&out)
	log.Debug().Msg("below the level")
	log.Info().Str("group", hostile).Send()
	var event struct{ Level, Group string }
	if err := json.Unmarshal([]byte(out.String()), &event); err != nil || event.Level != "info" || event.Group != hostile {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
