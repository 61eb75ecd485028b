package recording

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kbin"
)

const maxClusters = 1000

// Reader reads some files of a recording, in order. They may still be written to, and the oldest deleted, meanwhile.
type Reader struct {
	files    []file
	rotates  bool // The files are the daemon's.
	filter   Filter
	decoders map[string]*decoder // by cluster
	done     atomic.Int64        // bytes
}

// OpenDataDir finds the recording beside a daemon's state.
func OpenDataDir(dataDir string, filter Filter) (*Reader, error) {
	files, err := listFiles(folderIn(dataDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("there is no recording in %s; give the daemon's --data-dir, and see that its configuration has recording.max_size", dataDir)
	}
	return &Reader{files: files, rotates: true, filter: filter, decoders: map[string]*decoder{}}, nil
}

// OpenFile takes one file, such as an export.
func OpenFile(path string, filter Filter) (*Reader, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; name one file, or give the daemon's folder as --data-dir", path)
	}
	return &Reader{files: []file{{path: path, size: info.Size()}}, filter: filter, decoders: map[string]*decoder{}}, nil
}

// Progress returns the share of the bytes that has been read. It may be called from any goroutine.
func (r *Reader) Progress() float64 {
	return min(1, float64(r.done.Load())/float64(max(1, totalSize(r.files))))
}

// Polls yields them oldest first, once. An error comes last.
func (r *Reader) Polls() iter.Seq2[*Poll, error] {
	return func(yield func(*Poll, error) bool) {
		for _, f := range r.files {
			stopped, err := r.readFile(f.path, yield)
			if wasRotatedAway := r.rotates && errors.Is(err, fs.ErrNotExist); err != nil && !wasRotatedAway {
				yield(nil, err)
				return
			}
			if stopped {
				return
			}
		}
	}
}

func (r *Reader) readFile(path string, yield func(*Poll, error) bool) (stopped bool, err error) {
	opened, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer opened.Close()
	frames := newFrameReader(opened)
	switch err := frames.readFirstLine(); {
	case errors.Is(err, io.EOF):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("%s: %w", path, err)
	}
	for {
		offset := frames.offset
		poll, err := r.nextPoll(frames)
		r.done.Add(frames.offset - offset)
		switch {
		case errors.Is(err, io.EOF):
			return false, nil
		case err != nil:
			return false, r.cannotRead(path, offset, err)
		case poll != nil && !yield(poll, nil):
			return true, nil
		}
	}
}

func (r *Reader) cannotRead(path string, offset int64, cause error) error {
	err := fmt.Errorf("%s cannot be read past byte %d: %w", path, offset, cause)
	if r.rotates {
		return fmt.Errorf("%w; move that file away to replay the others", err)
	}
	return err
}

// nextPoll returns nil for a frame that is not wanted, or that depends on one which is missing.
func (r *Reader) nextPoll(frames *frameReader) (*Poll, error) {
	frame, err := frames.next()
	if err != nil {
		return nil, err
	}
	poll, err := r.decode(frame)
	if err != nil && !errors.Is(err, errTooLarge) {
		return nil, errMalformed // The checksum was right, so no disk did this.
	}
	return poll, err
}

func (r *Reader) decode(frame []byte) (*Poll, error) {
	in := &kbin.Reader{Src: frame}
	var head header
	if err := readJSON(in, &head, new(int)); err != nil {
		return nil, err
	}
	if r.filter.Cluster != nil && !r.filter.Cluster(head.Cluster) {
		return nil, nil
	}
	d := r.decoders[head.Cluster]
	if d == nil {
		if head.Cluster == "" || len(r.decoders) == maxClusters {
			return nil, errMalformed
		}
		d = &decoder{name: head.Cluster, filter: &r.filter, topicsRead: map[string]bool{}, linkedSinks: map[string]bool{}}
		r.decoders[head.Cluster] = d
	}
	if !d.follows(&head) {
		d.number = 0
		return nil, nil
	}
	d.room = maxWeight
	for _, other := range r.decoders {
		if other != d {
			d.room -= other.weight
		}
	}
	return d.read(&head, in)
}
