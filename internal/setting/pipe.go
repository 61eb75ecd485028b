package setting

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"
)

// writerWait is how long a pipe may stay without a writer.
const writerWait = 2 * time.Second

// piped holds the content of each pipe that has been read, by Path.
var piped sync.Map

// IsPipe reports whether the path names a pipe, as a shell's <(command) does.
func (p Path) IsPipe() bool {
	if _, read := piped.Load(p); read {
		return true // its maker may have removed it since
	}
	info, err := os.Stat(string(p))
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// ReadFileOrPipe is Read, but also takes a pipe. A pipe is read once, and later
// calls return the same content.
func (p Path) ReadFileOrPipe(limit int64) ([]byte, error) {
	if content, read := piped.Load(p); read {
		return []byte(content.(string)), nil
	}
	if !p.IsPipe() {
		return p.Read(limit)
	}
	pipe, err := os.OpenFile(string(p), os.O_RDONLY|syscall.O_NONBLOCK, 0) // a plain open waits for a writer for ever
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	content, err := drain(pipe, limit)
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: string(p), Err: err}
	}
	piped.Store(p, string(content))
	return content, nil
}

// drain reads until the writer closes the pipe, however long that takes: it may be asking for a passphrase.
func drain(pipe io.Reader, limit int64) (content []byte, _ error) {
	pipe = io.LimitReader(pipe, limit+1)
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		more, err := io.ReadAll(pipe)
		content = append(content, more...)
		switch {
		case errors.Is(err, syscall.EAGAIN): // Go does not wait for a pipe on macOS
		case err != nil:
			return nil, err
		case int64(len(content)) > limit:
			return nil, fmt.Errorf("larger than the limit of %d MiB", limit>>20)
		case len(content) > 0:
			return content, nil
		case time.Since(began) > writerWait:
			return nil, errors.New("nothing was written to this pipe")
		}
	}
}
