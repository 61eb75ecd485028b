package engine

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
)

// manyFallBehind has a large message fall due for each of some webhooks, and returns when the first was tried.
func (w *world) manyFallBehind(hooks int, answerAfter func(receiver string) time.Duration) (first time.Time, mostAtOnce int) {
	var receivers []notify.Receiver
	for i := range hooks {
		receivers = append(receivers, webhook(fmt.Sprint("hook", i)))
	}
	w.receivers(receivers...)
	for i := range largeMessage {
		w.healthy(fmt.Sprint("group", i))
	}
	var mu sync.Mutex
	var tried []time.Time
	atOnce := 0
	w.answer(func(r *http.Request) int {
		mu.Lock()
		atOnce++
		tried, mostAtOnce = append(tried, time.Now()), max(mostAtOnce, atOnce)
		mu.Unlock()
		select {
		case <-r.Context().Done():
		case <-time.After(answerAfter(r.URL.Host)):
		}
		mu.Lock()
		defer mu.Unlock()
		atOnce--
		return http.StatusOK
	})
	w.run(time.Minute, w.produce)
	mu.Lock()
	defer mu.Unlock()
	return slices.MinFunc(tried, time.Time.Compare), mostAtOnce
}

func TestFewLargeMessagesAreOnTheirWayAtOnce(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		const hooks = 40
		_, mostAtOnce := w.manyFallBehind(hooks, func(string) time.Duration { return 100 * time.Millisecond })
		if mostAtOnce != turnsAtOnce {
			t.Errorf("%d were sent at once", mostAtOnce)
		}
		for i := range hooks {
			if posts := w.accepted(fmt.Sprint("hook", i)); len(posts) != 1 {
				t.Errorf("hook%d accepted %d messages", i, len(posts))
			}
		}
	})
}

func TestFortyReceiversThatHangHoldUpALargeMessageForUnderTwoSeconds(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 50")}, func(w *world) {
		first, _ := w.manyFallBehind(41, func(receiver string) time.Duration {
			if receiver == "hook40" {
				return 0
			}
			return time.Hour
		})
		if posts := w.accepted("hook40"); len(posts) != 1 || posts[0].at.Sub(first) > 2*time.Second {
			t.Errorf("it accepted %d messages, and the first attempt at any receiver was at %s", len(posts), first)
		}
	})
}
