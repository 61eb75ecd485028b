package bench

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"lagwatch/test/harness"
)

// subject is the lagwatch under measurement, which polls by its own clock.
type subject struct {
	*harness.Lagwatch
	b         *testing.B
	cluster   *cluster
	published time.Time // about when the last poll was
	last      counters
}

// counters are lagwatch's own.
type counters struct{ polls, requests, probeRounds float64 }

func measureLagwatch(b *testing.B, c *cluster) cost {
	c.wire.delay.Store(int64(c.delay))
	defer c.wire.delay.Store(0)
	// Refreshing at every second poll is what the defaults do.
	config := fmt.Sprintf("poll_interval: %dms\nrefresh_interval: %dms\n", c.interval().Milliseconds(), 2*c.interval().Milliseconds())
	harness.Binary(b)
	began := time.Now()
	l := &subject{Lagwatch: harness.StartLagwatch(b, config, "--bootstrap-server", c.bootstrap).AwaitReady(), b: b, cluster: c}
	defer l.Kill()
	ready := time.Since(began)
	l.published, l.last = time.Now(), readCounters(takeScrape(b, l.URL))
	l.nextPoll()

	result := cost{program: "lagwatch"}
	cpu, start, since := cpuTime(b, l.Process), l.last, time.Now()
	var s scrape
	for range *polls {
		s = l.nextPoll()
		result.scrapes = append(result.scrapes, s.took)
	}
	done := l.last.polls - start.polls
	result.cpu, result.peakMiB = time.Duration(float64(cpuTime(b, l.Process)-cpu)/done), peakMiB(b, l.Process)
	result.requests = (l.last.requests - start.requests) / done
	result.notes = fmt.Sprintf("ready after %.2fs; a poll every %.1fs, with %.1f rounds of probes; %d of %d ages known; a scrape of %.2f MiB",
		ready.Seconds(), time.Since(since).Seconds()/done, (l.last.probeRounds-start.probeRounds)/done,
		s.count("kafka_consumergroup_lag_seconds{"), c.groups*c.topicsPerGroup, float64(len(s.body))/(1<<20))
	result.series = s.count("")
	if c.scrapers {
		result.notes += l.crowd("gzip", result.peakMiB) + l.crowd("identity", result.peakMiB)
	}
	return result
}

// nextPoll moves the cluster, scrapes once the next poll is out, and checks every lag.
func (l *subject) nextPoll() scrape {
	l.cluster.step()
	for l.published = l.published.Add(l.cluster.interval()); ; l.published = time.Now().Add(l.cluster.interval() / 25) {
		time.Sleep(time.Until(l.published))
		s := takeScrape(l.b, l.URL)
		now := readCounters(s)
		if now.polls == l.last.polls {
			continue
		}
		l.last = now
		if err := l.cluster.checkLags(s, kafkaExporterLag()); err != nil {
			l.b.Fatalf("%v; if the cluster was still moving when the poll began, raise -interval", err)
		}
		return s
	}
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
		encoding, 100*(peakMiB(l.b, l.Process)/peakBefore-1), (after.requests-before.requests)/(after.polls-before.polls))
}
