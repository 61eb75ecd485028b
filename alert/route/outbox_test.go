package route

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/alert/notify"
)

func TestWhatIsOwedFollowsAnEmailAddress(t *testing.T) {
	// Each new address gets the outbox of this earlier one, or with a dash, a new one.
	for to, want := range map[string]string{
		"b@x,c@x":         "bc",
		"n@x,a@x,b@x,c@x": "-abc",
		"c@x,Al <A@x>":    "ca",
		"a@x,n@x,c@x":     "abc",
		"b@x,c@x,n@x":     "bc-",
	} {
		d := newDesk(t, "email")
		configure := func(to string) {
			d.config.Receivers[0].Email = &notify.Email{To: strings.Split(to, ",")}
			d.reload()
		}
		configure("a@x,b@x,c@x")
		owners := map[string]string{}
		for i, o := range d.byReceiver["email"] {
			owners[o.Key] = "abc"[i : i+1]
		}
		configure(to)
		for _, when := range []string{"a reload", "a restart"} {
			var got []string
			for _, o := range d.byReceiver["email"] {
				got = append(got, cmp.Or(owners[o.Key], "-"))
			}
			if strings.Join(got, "") != want {
				t.Errorf("after %s, %s have the outboxes of %s, want %s", when, to, got, want)
			}
			d.kill(time.Second)
		}
	}
}

func TestEachAddressHasReceiptsOfItsOwn(t *testing.T) {
	d := newDesk(t, "email")
	d.config.Receivers[0].Email.To = []string{"a@x", "b@x"}
	d.reload()
	d.answerIf(notify.Retryable, func(*notify.Message) bool { return len(d.attempts) > 0 })
	d.watch("billing")
	d.fallBehind("billing")
	d.pass(time.Minute)
	s := d.incident("billing").Stages[0]
	first, second := d.byReceiver["email"][0].receipt(s), d.byReceiver["email"][1].receipt(s)
	if first.Fired.IsZero() || !second.Fired.IsZero() || second.Name() != "email (to[1])" || d.notified(s)[0].Delivery != Queued {
		t.Errorf("got %+v, %+v and %+v", first, second, d.notified(s))
	}
}

func TestWhatWasOwedToARemovedReceiverIsDroppedAndDoesNotComeBackWithIt(t *testing.T) {
	d := newDesk(t, "slack")
	d.answerAll(notify.Retryable)
	d.watch("billing")
	d.fallBehind("billing")
	d.pass(time.Minute)
	d.catchUp("billing")
	d.config.Receivers, d.answer = nil, nil
	d.reload()
	d.expectSettledWithout("slack")
	d.config.Receivers = notify.Receivers{receiverOf("slack")}
	d.reload()
	d.pass(time.Hour)
	d.expect()
}

func (d *desk) expectSettledWithout(receiver string) {
	d.t.Helper()
	i := d.incident("billing")
	if last := i.Timeline[len(i.Timeline)-1]; !IsSettled(i) || !slices.Contains(d.TakeChanges().DroppedFor, receiver) || !strings.Contains(last.Text, "will hear no more") {
		d.t.Errorf("the timeline is %v", i.Timeline)
	}
}

func TestWhatEndedUnheardStaysOwedAsLongAsTheHistoryKeepsIt(t *testing.T) {
	for name, expire := range map[string]func(*desk){
		"by age":    func(d *desk) { d.Expire(d.now, 10, d.now) },
		"by number": func(d *desk) { d.Expire(time.Time{}, 0, d.now) },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, "slack")
			d.answerAll(notify.Retryable)
			d.watch("billing")
			d.fallBehind("billing")
			d.pass(time.Minute)
			d.catchUp("billing")
			d.pass(time.Hour)
			if d.Expire(d.now.Add(-2*time.Hour), 1, d.now); IsSettled(d.incident("billing")) {
				t.Fatal("it was dropped too early")
			}
			expire(d)
			d.expectSettledWithout("slack")
			if d.status().Dropped != 1 {
				t.Errorf("got %+v", d.status())
			}
		})
	}
}
