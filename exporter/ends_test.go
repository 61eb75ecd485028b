package exporter

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"
	metrics "go.opentelemetry.io/proto/slim/otlp/metrics/v1"
	"pgregory.net/rapid"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
)

func isEndMarker(point *metrics.NumberDataPoint) bool {
	return point.Flags == uint32(metrics.DataPointFlags_DATA_POINT_FLAGS_NO_RECORDED_VALUE_MASK) && point.Value == nil
}

// endedIn returns the series of each end marker in the requests, sorted.
func endedIn(t failer, requests []received) (keys []string) {
	t.Helper()
	for _, r := range requests {
		for key, point := range points(t, r.body) {
			if isEndMarker(point) {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return keys
}

// shownAfter returns the series that a backend shows once it has taken the requests, sorted.
// Like Prometheus, it wants each point of a series in a later millisecond than the one before.
func shownAfter(t failer, requests []received) []string {
	t.Helper()
	const millisecond = uint64(time.Millisecond)
	latest := map[string]*metrics.NumberDataPoint{}
	for _, r := range requests {
		for key, point := range points(t, r.body) {
			if point.TimeUnixNano/millisecond <= latest[key].GetTimeUnixNano()/millisecond {
				t.Fatalf("%s has %v after %v", key, point, latest[key])
			}
			latest[key] = point
		}
	}
	maps.DeleteFunc(latest, func(_ string, point *metrics.NumberDataPoint) bool { return isEndMarker(point) })
	return slices.Sorted(maps.Keys(latest))
}

// pushable returns the series of a scrape that a push holds too, sorted.
func pushable(t failer, e *Exporter) []string {
	t.Helper()
	scrape := parsed(t, e)
	delete(scrape, "go_gc_duration_seconds{}")
	return slices.Sorted(maps.Keys(scrape))
}

func missingFrom(keys, others []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		_, found := slices.BinarySearch(others, key)
		return found
	})
}

// withGroups returns a report of a cluster that has those groups on one topic.
func withGroups(names ...string) *health.Report {
	cluster := lagtest.New()
	orders := cluster.Topic("orders", 2)
	for _, name := range names {
		cluster.Group(name).Join(orders).CatchUp(orders)
	}
	return cluster.Poll()
}

func byTopic(options Options) Options {
	options.Granularity = ByTopic
	return options
}

func TestSeriesThatEndsGetsOneEndMarker(t *testing.T) {
	options, clusters := to(secretEndpoint), []string{"default"}
	recovers := func(e *Exporter) { e.Publish(withGroups("audit", "billing"), time.Now(), nil) }
	for name, c := range map[string]struct {
		change func(*Exporter)
		ends   string // among others
	}{
		"a status": {recovers, keyOf("status", "billing", "status", "stalled")},
		"a cause":  {recovers, keyOf("cause", "billing", "topic", "orders", "cause", "stuck_partition")},
		"a deleted group": {
			func(e *Exporter) { e.Publish(withGroups("billing"), time.Now(), nil) },
			keyOf("rebalances_total", "audit"),
		},
		"a removed cluster": {
			func(e *Exporter) {
				other := withGroups()
				other.Cluster = "other"
				e.Configure(options, []string{"other"}, time.Second)
				e.Publish(other, time.Now(), nil)
			},
			`lagwatch_up{kafka_cluster="default"}`,
		},
		"a coarser granularity": {
			func(e *Exporter) { e.Configure(byTopic(options), clusters, time.Second) },
			keyOf("lag", "audit", "topic", "orders", "partition", "0"),
		},
		"a reload that changes the interval too": {
			func(e *Exporter) {
				faster := byTopic(to(secretEndpoint))
				faster.OTLP.Interval = new(30 * time.Second)
				e.Configure(faster, clusters, time.Second)
			},
			keyOf("lag", "audit", "topic", "orders", "partition", "0"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				backend := &receiver{}
				e := pushing(t, backend, options, poisoned())
				backend.after(0)
				before := pushable(t, e)
				c.change(e)
				requests, _ := backend.after(3 * time.Minute)
				after, ended := pushable(t, e), endedIn(t, requests)
				if !slices.Contains(ended, c.ends) {
					t.Fatalf("%s did not end", c.ends)
				}
				if diff := cmp.Diff(missingFrom(before, after), ended); diff != "" {
					t.Errorf("the end markers differ: %s", diff)
				}
				if diff := cmp.Diff(after, shownAfter(t, requests)); diff != "" {
					t.Errorf("the backend differs from a scrape: %s", diff)
				}
			})
		})
	}
}

func TestEndMarkerOutlastsAnOutageUnlessItsSeriesComesBack(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusServiceUnavailable} {
		synctest.Test(t, func(t *testing.T) {
			backend := &receiver{}
			backend.answer = func(attempt int, w http.ResponseWriter, _ *http.Request) error {
				if attempt > 1 && time.Since(backend.began) < 10*time.Minute {
					w.WriteHeader(status)
				}
				return nil
			}
			e := pushing(t, backend, to(secretEndpoint), withGroups("deleted", "returns"))
			backend.after(0)
			before := pushable(t, e)
			e.Publish(withGroups(), time.Now(), nil)
			backend.after(5 * time.Minute)
			e.Publish(withGroups("returns"), time.Now(), nil)
			failed, _ := backend.after(5*time.Minute - 1)
			requests, _ := backend.after(3 * time.Minute)
			if diff := cmp.Diff(missingFrom(before, pushable(t, e)), endedIn(t, requests[len(failed):])); diff != "" {
				t.Errorf("after HTTP %d: %s", status, diff)
			}
		})
	}
}

func TestEndMarkersGoOnFromTheRequestThatFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const secondOfTheMarkers = 6 // after three requests of the first push, and one of values
		backend := &receiver{answer: func(attempt int, w http.ResponseWriter, _ *http.Request) error {
			if attempt == secondOfTheMarkers {
				w.WriteHeader(http.StatusInternalServerError)
			}
			return nil
		}}
		e := pushing(t, backend, to(secretEndpoint), sized(20, 20, 80, 5).Poll())
		backend.after(0)
		before := pushable(t, e)
		e.Publish(withGroups(), time.Now(), nil)
		requests, _ := backend.after(3 * time.Minute)
		if len(requests) < secondOfTheMarkers || len(endedIn(t, requests[secondOfTheMarkers-1:][:1])) == 0 {
			t.Fatal("the request that failed held no end markers")
		}
		taken := slices.Delete(requests, secondOfTheMarkers-1, secondOfTheMarkers)
		if want, got := missingFrom(before, pushable(t, e)), endedIn(t, taken); !slices.Equal(want, got) {
			t.Errorf("%d end markers were taken, want %d", len(got), len(want))
		}
	})
}

func TestRejectedEndMarkersAreCountedAndCostNoValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := &receiver{}
		backend.answer = func(attempt int, w http.ResponseWriter, _ *http.Request) error {
			if len(endedIn(t, backend.requests[attempt-1:])) > 0 {
				w.WriteHeader(http.StatusBadRequest)
			}
			return nil
		}
		e := pushing(t, backend, to(secretEndpoint), withGroups("deleted"))
		backend.after(0)
		before := len(pushable(t, e))
		e.Publish(withGroups(), time.Now(), []Requests{{API: "Metadata"}})
		backend.after(2 * time.Minute)
		after := len(pushable(t, e))
		checkCounts(t, e, before+2*after, before-after, 1)
	})
}

func TestShutdownEndsEverySeries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := &receiver{}
		pushing(t, backend, to(secretEndpoint), poisoned())
		backend.after(0)
		backend.shutDown()
		requests, _ := backend.after(0)
		if shown := shownAfter(t, requests); len(shown) > 0 || len(requests) != 2 {
			t.Errorf("after %d requests the backend shows %d series", len(requests), len(shown))
		}
	})
}

func TestHungEndpointHoldsUpAShutdownForFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := &receiver{answer: func(_ int, _ http.ResponseWriter, r *http.Request) error {
			<-r.Context().Done()
			return r.Context().Err()
		}}
		pushing(t, backend, to(secretEndpoint), poisoned())
		backend.after(0)
		backend.shutDown()
		if _, log := backend.after(0); time.Since(backend.began) != 5*time.Second || !strings.Contains(log, "could not be ended") {
			t.Errorf("it took %v, and the log is %s", time.Since(backend.began), log)
		}
	})
}

func TestSeriesEndAtAnEndpointThatAReloadLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := &receiver{}
		e := pushing(t, backend, to("http://old.test"), poisoned())
		backend.after(0)
		e.Configure(to("http://new.test"), []string{"default"}, time.Second)
		requests, _ := backend.after(0)
		atOld := slices.DeleteFunc(slices.Clone(requests), func(r received) bool { return r.URL.Host != "old.test" })
		if shown := shownAfter(t, atOld); len(shown) > 0 {
			t.Errorf("the old endpoint shows %d series", len(shown))
		}
		if diff := cmp.Diff(pushable(t, e), shownAfter(t, requests)); diff != "" {
			t.Errorf("one backend behind both addresses differs from a scrape: %s", diff)
		}
	})
}

func TestTurningOffAFailingPushCountsItsEndMarkersAsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := &receiver{answer: func(_ int, w http.ResponseWriter, _ *http.Request) error {
			w.WriteHeader(http.StatusUnauthorized)
			return nil
		}}
		e := pushing(t, backend, to(secretEndpoint), poisoned())
		backend.after(0)
		e.Configure(Options{}, []string{"default"}, time.Second)
		backend.after(time.Hour)
		values := len(pushable(t, e))
		markers := values
		checkCounts(t, e, 0, values+markers, 1)
	})
}

func TestBackendShowsWhatAScrapeDoesAfterAnyFailures(t *testing.T) {
	const takes, refuses, takesButTheReplyIsLost = "takes", "refuses", "takes, but the reply is lost"
	rapid.Check(t, func(t *rapid.T) {
		var fates []string // of the next requests; those after them are taken
		var taken []received
		backend := &receiver{}
		backend.answer = func(attempt int, _ http.ResponseWriter, _ *http.Request) error {
			fate := takes
			if len(fates) > 0 {
				fate, fates = fates[0], fates[1:]
			}
			if fate != refuses {
				taken = append(taken, backend.requests[attempt-1])
			}
			if fate != takes {
				return errors.New(fate)
			}
			return nil
		}
		options := to(secretEndpoint)
		options.OTLP.Interval = new(time.Duration(0)) // leaves no time for a retry
		e := exporting(options, withGroups())
		e.newTransport = func(*tls.Config) http.RoundTripper { return backend }
		p := pusher{target: e.current.Load().target, exporter: e, log: zerolog.Nop()}

		for range rapid.IntRange(1, 5).Draw(t, "pushes") {
			groups := rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "ab", "b", strings.Repeat("b", 200)}), rapid.ID).Draw(t, "groups")
			options.Granularity = rapid.SampledFrom([]Granularity{ByPartition, ByTopic}).Draw(t, "granularity")
			fates = rapid.SliceOfN(rapid.SampledFrom([]string{takes, refuses, takesButTheReplyIsLost}), 0, 2).Draw(t, "fates")
			e.Configure(options, []string{"default"}, time.Second)
			e.Publish(withGroups(groups...), time.Now(), nil)
			earlier := len(backend.requests)
			p.push(context.Background(), e.current.Load())
			if ended := endedIn(t, backend.requests[earlier:]); !slices.Equal(ended, missingFrom(ended, pushable(t, e))) {
				t.Fatalf("a series that goes on is among %v", ended)
			}
		}
		fates = nil
		p.push(context.Background(), e.current.Load())
		if diff := cmp.Diff(pushable(t, e), shownAfter(t, taken)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestEndMarkersThatWaitAreBoundedAndTheOldestAreKept(t *testing.T) {
	const perPush, pushes = 30_000, 10
	numbered := func(push int) seriesSet {
		set := seriesSet{}
		for i := range perPush {
			set.family("family", "Help.").add(labels(strconv.Itoa(push*perPush + i)))
		}
		return set
	}
	var pushed ledger
	dropped := 0
	for push := range pushes {
		dropped += pushed.advance(numbered(push))
	}
	if waiting := pushed.ended.count(); waiting != perPush+spareEnds || waiting+dropped != (pushes-1)*perPush {
		t.Errorf("%d end markers wait, and %d were dropped", waiting, dropped)
	}
	if lost := numbered(0).without(pushed.ended).count(); lost > 0 {
		t.Errorf("%d series of the first push have lost their end markers", lost)
	}
}
