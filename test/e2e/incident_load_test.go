//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"lagwatch/alert/engine"
	"lagwatch/internal/fake"
	"lagwatch/internal/store"
	"lagwatch/test/harness"
)

const (
	memoryLimitMiB = 256
	pageReaders    = 150
	reportClients  = 30
	reportPatience = time.Second
	reportPath     = "/api/v1/report?since=90d"
)

// fullRecord is a daemon that has as many incidents as it ever keeps.
type fullRecord struct {
	*harness.Lagwatch
	kafka    *fake.Cluster
	receiver *harness.Receiver
	cgroup   *memoryCgroup // It is nil where none can be made.
	peakMiB  float64       // It is the most private memory that notePeak has seen.
}

func startFullRecord(t *testing.T) *fullRecord {
	r := &fullRecord{kafka: recordCluster(t, pageReaders), receiver: harness.StartReceiver(t)}
	dir, address := t.TempDir(), harness.FreeAddress(t)
	data := filepath.Join(dir, "data")
	fillRecord(t, data, engine.MaxIncidents)
	dropFromCache(t, filepath.Join(data, store.FileName))

	config := fmt.Sprintf("poll_interval: 500ms\nclusters: [{name: prod, brokers: [%q]}]\nreceivers: [{name: ops, %s}]\n%s",
		r.kafka.Brokers(), alertWebhook(r.receiver), alertBehind)
	command := []string{
		harness.Binary(t), "run", "--config", harness.WriteFile(t, dir, "lagwatch.yaml", config),
		"--data-dir", data, "--web.listen-address", address, adminTokenFlag(t),
	}
	if cgroup, err := newMemoryCgroup(t, memoryLimitMiB<<20); err == nil {
		r.cgroup, command = &cgroup, cgroup.command(command...)
	} else {
		t.Logf("WARNING: THIS TEST RUNS WITH NO MEMORY LIMIT, and checks only the daemon's peak memory. No cgroup could be made: %v", err)
	}
	r.Lagwatch = &harness.Lagwatch{Process: harness.Start(t, command[0], command[1:]...), Address: address, URL: "http://" + address, Dir: dir}
	r.AwaitReady()
	return r
}

// dropFromCache has the daemon pay for a file's cached pages, which until then count against the test that wrote them.
func dropFromCache(t *testing.T, path string) {
	harness.Must(t, harness.Run(t, "sync", path).Err())
	harness.Must(t, harness.Run(t, "dd", "if="+path, "iflag=nocache", "count=0").Err())
}

// The steps compare the daemon's CPU times with each other, since those hardly depend on how busy the machine is.
func TestAFullRecordServesACrowdWithinASmallMemoryLimit(t *testing.T) {
	t.Parallel()
	r := startFullRecord(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"group pages find their incidents without a scan", r.groupPagesDoNotScan},
		{"abandoned reports stop", r.abandonedReportsStop},
		{"alerts flow and a silence survives a kill under load", r.writesGoOnUnderLoad},
		{"a flipped bit is recovered from", r.flippedBitIsRecovered},
		{"memory stays within the limit", r.memoryHeld},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

// ask is a GET on a connection of its own, which it closes when it gives up.
func (r *fullRecord) ask(ctx context.Context, path string, patience time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.URL+path, http.NoBody)
	if err != nil {
		return "", err
	}
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", path, response.Status, body)
	}
	return string(body), err
}

// openGroupPage checks that the page links to the last of the group's stored incidents.
func (r *fullRecord) openGroupPage(ctx context.Context, group int) error {
	page, err := r.ask(ctx, "/group?name="+recordGroup(group), harness.Patience)
	if last := recordID(engine.MaxIncidents - recordGroups + group); err == nil && !strings.Contains(page, "id="+last) {
		return fmt.Errorf("the page of %s does not link to the incident %s", recordGroup(group), last)
	}
	return err
}

// askForReport takes giving up for no error.
func (r *fullRecord) askForReport(ctx context.Context, patience time.Duration) (gaveUp bool, err error) {
	if _, err = r.ask(ctx, reportPath, patience); errors.Is(err, context.DeadlineExceeded) {
		return true, nil
	}
	return false, err
}

// cpuOf returns how much CPU time the daemon uses while a function runs.
func (r *fullRecord) cpuOf(t *testing.T, run func()) time.Duration {
	before := cpuSeconds(t, r.PID())
	run()
	return time.Duration((cpuSeconds(t, r.PID()) - before) * float64(time.Second))
}

// cpuOfOne returns the mean of a few requests, since the kernel counts in hundredths of a second.
func (r *fullRecord) cpuOfOne(t *testing.T, path string) time.Duration {
	const requests = 5
	r.Get(path) // The first has to read the disk.
	return r.cpuOf(t, func() {
		for range requests {
			r.Get(path)
		}
	}) / requests
}

// atOnce runs so many clients, and returns when all have.
func atOnce(clients int, client func(n int) error) error {
	errs := make([]error, clients)
	var running sync.WaitGroup
	for n := range clients {
		running.Go(func() { errs[n] = client(n) })
	}
	running.Wait()
	return errors.Join(errs...)
}

func (r *fullRecord) groupPagesDoNotScan(t *testing.T) {
	scan := r.cpuOfOne(t, "/api/v1/incidents?limit=1")
	began := time.Now()
	page := r.cpuOf(t, func() {
		harness.Must(t, atOnce(pageReaders, func(n int) error { return r.openGroupPage(t.Context(), n) }))
	}) / pageReaders
	t.Logf("%d pages took %v in all; each cost %v of CPU, and a scan costs %v", pageReaders, time.Since(began), page, scan)
	if page > scan/2 {
		t.Error("a page costs more than half a scan")
	}
}

// A fast machine answers all the clients within reportPatience. So these wait only as long as two reports take.
func (r *fullRecord) abandonedReportsStop(t *testing.T) {
	report := r.cpuOfOne(t, reportPath)
	var abandoned atomic.Int64
	used := r.cpuOf(t, func() {
		harness.Must(t, atOnce(reportClients, func(int) error {
			gaveUp, err := r.askForReport(t.Context(), 2*report)
			if gaveUp {
				abandoned.Add(1)
			}
			return err
		}))
		r.Get(reportPath) // It waits its turn behind any that still run.
	})
	t.Logf("%d of %d clients gave up; they and one more report cost %v of CPU, and a report costs %v", abandoned.Load(), reportClients, used, report)
	if abandoned.Load() < reportClients/2 {
		t.Fatal("too few clients gave up to prove anything")
	}
	if used > report*reportClients/2 {
		t.Error("the daemon went on with the reports that nobody waited for")
	}
}

// startCrowd has all the page readers and report clients ask again and again. It returns once each has been
// answered or has given up. After expectKill, a request that fails is no error, and ends its client.
func (r *fullRecord) startCrowd(t *testing.T) (expectKill, awaitEnd func()) {
	var killed atomic.Bool
	var underWay, running sync.WaitGroup
	keepAsking := func(ask func() error) {
		underWay.Add(1)
		running.Go(func() {
			err := ask()
			underWay.Done()
			for err == nil {
				err = ask()
			}
			if !killed.Load() && t.Context().Err() == nil {
				t.Error(err)
			}
		})
	}
	for n := range pageReaders {
		keepAsking(func() error { return r.openGroupPage(t.Context(), n) })
	}
	for range reportClients {
		keepAsking(func() error {
			_, err := r.askForReport(t.Context(), reportPatience)
			return err
		})
	}
	t.Cleanup(running.Wait)
	underWay.Wait()
	return func() { killed.Store(true) }, running.Wait
}

func (r *fullRecord) writesGoOnUnderLoad(t *testing.T) {
	const kills = 3
	for n := range kills {
		expectKill, awaitEnd := r.startCrowd(t)
		began := time.Now()
		r.kafka.Commit(recordGroup(n), recordTopic, 4)
		alerted := r.receiver.Await("firing Behind " + recordGroup(n)).Received
		r.notePeak(t)

		asked := time.Now()
		silence := addSilence(t, r.Lagwatch, "consumergroup", recordGroup(n))
		expectKill()
		r.Kill()
		t.Logf("under load the alert took %v, and the silence and the kill %v", alerted.Sub(began), time.Since(asked))
		awaitEnd()
		r.Start()
		expectSilence(t, r.AwaitReady(), silence.ID)
	}
}

// A recovery that outgrew the limit would be killed at every start.
func (r *fullRecord) flippedBitIsRecovered(t *testing.T) {
	path := filepath.Join(r.Dir, "data", store.FileName)
	r.Stop()
	flipABitOfTheOldestIncident(t, path)
	dropFromCache(t, path)
	began := time.Now()
	r.Start()
	r.AwaitReady()
	t.Logf("the start took %v", time.Since(began))
	r.notePeak(t)
	if summary := r.receiver.Await("firing StateFileFailing").Annotations["summary"]; !strings.Contains(summary, "and lost 1.") {
		t.Errorf("the alert says %q", summary)
	}
	harness.Must(t, r.openGroupPage(t.Context(), 0))
}

// notePeak leaves out the mapped pages of files, which the kernel takes back under a limit.
func (r *fullRecord) notePeak(t *testing.T) {
	mebibytes := func(name string) float64 { return processFigure(t, r.PID(), "status", name+`:\s+(\d+)`) / 1024 }
	private := mebibytes("VmHWM") - mebibytes("RssFile")
	t.Logf("%s, of which about %.1f MiB was private", processUse(t, r.PID()), private)
	r.peakMiB = max(r.peakMiB, private)
}

func (r *fullRecord) memoryHeld(t *testing.T) {
	if r.cgroup != nil {
		r.cgroup.expectHeld(t, r.PID())
		return
	}
	t.Logf("NO MEMORY LIMIT WAS IN FORCE. Only the peak of private memory was checked, which was %.1f MiB.", r.peakMiB)
	if r.peakMiB > memoryLimitMiB {
		t.Errorf("that is more than %d MiB", memoryLimitMiB)
	}
}
