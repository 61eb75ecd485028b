package verdicts

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// anyAlert stands for a warning or a critical of any name.
const anyAlert = "any alert"

// fatalf fails the test, and prints the statuses and the first messages.
func (w *world) fatalf(format string, args ...any) {
	w.t.Helper()
	const limit = 12
	lines := []string{time.Now().UTC().Format("Jan 2 15:04:05: ") + fmt.Sprintf(format, args...)}
	for s, statuses := range w.shown {
		if len(lines) <= limit {
			lines = append(lines, fmt.Sprintf("%s on %s was %v", s.group, s.topic, statuses[:min(limit, len(statuses))]))
		}
	}
	history := w.history()
	for _, h := range history[:min(limit, len(history))] {
		lines = append(lines, h.String())
	}
	w.t.Fatal(strings.Join(lines, "\n"))
}

func (w *world) noteStatus(s subject, status string) {
	if shown := w.shown[s]; len(shown) == 0 || shown[len(shown)-1] != status {
		w.shown[s] = append(shown, status)
	}
}

// forget leaves the messages and statuses so far out of later checks.
func (w *world) forget() {
	clear(w.shown)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.forgot = len(w.alerts)
}

// await polls until the pager is told of an alert. Beyond the given waits it allows
// group_wait, one poll for the fault to show and two more.
func (w *world) await(name string, waits time.Duration) heard {
	w.t.Helper()
	var found []heard
	w.runUntil(name, waits+groupWait+3*w.Options.PollInterval, func() bool {
		if found = w.told(); name != anyAlert {
			found = named(found, name)
		}
		return len(found) > 0
	})
	return found[0]
}

// awaitAllResolved polls until the pager has a resolve for all that it was told of.
func (w *world) awaitAllResolved() {
	w.t.Helper()
	w.runUntil("every alert to resolve", settle+3*w.Options.PollInterval, func() bool { return len(w.open()) == 0 })
}

func (w *world) expectQuiet() {
	w.t.Helper()
	if told := w.told(); len(told) > 0 {
		w.fatalf("want no warning or critical, got %s", told[0])
	}
}

// expectTold checks the names of all the warnings and criticals, reminders included.
func (w *world) expectTold(want ...string) {
	w.t.Helper()
	var got []string
	for _, h := range w.told() {
		got = append(got, h.name())
	}
	if !slices.Equal(got, want) {
		w.fatalf("told of %v, want %v", got, want)
	}
}

// expectStages is expectTold without the reminders.
func (w *world) expectStages(want ...string) {
	w.t.Helper()
	var got []string
	for _, h := range w.told() {
		if !slices.Contains(got, h.name()) {
			got = append(got, h.name())
		}
	}
	if !slices.Equal(got, want) {
		w.fatalf("told of %v, want %v", got, want)
	}
}

func (w *world) expectNoResolve() {
	w.t.Helper()
	if resolved := w.resolved(); len(resolved) > 0 {
		w.fatalf("want no resolve, got %s", resolved[0])
	}
}

// expectRecovered checks that there are resolves, and whether each says that all is well.
func (w *world) expectRecovered(want bool) {
	w.t.Helper()
	if len(w.resolved()) == 0 {
		w.fatalf("nothing has resolved")
	}
	for _, h := range w.resolved() {
		if got := h.Annotations["recovered"]; got != fmt.Sprint(want) {
			w.fatalf("recovered is %s, want %t, in %s", got, want, h)
		}
	}
}

func (w *world) expectSeverity(h heard, want string) {
	w.t.Helper()
	if h.severity() != want {
		w.fatalf("want a %s, got %s", want, h)
	}
}

func (w *world) expectStatus(group, topic, want string) {
	w.t.Helper()
	if v := w.verdict(group, topic); v.status != want {
		w.fatalf("%s on %s is %s, want %s: %s", group, topic, v.status, want, v.evidence)
	}
}

// expectOnly checks the status at every poll.
func (w *world) expectOnly(group, topic string, allowed ...string) {
	w.t.Helper()
	shown := w.shown[subject{group, topic}]
	if len(shown) == 0 || slices.ContainsFunc(shown, func(status string) bool { return !slices.Contains(allowed, status) }) {
		w.fatalf("want %s on %s to be only %v", group, topic, allowed)
	}
}

func (w *world) expectLost(group, topic string, want int64) {
	w.t.Helper()
	if got := w.verdict(group, topic).lostTotal; got != want {
		w.fatalf("%s has lost %d records of %s, want %d", group, got, topic, want)
	}
}

func (w *world) expectText(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.fatalf("%q is not in %q", part, text)
		}
	}
}

func (w *world) expectOpen(name string) {
	w.t.Helper()
	if open := w.open(); !slices.Contains(open, name) {
		w.fatalf("the pager has %v open, want %s", open, name)
	}
}
