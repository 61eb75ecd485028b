package exporter

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"
	service "go.opentelemetry.io/proto/slim/otlp/collector/metrics/v1"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	metrics "go.opentelemetry.io/proto/slim/otlp/metrics/v1"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"lagwatch/collector/health"
	"lagwatch/exporter/exportertest"
	"lagwatch/internal/setting"
)

// points decodes gzipped requests with OpenTelemetry's own types, and keys their points as a scrape does.
func points(t failer, bodies ...[]byte) map[string]*metrics.NumberDataPoint {
	t.Helper()
	all := map[string]*metrics.NumberDataPoint{}
	for _, body := range bodies {
		var request service.ExportMetricsServiceRequest
		if err := proto.Unmarshal(gunzipOneMember(t, body), &request); err != nil {
			t.Fatalf("%v", err)
		}
		resource := request.ResourceMetrics[0]
		if !slices.ContainsFunc(resource.Resource.Attributes, func(a *common.KeyValue) bool {
			return a.Key == "service.name" && a.Value.GetStringValue() == "lagwatch"
		}) {
			t.Fatalf("the resource is %v", resource.Resource)
		}
		for _, m := range resource.ScopeMetrics[0].Metrics {
			counter := m.GetSum().GetIsMonotonic() && m.GetSum().AggregationTemporality == metrics.AggregationTemporality_AGGREGATION_TEMPORALITY_CUMULATIVE
			of := append(m.GetGauge().GetDataPoints(), m.GetSum().GetDataPoints()...)
			if counter != strings.HasSuffix(m.Name, "_total") || m.Description == "" || len(of) == 0 {
				t.Fatalf("malformed: %v", m)
			}
			for _, point := range of {
				var labels []string
				for _, attribute := range point.Attributes {
					labels = append(labels, attribute.Key, attribute.Value.GetStringValue())
				}
				key := exportertest.Key(m.Name, labels...)
				if all[key] != nil || point.TimeUnixNano == 0 || counter != (point.StartTimeUnixNano != 0) {
					t.Fatalf("%s comes twice, or with the wrong times: %v", key, point)
				}
				all[key] = point
			}
		}
	}
	return all
}

// checkPushIsScrape returns the number of batches.
func checkPushIsScrape(t failer, e *Exporter) int {
	t.Helper()
	batches, series := e.batches(e.current.Load(), time.Now(), time.Now())
	var bodies [][]byte
	for _, b := range batches {
		if got := len(points(t, b.body)); got != b.series {
			t.Fatalf("a batch of %d series claims %d", got, b.series)
		}
		bodies = append(bodies, b.body)
	}
	got, want := exportertest.Scrape{}, parsed(t, e)
	for key, point := range points(t, bodies...) {
		got[key] = point.GetAsDouble()
	}
	delete(want, "go_gc_duration_seconds{}")
	for key := range want {
		if _, pushed := got[key]; pushed && (strings.HasPrefix(key, "go_") || strings.HasPrefix(key, "process_")) {
			want[key] = got[key] // they change from moment to moment
		}
	}
	if !maps.Equal(want, got) || series.count() != len(want) {
		t.Fatalf("%d series, of %d: %s", series.count(), len(want), cmp.Diff(want, got))
	}
	return len(batches)
}

func TestPushHoldsWhatAScrapeDoes(t *testing.T) {
	checkPushIsScrape(t, exporting(Options{Members: true, PartitionAges: true}, poisoned()))
	checkPushIsScrape(t, exporting(Options{Granularity: ByTopic}, billing().PollNow()))
	if batches := checkPushIsScrape(t, exporting(Options{}, sized(20, 20, 80, 5).Poll())); batches != 3 {
		t.Errorf("20,000 series took %d batches, want 3", batches)
	}
	rapid.Check(t, func(t *rapid.T) {
		cluster, _ := drawCluster(t, names().Draw(t, "cluster"))
		checkPushIsScrape(t, exporting(Options{}, cluster.Poll()))
	})
}

// receiver stands in for the network, so that tests can run on a fake clock.
type receiver struct {
	sync.Mutex
	answer   func(attempt int, w http.ResponseWriter, r *http.Request) error
	began    time.Time
	requests []received
	log      bytes.Buffer
	shutDown func() // returns when Push has
}

type received struct {
	*http.Request
	after time.Duration
	body  []byte
}

func (c *receiver) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	c.Lock()
	c.requests = append(c.requests, received{r, time.Since(c.began), body})
	attempt := len(c.requests)
	c.Unlock()
	w := httptest.NewRecorder()
	if c.answer != nil {
		if err := c.answer(attempt, w, r); err != nil {
			return nil, err
		}
	}
	return w.Result(), nil
}

func (c *receiver) Write(line []byte) (int, error) {
	c.Lock()
	defer c.Unlock()
	return c.log.Write(line)
}

// after lets time pass, and returns all requests and the log so far.
func (c *receiver) after(d time.Duration) ([]received, string) {
	time.Sleep(d)
	synctest.Wait()
	c.Lock()
	defer c.Unlock()
	return slices.Clone(c.requests), c.log.String()
}

func to(endpoint string) Options {
	return Options{OTLP: &OTLPOptions{
		Endpoint: setting.InlineSecret(endpoint),
		Headers:  map[string]setting.Secret{"X-Key": setting.InlineSecret("Token hunter22")},
	}}
}

const secretEndpoint = "https://ada:opensesame@otel.test?key=swordfish"

func pushing(t *testing.T, c *receiver, options Options, report *health.Report) *Exporter {
	e := exporting(options, report)
	e.newTransport, c.began = func(*tls.Config) http.RoundTripper { return c }, time.Now()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { e.Push(ctx, zerolog.New(c).Level(zerolog.InfoLevel)) })
	c.shutDown = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(c.shutDown)
	return e
}

func checkCounts(t *testing.T, e *Exporter, sent, dropped, failures int) {
	t.Helper()
	want := exportertest.Scrape{
		"lagwatch_otlp_sent_series_total{}": float64(sent), "lagwatch_otlp_dropped_series_total{}": float64(dropped),
		"lagwatch_otlp_request_errors_total{}": float64(failures),
	}
	if diff := cmp.Diff(want, parsed(t, e).With("lagwatch_otlp_")); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyTheSpecificationsStatusesAreRetried(t *testing.T) {
	report := sized(20, 20, 40, 5).Poll() // two batches
	for status, want := range map[int]int{429: 3, 502: 3, 503: 3, 504: 3, 400: 2, 413: 2, 307: 1, 401: 1, 404: 1, 408: 1, 500: 1} {
		synctest.Test(t, func(t *testing.T) {
			c := &receiver{answer: func(attempt int, w http.ResponseWriter, _ *http.Request) error {
				if attempt == 1 {
					w.Header().Set("Location", "https://elsewhere.test")
					w.WriteHeader(status)
				}
				return nil
			}}
			pushing(t, c, to(secretEndpoint), report)
			requests, log := c.after(59 * time.Second)
			if len(requests) != want || !strings.Contains(log, http.StatusText(status)) {
				t.Fatalf("%d: %d requests, want %d; the log is %s", status, len(requests), want, log)
			}
			if want > 1 && bytes.Equal(requests[0].body, requests[1].body) != (want == 3) {
				t.Errorf("%d: the second request has the wrong batch", status)
			}
		})
	}
}

func TestDeadEndpointIsRetriedWithBackoffAndLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &receiver{}
		c.answer = func(int, http.ResponseWriter, *http.Request) error {
			if time.Since(c.began) < 2*time.Minute {
				return errors.New("connection refused")
			}
			return nil
		}
		e := pushing(t, c, to(secretEndpoint), billing().PollNow())
		requests, _ := c.after(time.Minute - 1)
		if len(requests) < 5 {
			t.Fatalf("%d attempts", len(requests))
		}
		for i, r := range requests[1:] {
			if pause, mean := r.after-requests[i].after, time.Second<<i; pause < mean/2 || pause > mean*3/2 || pause == mean {
				t.Errorf("pause %d is %v, want %v with jitter", i, pause, mean)
			}
		}
		requests, log := c.after(time.Minute + time.Second)
		if strings.Count(log, "\n") != 2 || !strings.Contains(log, "connection refused") || !strings.Contains(log, "works again") {
			t.Errorf("the log is %s", log)
		}
		last := points(t, requests[len(requests)-1].body)
		checkCounts(t, e, len(last), 2*len(last), len(requests)-1)
		if p := last[keyOf("lost_records_total", "billing", "topic", "orders")]; p.StartTimeUnixNano != p.TimeUnixNano {
			t.Errorf("the first point to arrive is %v", p)
		}
	})
}

func TestRetryAfterIsHonouredEvenPastTheNextPush(t *testing.T) {
	for header, want := range map[string]time.Duration{"20": 20 * time.Second, "150": 150 * time.Second, "Sat, 01 Jan 2000 00:00:30 GMT": 30 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			c := &receiver{answer: func(_ int, w http.ResponseWriter, _ *http.Request) error {
				w.Header().Set("Retry-After", header)
				w.WriteHeader(http.StatusTooManyRequests)
				return nil
			}}
			pushing(t, c, to(secretEndpoint), billing().PollNow())
			if requests, _ := c.after(want); len(requests) != 2 || requests[1].after != want {
				t.Errorf("%s: %d requests, the last after %v", header, len(requests), requests[len(requests)-1].after)
			}
		})
	}
}

func TestPartialSuccessIsCountedAndNotRetried(t *testing.T) {
	for _, rejected := range []int{0, 7} {
		synctest.Test(t, func(t *testing.T) {
			c := &receiver{answer: func(_ int, w http.ResponseWriter, _ *http.Request) error {
				body, _ := proto.Marshal(&service.ExportMetricsServiceResponse{
					PartialSuccess: &service.ExportMetricsPartialSuccess{RejectedDataPoints: int64(rejected), ErrorMessage: "over quota"},
				})
				w.Header().Set("Content-Type", protobufType)
				_, err := w.Write(body)
				return err
			}}
			e := pushing(t, c, to(secretEndpoint), billing().PollNow())
			requests, log := c.after(59 * time.Second)
			if len(requests) != 1 || strings.Contains(log, "series were rejected: over quota") != (rejected > 0) {
				t.Errorf("%d requests; the log is %s", len(requests), log)
			}
			checkCounts(t, e, len(points(t, requests[0].body))-rejected, rejected, min(rejected, 1))
		})
	}
}

func TestLogHoldsNoSecret(t *testing.T) {
	for _, status := range []int{0, http.StatusUnauthorized} {
		synctest.Test(t, func(t *testing.T) {
			c := &receiver{answer: func(_ int, w http.ResponseWriter, r *http.Request) error {
				echo := "unwelcome: " + r.URL.String() + " " + r.Header.Get("X-Key") + " " + r.Header.Get("Authorization")
				if status == 0 {
					return errors.New(echo)
				}
				w.Header().Set("Content-Type", protobufType)
				w.WriteHeader(status)
				_, err := w.Write(appendString(appendVarint(nil, 1, 16), 2, echo)) // a google.rpc.Status
				return err
			}}
			pushing(t, c, to(secretEndpoint), billing().PollNow())
			requests, log := c.after(0)
			login := strings.TrimPrefix(requests[0].Header.Get("Authorization"), "Basic ")
			for _, secret := range []string{"opensesame", "swordfish", "hunter22", login} {
				if strings.Contains(log, secret) || !strings.Contains(log, `unwelcome: `) {
					t.Errorf("with %q, the log is %s", secret, log)
				}
			}
		})
	}
}

func TestHungEndpointDelaysNothingAndAReloadLeavesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &receiver{answer: func(_ int, _ http.ResponseWriter, r *http.Request) error {
			if r.URL.Host == "hung.test" {
				<-r.Context().Done()
			}
			return r.Context().Err()
		}}
		cluster := billing()
		e := pushing(t, c, to("http://hung.test"), cluster.PollNow())
		if requests, _ := c.after(requestTimeout + 2*time.Second); len(requests) != 2 {
			t.Fatalf("%d requests, want one that timed out and another", len(requests))
		}
		began := time.Now()
		e.Publish(cluster.Poll(), began, []Requests{{"Metadata", 6, 1}})
		get(e, "gzip")
		e.Configure(to("http://new.test/otlp/v1/metrics"), []string{"default"}, time.Second)
		requests, _ := c.after(0)
		if len(requests) != 3 || requests[2].URL.String() != "http://new.test/otlp/v1/metrics" || time.Since(began) > 0 {
			t.Fatalf("%d requests after %v", len(requests), time.Since(began))
		}
		e.Configure(to("http://new.test/otlp/v1/metrics"), []string{"default"}, time.Second)
		if requests, _ = c.after(time.Minute); len(requests) != 4 {
			t.Errorf("%d requests, want one more: the second reload changed nothing", len(requests))
		}
		e.Configure(Options{}, []string{"default"}, time.Second)
		if requests, _ = c.after(time.Hour); len(requests) != 5 || len(endedIn(t, requests[4:])) != len(points(t, requests[4].body)) {
			t.Errorf("%d requests, want one more that holds only end markers", len(requests))
		}
	})
}

func TestCountersKeepTheirStartUntilAClusterIsAdded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, other := &receiver{}, billing()
		e := pushing(t, c, to(secretEndpoint), billing().PollNow())
		c.after(90 * time.Second)
		other.Name = "other"
		e.Configure(to(secretEndpoint), []string{"default", "other"}, time.Second)
		e.Publish(other.PollNow(), time.Now(), nil)
		requests, _ := c.after(90 * time.Second)
		var ages []time.Duration
		for _, r := range requests {
			p := points(t, r.body)[keyOf("lost_records_total", "billing", "topic", "orders")]
			ages = append(ages, time.Duration(p.TimeUnixNano-p.StartTimeUnixNano))
		}
		if want := []time.Duration{0, time.Minute, 0, time.Minute}; !slices.Equal(ages, want) {
			t.Errorf("the counter's ages are %v, want %v", ages, want)
		}
	})
}

func TestCountersStartAgainIfTheFirstPushStoppedShortOfThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &receiver{answer: func(attempt int, w http.ResponseWriter, _ *http.Request) error {
			if attempt == 2 {
				w.WriteHeader(http.StatusInternalServerError)
			}
			return nil
		}}
		pushing(t, c, to(secretEndpoint), sized(20, 20, 40, 5).Poll()) // two batches
		requests, _ := c.after(time.Minute)
		counters := 0
		for key, p := range points(t, requests[3].body) {
			if strings.HasPrefix(key, "kafka_consumergroup_lost_records_total") {
				if counters++; p.StartTimeUnixNano != p.TimeUnixNano {
					t.Fatalf("the first point to arrive is %v", p)
				}
			}
		}
		if counters == 0 {
			t.Error("the second batch has no counter of losses")
		}
	})
}

func TestAClusterThatArrivesAsAPushBeginsStartsItsCounters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, other := &receiver{}, billing()
		other.Name = "other"
		e := exporting(to(secretEndpoint), billing().PollNow())
		e.Configure(to(secretEndpoint), []string{"default", "other"}, time.Second)
		e.newTransport = func(*tls.Config) http.RoundTripper { return c }
		before := e.current.Load()
		e.Publish(other.PollNow(), time.Now(), nil)
		p := pusher{target: before.target, exporter: e, log: zerolog.Nop()}
		p.push(t.Context(), before)
		time.Sleep(time.Minute)
		p.push(t.Context(), e.current.Load())
		key := exportertest.Key("kafka_consumergroup_lost_records_total", clusterLabel, "other", groupLabel, "billing", topicLabel, "orders")
		if first := points(t, c.requests[1].body)[key]; first.StartTimeUnixNano != first.TimeUnixNano {
			t.Errorf("its first point is %v", first)
		}
	})
}

func TestPushOverTLSReadsItsSecretAfresh(t *testing.T) {
	keys := make(chan string, 9)
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, err := gzip.NewReader(r.Body)
		if err != nil || r.URL.Path != "/v1/metrics" || r.Header.Get("Content-Type") != "application/x-protobuf" || r.Header.Get("Content-Encoding") != "gzip" {
			t.Errorf("%s with %v: %v", r.URL, r.Header, err)
		}
		keys <- r.Header.Get("X-Key")
	}))
	defer server.Close()
	folder := t.TempDir()
	write := func(name string, content []byte) setting.Path {
		if err := os.WriteFile(filepath.Join(folder, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
		return setting.Path(filepath.Join(folder, name))
	}
	options := to(server.URL)
	options.OTLP.CAFile = write("ca", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	options.OTLP.Headers["X-Key"] = setting.FileSecret(write("key", nil))
	e := exporting(options, billing().PollNow())
	p := pusher{target: e.current.Load().target, exporter: e, log: zerolog.New(t.Output())}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for _, key := range []string{"first", "second"} {
		write("key", []byte(key+"\n"))
		if p.push(ctx, e.current.Load()); len(keys) != 1 || <-keys != key {
			t.Fatalf("the %s key did not arrive", key)
		}
	}
}

func TestBadOptionsAreNamedWithoutTheirValues(t *testing.T) {
	for want, spoil := range map[string]func(*Options){
		"otlp.endpoint: missing":           func(o *Options) { o.OTLP.Endpoint = setting.Secret{} },
		"otlp.endpoint: not a web address": func(o *Options) { o.OTLP.Endpoint = setting.InlineSecret("ada:opensesame@otel:4318") },
		"otlp.headers.X-Key: a header's":   func(o *Options) { o.OTLP.Headers["X-Key"] = setting.InlineSecret("opensesame\nb") },
		"otlp.interval: write":             func(o *Options) { o.OTLP.Interval = new(time.Duration(0)) },
		"otlp.ca_file: ":                   func(o *Options) { o.OTLP.CAFile = "absent.pem" },
		"partition_ages: granularity":      func(o *Options) { o.PartitionAges, o.Granularity = true, ByTopic },
	} {
		options := to(secretEndpoint)
		if err := options.Validate(); err != nil {
			t.Fatal(err)
		}
		spoil(&options)
		if err := options.Validate(); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "opensesame") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
