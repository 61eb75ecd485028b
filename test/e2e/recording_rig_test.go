//go:build e2e || long

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"lagwatch/test/harness"
)

var recordInto = flag.String("record", "", "absolute path of a folder in which to keep a recording of each scene")

// recorded is the setting that makes a daemon record.
const recorded = "recording: {max_size: 64MiB}\n"

// replayedAlert is a row of lagwatch replay.
type replayedAlert struct {
	Time                                             time.Time
	Receiver, Status, Alertname, Group, Topic, Cause string
}

// replay runs the watcher's recording with the configuration in a daemon's folder.
func (w watcher) replay(configDir string, flags ...string) (rows []replayedAlert) {
	w.t.Helper()
	args := []string{"replay", "--config", filepath.Join(configDir, "lagwatch.yaml"), "--data-dir", filepath.Join(w.Dir, "data"), "--output", "json"}
	result := harness.RunLagwatch(w.t, append(args, flags...)...)
	harness.Must(w.t, result.Err())
	harness.Must(w.t, json.Unmarshal([]byte(result.Stdout), &rows))
	return rows
}

// told is one alert in one message.
type told struct {
	status, cause string
	at            time.Time
}

func (t told) String() string {
	return fmt.Sprint(t.status, " ", t.cause, " ", t.at.UTC().Format(time.TimeOnly))
}

// differences compares a replay with what a webhook was sent up to a time, alert by alert. Either may have a last message that the other has not.
func differences(replayed []replayedAlert, sent []harness.Alert, until time.Time, slack time.Duration) (found []string) {
	inReplay, inRun := map[string][]told{}, map[string][]told{}
	for _, a := range replayed {
		key := fmt.Sprint(a.Alertname, " ", a.Group, " ", a.Topic)
		inReplay[key] = append(inReplay[key], told{strings.Replace(a.Status, "reminder", "firing", 1), a.Cause, a.Time})
	}
	for _, a := range sent {
		key := fmt.Sprint(a.Labels["alertname"], " ", a.Labels["consumergroup"], " ", a.Labels["topic"])
		inRun[key] = append(inRun[key], told{a.Status, a.Annotations["cause"], a.Received})
	}
	keys := maps.Clone(inRun)
	maps.Copy(keys, inReplay)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		a, b := inRun[key], inReplay[key]
		shared := min(len(a), len(b))
		agree := slices.EqualFunc(a[:shared], b[:shared], func(x, y told) bool {
			return x.status == y.status && x.cause == y.cause && x.at.Sub(y.at).Abs() <= slack
		})
		if !agree || slices.ContainsFunc(slices.Concat(a[shared:], b[shared:]), func(t told) bool { return t.at.Before(until.Add(-slack)) }) {
			found = append(found, fmt.Sprintf("%s: sent %v, and replayed %v", key, a, b))
		}
	}
	return found
}

// replaySlack is a few polls of scaledDown, and the second to which a replay gives its times.
const replaySlack = 3 * time.Second

// keepRecording saves the scene for test/recordings, with its settings. It leaves out one whose
// configuration was changed on the way, and fails if the replay is not what the daemon sent.
func (w watcher) keepRecording(config, settings string) {
	last, err := os.ReadFile(filepath.Join(w.Dir, "lagwatch.yaml"))
	harness.Must(w.t, err)
	if w.t.Failed() || string(last) != config || strings.Contains(settings, "receivers:") {
		w.t.Log("This scene is not recorded.")
		return
	}
	sent, until := w.hook.Alerts(), time.Now()
	if found := differences(w.replay(w.Dir), sent, until, replaySlack); len(found) > 0 {
		w.t.Fatalf("the replay is not what was sent:\n%s", strings.Join(found, "\n"))
	}
	words := regexp.MustCompile(`([a-z0-9])([A-Z])|/`).ReplaceAllString(strings.TrimPrefix(strings.TrimPrefix(w.t.Name(), "Test"), "Long"), "$1-$2")
	name := strings.ToLower(strings.ReplaceAll(words, "_", "-"))
	path := filepath.Join(*recordInto, name+".rec")
	harness.Must(w.t, os.RemoveAll(path))
	harness.Must(w.t, harness.RunLagwatch(w.t, "replay", "--data-dir", filepath.Join(w.Dir, "data"), "--export", path).Err())
	if settings == scaledDown {
		name = "scaled-down"
	}
	harness.WriteFile(w.t, *recordInto, name+".yaml", strings.TrimPrefix(settings, "\n"))
}
