package bench

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"lagwatch/test/harness"
)

// subject is the lagwatch under measurement, which polls by its own clock.
type subject struct {
	*harness.Lagwatch
	meter
	cluster *cluster

	ready         time.Duration
	published     int       // polls
	nextPoll      time.Time // it begins no sooner
	first, latest scrape    // the one before the measured polls, and their last
}

// counters are lagwatch's own.
type counters struct{ polls, requests, probeRounds float64 }

// startSubject returns once the first poll is out.
func startSubject(b *testing.B, c *cluster) *subject {
	// Refreshing at every second poll is what the defaults do. The debug level adds one line for each poll.
	config := fmt.Sprintf("poll_interval: %dms\nrefresh_interval: %dms\nlog: {level: debug}\n", c.interval().Milliseconds(), 2*c.interval().Milliseconds())
	if *lean {
		config += "metrics: {granularity: summary}\n"
	}
	if *recorded {
		config += "recording: {max_size: 1GiB}\n"
	}
	if *profileDir != "" {
		b.Setenv("PROFILE_PREFIX", filepath.Join(*profileDir, c.name))
	}
	began := time.Now()
	l := &subject{Lagwatch: harness.StartLagwatch(b, config, "--bootstrap-server", c.bootstrap), cluster: c, nextPoll: began}
	l.meter = newMeter(b, "lagwatch", l.Process)
	l.collect()
	l.ready = time.Since(began)
	return l
}

// collect scrapes once the next poll is out. It learns of that from the log, since asking would cost lagwatch CPU.
func (l *subject) collect() {
	l.published++
	l.awaitLogged("poll published", l.published)
	l.nextPoll = l.nextPoll.Add(l.cluster.interval())
	l.latest = l.scrape(l.URL)
}

// betweenPolls runs work. If that outlasts the interval, lagwatch is suspended
// until it ends, so that no poll sees half a step or shares the cores with a peer.
func (l *subject) betweenPolls(work func()) {
	resume := suspendBefore(l.Process, l.nextPoll, l.cluster.interval())
	defer resume()
	work()
	if now := time.Now(); now.After(l.nextPoll) {
		l.nextPoll = now
	}
}

func (l *subject) checkLags() {
	if err := l.cluster.checkLags(l.latest, ourLag()); err != nil {
		l.b.Fatalf("%v; if a poll took the whole interval, raise -interval", err)
	}
}

func (l *subject) beginMeasuring() {
	l.toggleProfile()
	l.first = l.latest
	l.begin()
}

// finish returns the cost of the polls since beginMeasuring, and notes on them.
func (l *subject) finish() (cost, string) {
	result, c := l.end(), l.cluster
	l.awaitProfiles()
	from, to := readCounters(l.first), readCounters(l.latest)
	if done := int(to.polls - from.polls); done != c.polls() {
		l.b.Fatalf("lagwatch made %d polls for %d scrapes; raise -interval", done, c.polls())
	}
	result.requests, result.series = (to.requests-from.requests)/float64(c.polls()), l.latest.count("")
	notes := fmt.Sprintf("ready after %.2fs; %.1f rounds of probes a poll; %d of %d ages known; a scrape of %.2f MiB",
		l.ready.Seconds(), (to.probeRounds-from.probeRounds)/float64(c.polls()),
		l.latest.count("kafka_consumergroup_lag_seconds{"), c.groups*c.topicsPerGroup, float64(len(l.latest.body))/mib)
	if *scrapers {
		notes += l.crowd("gzip", result.rssMiB) + l.crowd("identity", result.rssMiB)
	}
	return result, notes
}

// toggleProfile starts or ends the profiles of a lagwatch that was built with the profile tag.
func (l *subject) toggleProfile() {
	if *profileDir != "" {
		l.Signal(syscall.SIGQUIT)
	}
}

func (l *subject) awaitProfiles() {
	if *profileDir != "" {
		l.toggleProfile()
		l.awaitLogged("profiles written", 1)
	}
}

func (l *subject) awaitLogged(message string, times int) {
	l.Await("the log line "+message, func() error {
		if got := strings.Count(l.Logs(), message); got < times {
			return fmt.Errorf("it is there %d times of %d", got, times)
		}
		return nil
	})
}

func readCounters(s scrape) (c counters) {
	for series, value := range s.series("lagwatch_") {
		switch name, _, _ := strings.Cut(series, "{"); {
		case name == "lagwatch_polls_total":
			c.polls = value
		case name != "lagwatch_kafka_requests_total":
		case label(series, "api") == "Probe":
			c.probeRounds = value
		default:
			c.requests += value
		}
	}
	return c
}

// crowd runs eight scrapers without pause for two intervals.
func (l *subject) crowd(encoding string, peakBefore float64) string {
	before, until := readCounters(takeScrape(l.b, l.URL)), time.Now().Add(2*l.cluster.interval())
	l.cluster.inParallel(8, func(int) (err error) {
		for err == nil && time.Now().Before(until) {
			err = download(l.b, l.URL+"/metrics", encoding, io.Discard)
		}
		return err
	})
	after := readCounters(takeScrape(l.b, l.URL))
	return fmt.Sprintf("\neight scrapers (%s): peak RSS %+.0f%%, %.1f requests a poll",
		encoding, 100*(l.memory.peaks().rssMiB/peakBefore-1), (after.requests-before.requests)/(after.polls-before.polls))
}
