package recording

import (
	"errors"
	"iter"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"lagwatch/collector/logs"
)

const (
	// Polls are dropped while so many frames, or so many bytes of them, wait for the disk.
	maxQueued, maxQueuedBytes = 1024, 16 << 20
	// closePatience is how long a shutdown waits for the disk.
	closePatience = 2 * time.Second
)

var errSlowDisk = errors.New("the disk does not keep up")

// Recorder writes the polls of all clusters to the files in a data directory. It does so on a goroutine
// of its own, so no poll waits for the disk. It is safe for concurrent use, and a nil one records nothing.
type Recorder struct {
	log    zerolog.Logger
	queue  chan queuedFrame
	closed chan struct{}

	queuedBytes, size, dropped atomic.Int64
	// files counts those that it has started. Each needs a key frame of every cluster.
	files atomic.Int64
	// failing says that the last poll was dropped, and paused that no key frame has been written since one was.
	failing, paused atomic.Bool
}

type queuedFrame struct {
	bytes []byte
	key   bool
}

// Start returns nil if the options ask for no recording. Close must follow.
func Start(dataDir string, options Options, log zerolog.Logger) *Recorder {
	if options.MaxSize == 0 {
		return nil
	}
	return start(&folder{path: folderIn(dataDir), maxSize: int64(options.MaxSize), freeSpace: freeSpace}, log)
}

func start(to *folder, log zerolog.Logger) *Recorder {
	r := &Recorder{log: log, queue: make(chan queuedFrame, maxQueued), closed: make(chan struct{})}
	to.started = func() { r.files.Add(1) }
	go r.run(to)
	return r
}

func (r *Recorder) run(to *folder) {
	defer close(r.closed)
	packer := newPacker()
	for frame := range r.queue {
		r.note(frame, to.write(packer.pack(frame.bytes)))
		r.size.Store(totalSize(to.files))
		r.queuedBytes.Add(-int64(len(frame.bytes)))
	}
	if err := to.close(); err != nil {
		r.log.Error().Err(err).Msg("the recording cannot be closed")
	}
}

func (r *Recorder) note(frame queuedFrame, err error) {
	if err != nil {
		r.drop(err)
		return
	}
	r.failing.Store(false)
	if frame.key && r.paused.Swap(false) {
		r.log.Info().Msg("polls are recorded again")
	}
}

// drop counts a poll that is not recorded, and logs the first of a series.
func (r *Recorder) drop(cause error) {
	r.dropped.Add(1)
	r.failing.Store(true)
	if !r.paused.Swap(true) {
		r.log.Warn().Err(cause).Msg("the recording is paused; monitoring and alerts go on")
	}
}

// Close writes what is waiting. Call it once no poll is under way.
func (r *Recorder) Close() {
	if r == nil {
		return
	}
	close(r.queue)
	select {
	case <-r.closed:
	case <-time.After(closePatience):
	}
}

// Collectors returns the recorder's own metrics, to be registered once.
func (r *Recorder) Collectors() []prometheus.Collector {
	if r == nil {
		return nil
	}
	return []prometheus.Collector{
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "lagwatch_recording_bytes", Help: "Size of the recording's files."},
			func() float64 { return float64(r.size.Load()) }),
		prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "lagwatch_recording_dropped_polls_total", Help: "Polls that were not recorded, as when the disk is full or slow."},
			func() float64 { return float64(r.dropped.Load()) }),
	}
}

// Track records one cluster. A poll is Begin, any Answers, and End. It is not safe for concurrent use, and a nil one does nothing.
type Track struct {
	recorder   *Recorder
	cluster    string
	run        int64
	encoder    encoder
	frame      queuedFrame // It has no bytes unless a poll is being recorded.
	lastSize   int
	wasRead    bool // by this poll
	lacksDates bool // No poll has read the cluster since the last key frame.

	// These are the recorder's counts as of the last key frame. Another is needed once either has moved.
	// It takes longer to make, so it waits until the disk works again.
	files, dropped int64
}

// NewTrack takes the time from which the samples' Uptime counts.
func (r *Recorder) NewTrack(cluster string, started time.Time) *Track {
	if r == nil {
		return nil
	}
	return &Track{recorder: r, cluster: cluster, run: started.UnixMilli()}
}

// Begin takes a sample before the judge does.
func (t *Track) Begin(sample *logs.Sample, interval time.Duration) {
	if t == nil {
		return
	}
	r := t.recorder
	t.frame = queuedFrame{}
	if r.queuedBytes.Load() >= maxQueuedBytes {
		r.drop(errSlowDisk)
		return
	}
	// The first file starts with the first frame, which is a key frame anyway.
	files, dropped := max(1, r.files.Load()), r.dropped.Load()
	missesAFrame := dropped != t.dropped && !r.failing.Load()
	key := t.encoder.number == 0 || files != t.files || missesAFrame
	if key {
		t.files, t.dropped, t.lacksDates = files, dropped, true
	}
	t.wasRead = sample.Err == nil
	poll := &Poll{Cluster: t.cluster, Interval: interval, Run: t.run, Sample: sample}
	t.frame = queuedFrame{bytes: t.encoder.appendSample(make([]byte, 0, t.lastSize), poll, key), key: key}
	if !key {
		t.lastSize = len(t.frame.bytes) + len(t.frame.bytes)/8
	}
}

// Answer records the answer to one of the poll's probes.
func (t *Track) Answer(answer logs.ProbeAnswer) {
	if t != nil && t.frame.bytes != nil {
		t.frame.bytes = appendAnswer(t.frame.bytes, answerKind, answer)
	}
}

// End hands the poll to the recorder, and never waits. It takes the report's dates, and seldom needs them.
func (t *Track) End(dates iter.Seq[logs.ProbeAnswer]) {
	if t == nil || t.frame.bytes == nil {
		return
	}
	if t.lacksDates && t.wasRead {
		for date := range dates {
			t.frame.bytes = appendAnswer(t.frame.bytes, dateKind, date)
		}
		t.lacksDates = false
	}
	r, size := t.recorder, int64(len(t.frame.bytes))
	r.queuedBytes.Add(size)
	select {
	case r.queue <- t.frame:
	default:
		r.queuedBytes.Add(-size)
		r.drop(errSlowDisk)
	}
	t.frame = queuedFrame{}
}
