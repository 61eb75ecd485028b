package route

import (
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
)

func TestWhatIsOwedFollowsFromAStageAndItsReceipt(t *testing.T) {
	at := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	ended, givenUp := &alert.End{At: at}, alert.Attempt{News: alert.FiringNews, GivenUp: at}
	const stage, loss, own = "ConsumerStalled", "DataLost", "Behind"
	for name, test := range map[string]struct {
		kind    string // webhook if empty
		stage   alert.Stage
		receipt alert.Receipt
		quiet   bool
		want    alert.News
	}{
		"it fires, unheard":                 {stage: alert.Stage{Name: stage}, want: alert.FiringNews},
		"it fires, silenced":                {stage: alert.Stage{Name: stage, SilencedBy: "s"}},
		"it is routed elsewhere":            {stage: alert.Stage{Name: stage, Notify: []string{"other"}}},
		"a stage lapsed unheard":            {stage: alert.Stage{Name: stage, LapsedAt: at, Confirmed: true}, want: undecided},
		"a loss lapsed unheard":             {stage: alert.Stage{Name: loss, LapsedAt: at}, want: alert.FiringNews},
		"a user's rule keeps firing":        {stage: alert.Stage{Name: own, LapsedAt: at, Confirmed: true}, want: alert.FiringNews},
		"it cleared under a silence":        {stage: alert.Stage{Name: own, LapsedAt: at, Confirmed: true, Suppressed: true}, want: undecided},
		"it cleared while we were down":     {stage: alert.Stage{Name: own, LapsedAt: at}, want: undecided},
		"it was heard":                      {stage: alert.Stage{Name: stage}, receipt: alert.Receipt{Knows: alert.Heard}, want: alert.ReminderNews},
		"it was heard, and is quiet":        {stage: alert.Stage{Name: stage}, receipt: alert.Receipt{Knows: alert.Heard}, quiet: true},
		"Alertmanager gets no reminder":     {kind: "alertmanager", stage: alert.Stage{Name: stage}, receipt: alert.Receipt{Knows: alert.Heard}},
		"there is a further loss":           {stage: alert.Stage{Name: loss, Renewals: 1}, receipt: alert.Receipt{Knows: alert.Heard}, want: alert.FiringNews},
		"it fires again after its resolve":  {stage: alert.Stage{Name: stage}, receipt: alert.Receipt{Knows: alert.Done}, want: alert.FiringNews},
		"its resolve may have arrived":      {stage: alert.Stage{Name: stage}, receipt: alert.Receipt{Knows: alert.Heard, InDoubt: true}, want: alert.FiringNews},
		"it ended, heard":                   {stage: alert.Stage{Name: stage, End: ended}, receipt: alert.Receipt{Knows: alert.Heard}, want: alert.ResolveNews},
		"it ended, heard and then silenced": {stage: alert.Stage{Name: stage, End: ended, SilencedBy: "s"}, receipt: alert.Receipt{Knows: alert.Heard}, want: alert.ResolveNews},
		"it ended, and was never due":       {stage: alert.Stage{Name: stage, End: ended}},
		"it ended, and was resolved":        {stage: alert.Stage{Name: stage, End: ended}, receipt: alert.Receipt{Knows: alert.Done}},
		"it ended, missed":                  {stage: alert.Stage{Name: stage, End: ended}, receipt: alert.Receipt{Knows: alert.Missed}, want: alert.SummaryNews},
		"a loss ended, missed":              {stage: alert.Stage{Name: loss, End: ended}, receipt: alert.Receipt{Knows: alert.Missed}, want: alert.FiringNews},
		"a loss ended, given up":            {stage: alert.Stage{Name: loss, End: ended}, receipt: alert.Receipt{Knows: alert.Missed, Attempt: givenUp}, want: alert.SummaryNews},
		"a further loss ended, missed":      {stage: alert.Stage{Name: loss, End: ended, Renewals: 1}, receipt: alert.Receipt{Knows: alert.Heard}, want: alert.FiringNews},
		"a further loss ended, given up":    {stage: alert.Stage{Name: loss, End: ended, Renewals: 1}, receipt: alert.Receipt{Knows: alert.Heard, Attempt: givenUp}, want: alert.ResolveNews},
		"it ended in doubt":                 {stage: alert.Stage{Name: stage, End: ended}, receipt: alert.Receipt{Knows: alert.Missed, InDoubt: true}, want: alert.FiringNews},
		"it ended in doubt, given up":       {stage: alert.Stage{Name: stage, End: ended}, receipt: alert.Receipt{InDoubt: true, Attempt: givenUp}, want: alert.ResolveNews},
		"it ended in doubt, silenced":       {stage: alert.Stage{Name: stage, End: ended, Suppressed: true}, receipt: alert.Receipt{InDoubt: true}, want: alert.ResolveNews},
		"a lease ends Alertmanager's doubt": {kind: "alertmanager", stage: alert.Stage{Name: stage, End: ended}, receipt: alert.Receipt{InDoubt: true}, want: alert.SummaryNews},
	} {
		t.Run(name, func(t *testing.T) {
			if test.kind == "" {
				test.kind = "webhook"
			}
			s, i := &test.stage, &alert.Incident{Quiet: test.quiet}
			s.Severity, s.FiredAt, i.Stages = notify.Warning, at, []*alert.Stage{s}
			r := New(alert.NewIncidents(), nil, nil, nil, at)
			r.Configure(Config{Receivers: notify.Receivers{receiverOf(test.kind)}}, at)
			to := r.byReceiver[test.kind][0]
			test.receipt.Outbox, s.Receipts = to.Key, alert.Receipts{&test.receipt}
			if got := r.newsOf(to, s, alert.NewIncidents(i).Of(i.Subject)); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestAStageIsHeldBackOnlyByOneThatSpeaksForIt(t *testing.T) {
	at := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		first, second alert.Stage
		firstWasHeard bool
		wantHeldBack  bool
	}{
		"a higher one is about to be sent":   {first: alert.Stage{Name: "RetentionRisk"}, second: alert.Stage{Name: "ConsumerStalled"}, wantHeldBack: true},
		"a lower one was heard":              {first: alert.Stage{Name: "ConsumerStalled"}, second: alert.Stage{Name: "RetentionRisk"}, firstWasHeard: true},
		"an older one ranks alike":           {first: alert.Stage{Name: "ConsumerLagging"}, second: alert.Stage{Name: "ConsumerStopped"}, wantHeldBack: true},
		"one that ranks alike is silenced":   {first: alert.Stage{Name: "ConsumerLagging", SilencedBy: "s"}, second: alert.Stage{Name: "ConsumerStopped"}, firstWasHeard: true},
		"a higher one was heard, silenced":   {first: alert.Stage{Name: "RetentionRisk", SilencedBy: "s"}, second: alert.Stage{Name: "ConsumerStopped"}, firstWasHeard: true, wantHeldBack: true},
		"a higher one lapsed unheard":        {first: alert.Stage{Name: "RetentionRisk", LapsedAt: at}, second: alert.Stage{Name: "ConsumerStopped"}},
		"a higher one goes to others":        {first: alert.Stage{Name: "RetentionRisk", Notify: []string{"other"}}, second: alert.Stage{Name: "ConsumerStopped"}},
		"a higher one is only a warning":     {first: alert.Stage{Name: "RetentionRisk"}, second: alert.Stage{Name: "ConsumerStopped", Severity: notify.Critical}},
		"the second is a rule of the user's": {first: alert.Stage{Name: "RetentionRisk"}, second: alert.Stage{Name: "Behind"}, firstWasHeard: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := New(alert.NewIncidents(), nil, nil, nil, at)
			r.Configure(Config{Receivers: notify.Receivers{receiverOf("slack")}}, at)
			to, first, second := r.byReceiver["slack"][0], &test.first, &test.second
			first.Severity, second.Severity = notify.Warning, max(notify.Warning, second.Severity)
			first.FiredAt, second.FiredAt = at, at.Add(time.Minute)
			if test.firstWasHeard {
				first.Receipts.Set(&alert.Receipt{Outbox: to.Key, Knows: alert.Heard})
			}
			i := &alert.Incident{Stages: []*alert.Stage{first, second}}
			if got := r.inhibitor(second, alert.NewIncidents(i).Of(i.Subject), to) != nil; got != test.wantHeldBack {
				t.Errorf("it is held back: %v", got)
			}
		})
	}
}
