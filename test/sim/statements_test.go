package sim

import (
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

var examples = flag.Int("sim.examples", 3, "how many examples to list of each kind of false statement")

// audit counts the statements in messages, and keeps those that were false or not understood.
type audit struct {
	messages, withFalse  int
	unmodelled           int // These messages were about a group id that the model keeps no ledger for.
	reruns, warnedInVain int

	checked, unchecked map[string]int      // by shape
	wrong              map[string][]string // by shape
	unrecognised       map[string][]string // by the sentence without its figures
}

func newAudit() *audit {
	return &audit{checked: map[string]int{}, unchecked: map[string]int{}, wrong: map[string][]string{}, unrecognised: map[string][]string{}}
}

func sumAudits(all []*audit) *audit {
	sum := newAudit()
	for _, a := range filter(all, func(a *audit) bool { return a != nil }) {
		sum.messages += a.messages
		sum.withFalse += a.withFalse
		sum.unmodelled += a.unmodelled
		sum.reruns += a.reruns
		sum.warnedInVain += a.warnedInVain
		for words, n := range a.checked {
			sum.checked[words] += n
		}
		for words, n := range a.unchecked {
			sum.unchecked[words] += n
		}
		for words, list := range a.wrong {
			sum.wrong[words] = append(sum.wrong[words], list...)
		}
		for words, list := range a.unrecognised {
			sum.unrecognised[words] = append(sum.unrecognised[words], list...)
		}
	}
	return sum
}

var (
	asOfClause  = regexp.MustCompile(`As of (?:[\d-]+ )?(\d\d):(\d\d):(\d\d) UTC: (.*)`)
	endOfClause = regexp.MustCompile(`\.(?: |$)`)
	figure      = regexp.MustCompile("`[^`]*`|\\d[\\d,.:]*")
)

// sentences splits a message, and returns the time that it gives for its figures. Each of those figures counts as a sentence.
func (n notice) sentences() (all []string, asOf time.Duration) {
	heading, _, _ := strings.Cut(n.summary, ": ")
	all, asOf = []string{heading}, n.at.Truncate(pollInterval)
	for line := range strings.SplitSeq(n.description+"\n"+n.advice, "\n") {
		if m := asOfClause.FindStringSubmatch(line); m != nil {
			asOf, _ = time.ParseDuration(m[1] + "h" + m[2] + "m" + m[3] + "s")
			line = strings.Replace(line, m[0], strings.ReplaceAll(m[4], "; ", ". "), 1)
		}
		all = append(all, endOfClause.Split(line, -1)...)
	}
	return filter(all, func(s string) bool { return s != "" }), asOf
}

// check holds each sentence of a message against the truth. The origin says how to see the message again.
func (a *audit) check(about subject, origin string) {
	sentences, asOf := about.notice.sentences()
	about.asOf, about.audit = asOf, a
	anyFalse := false
	for _, sentence := range sentences {
		example := fmt.Sprintf("%s, %s, as of %s: %q", origin, about.notice, clock(asOf), sentence)
		i := slices.IndexFunc(shapes, func(s *shape) bool { return s.pattern.MatchString(sentence) })
		if i < 0 {
			words := figure.ReplaceAllString(sentence, "_")
			a.unrecognised[words] = append(a.unrecognised[words], example)
			continue
		}
		shape := shapes[i]
		if shape.check == nil {
			continue
		}
		c := &claim{subject: &about, figures: shape.pattern.FindStringSubmatch(sentence)[1:]}
		shape.check(c)
		if c.unchecked {
			a.unchecked[shape.words]++
		} else {
			a.checked[shape.words]++
		}
		if len(c.wrong) > 0 {
			anyFalse = true
			a.wrong[shape.words] = append(a.wrong[shape.words], example+", but "+strings.Join(c.wrong[:min(3, len(c.wrong))], ", and ")+"\n        "+about.String())
		}
	}
	a.messages++
	if anyFalse {
		a.withFalse++
	}
}

// The most messages that may have a false statement, in percent. The aim is the first. Whole worlds miss it, mostly where
// markers are taken for records on quiet topics, so there the limit only keeps the measured share from growing.
const falseInFirstMessages, falseInWorlds = 1, 5

// report fails if so many percent of the messages have a false statement, or if any sentence was not recognised.
func (a *audit) report(t *testing.T, limit int) {
	var b strings.Builder
	var checked, unchecked int
	for _, words := range slices.Sorted(maps.Keys(a.checked)) {
		checked += a.checked[words]
		fmt.Fprintf(&b, "%d of %d false: %s\n", len(a.wrong[words]), a.checked[words], words)
		for _, example := range a.wrong[words][:min(*examples, len(a.wrong[words]))] {
			fmt.Fprintf(&b, "    %s\n", example)
		}
	}
	for _, words := range slices.Sorted(maps.Keys(a.unchecked)) {
		unchecked += a.unchecked[words]
		fmt.Fprintf(&b, "%d not checked: %s\n", a.unchecked[words], words)
	}
	t.Logf("Statements, from seed %d\n%s", *firstSeed, &b)
	t.Logf("%d sentences were checked and %d were not. %d messages were about a group with no ledger.", checked, unchecked, a.unmodelled)
	t.Logf("The model was run %d times with other members. In %d it did not catch up, as the message had warned.", a.reruns, a.warnedInVain)
	for _, words := range slices.Sorted(maps.Keys(a.unrecognised)) {
		t.Errorf("%d sentences have a shape that is not in shapes_test.go, such as %s", len(a.unrecognised[words]), a.unrecognised[words][0])
	}
	result := fmt.Sprintf("%d of %d messages (%.1f%%) have a false statement", a.withFalse, a.messages, percent(a.withFalse, a.messages))
	if 100*a.withFalse >= limit*a.messages {
		t.Errorf("%s, want under %d%%", result, limit)
	} else {
		t.Log(result)
	}
}

// checkWorld checks every firing message, which includes later stages and reminders. Draw makes the same world again.
func (a *audit) checkWorld(w *world, heard notices, draw func(seed uint64) *world) {
	for _, n := range heard.where(func(n notice) bool { return n.firing && n.group != "" }) {
		g := slices.IndexFunc(w.groups, func(g *group) bool { return g.app == n.group })
		if g < 0 {
			a.unmodelled++
			continue
		}
		group := w.groups[g]
		s := slices.IndexFunc(group.subscriptions, func(s *subscription) bool { return s.topic.name == n.topic })
		about := subject{subscription: group.subscriptions[s], w: w, notice: n}
		for _, f := range group.faults {
			about.onsets = append(about.onsets, f.from)
		}
		about.rerunWith = func(at time.Duration, members int) ending { return draw(w.seed).rerunWith(g, s, at, members) }
		a.check(about, fmt.Sprintf("-sim.replay %d/%s", w.seed, group.app))
	}
}

// statementRows are the faults of the study of causes, and three in which the members share a bottleneck.
var statementRows = slices.Concat(trueCauses, []trueCause{
	{"throttled", throttleAll, true},
	{"surge into a limit", surgeIntoALimit, true},
	{"added in vain", addMembersInVain, true},
})

func TestStatementsAreTrue(t *testing.T) { studyStatements(t, 2) }

// studyStatements checks the first message of each scene.
func studyStatements(t *testing.T, each int) {
	if *worlds > 0 {
		each = *worlds
	}
	a := newAudit()
	for _, row := range filter(statementRows, func(c trueCause) bool { return strings.HasPrefix(c.name, *onlyRow) }) {
		for i := range uint64(each) {
			draw := func() *scene {
				s, _ := row.alone(*firstSeed + i)
				return s
			}
			if about, told := firstMessage(t, draw); told {
				a.check(about, fmt.Sprintf("-sim.row %q -sim.seed %d", row.name, about.w.seed))
			}
		}
	}
	a.report(t, falseInFirstMessages)
}

// firstMessage watches a scene until its first message, for at most three hours.
func firstMessage(t *testing.T, draw func() *scene) (about subject, told bool) {
	s := draw()
	s.keepsLedger = true
	about = subject{subscription: s.subscription, w: s.world, onsets: []time.Duration{s.onset}}
	about.rerunWith = func(at time.Duration, members int) ending { return draw().rerunWith(at, members) }
	s.watch(t, func(_ *daemon, heard notices) bool {
		if firing := heard.about(s.subscription).where(func(n notice) bool { return n.firing && n.pages() }); len(firing) > 0 {
			about.notice, told = firing[0], true
		}
		return !told && s.now < s.onset+3*time.Hour
	})
	if *traceScenes {
		fmt.Printf("%s\n%s\n%s\n%s\n", s, about.notice.summary, about.notice.description, about.notice.advice)
	}
	return about, told
}

// Each of these sentences is false of a group whose members have all gone, except the last, which the checker does not know.
func TestTheAuditCatchesFalseAndUnknownSentences(t *testing.T) {
	about, _ := firstMessage(t, func() *scene {
		return drawScene(1, func(s *scene) bool { return !s.g.client.assigns && killMembers(s, s.onset) })
	})
	about.notice.summary, about.notice.advice = "`app` on `topic00`", ""
	lies := []string{
		"`app` is 5h late on `topic00`.",
		"It has made no progress since 00:01 UTC.",
		"lag is 1 record.",
		"Input is now 90,000/s.",
		"At 00:10 UTC the group went from 70 members to 1.",
		"Every partition already has a member of its own, so more members will not help.",
	}
	a := newAudit()
	for _, sentence := range append(lies, "Look at all 7 of its moons.") {
		about.notice.description = sentence
		a.check(about, "")
	}
	if a.withFalse != len(lies) || len(a.unrecognised) != 1 {
		t.Errorf("%d of %d lies were caught, and %d of 1 unknown sentences: %q", a.withFalse, len(lies), len(a.unrecognised), a.wrong)
	}
}
