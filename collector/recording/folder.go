package recording

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	extension = ".rec"
	// A file is ended once it takes one part in so many of the limit, so that deleting the oldest loses little.
	fileParts = 16
	// leastFree is what is left on the disk for the state file.
	leastFree = 256 << 20
)

func folderIn(dataDir string) string { return filepath.Join(dataDir, "recording") }

// file is one of a recording's. They are numbered, since the time of day can be set back.
type file struct {
	path         string
	number, size int64
}

// listFiles returns them oldest first, and leaves out anything else that is in the folder.
func listFiles(path string) (files []file, err error) {
	found, err := os.ReadDir(path)
	for _, entry := range found {
		name, hasExtension := strings.CutSuffix(entry.Name(), extension)
		number, notANumber := strconv.ParseInt(name, 10, 64)
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && hasExtension && notANumber == nil {
			files = append(files, file{filepath.Join(path, entry.Name()), number, info.Size()})
		}
	}
	slices.SortFunc(files, func(a, b file) int { return cmp.Compare(a.number, b.number) })
	return files, err
}

func totalSize(files []file) (size int64) {
	for _, f := range files {
		size += f.size
	}
	return size
}

// folder adds frames to a recording, and keeps it within its limits.
type folder struct {
	path    string
	maxSize int64
	// freeSpace returns the bytes that are free on the disk that a path is on.
	freeSpace func(path string) (uint64, error)
	// started is called when a new file needs key frames.
	started func()

	files   []file
	current *os.File // the last of them, or nil
}

// write adds a packed frame. After an error the next goes to a new file, since this one may end inside a frame.
func (f *folder) write(packed []byte) error {
	if f.current == nil {
		if err := f.startFile(); err != nil {
			return err
		}
	}
	if err := f.checkDisk(); err != nil {
		return err
	}
	if err := f.makeRoom(int64(len(packed))); err != nil {
		return err
	}
	if err := f.append(packed); err != nil {
		return errors.Join(err, f.close())
	}
	if f.files[len(f.files)-1].size < f.maxSize/fileParts {
		return nil
	}
	if f.close() == nil {
		_ = f.startFile() // If it fails now, the next write tries again and says why.
	}
	return nil
}

func (f *folder) append(bytes []byte) error {
	written, err := f.current.Write(bytes)
	f.files[len(f.files)-1].size += int64(written)
	return err
}

// startFile lists the folder afresh, since somebody may have deleted files to make room.
func (f *folder) startFile() (err error) {
	if err = os.MkdirAll(f.path, 0o700); err != nil {
		return err
	}
	if f.files, err = listFiles(f.path); err != nil {
		return err
	}
	if err = cmp.Or(f.checkDisk(), f.makeRoom(int64(len(firstLine)))); err != nil {
		return err
	}
	next := file{number: 1}
	if len(f.files) > 0 {
		next.number = f.files[len(f.files)-1].number + 1
	}
	next.path = filepath.Join(f.path, fmt.Sprintf("%08d%s", next.number, extension))
	if f.current, err = os.OpenFile(next.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	f.files = append(f.files, next)
	if err = f.append([]byte(firstLine)); err != nil {
		return errors.Join(err, f.close())
	}
	f.started()
	return nil
}

func (f *folder) checkDisk() error {
	free, err := f.freeSpace(f.path)
	if err == nil && free < leastFree {
		return fmt.Errorf("the disk has less than %s free", Size(leastFree))
	}
	return err
}

// makeRoom deletes the oldest files until so many more bytes fit. It deletes none for a frame that could never fit.
func (f *folder) makeRoom(bytes int64) error {
	if bytes > f.maxSize/2 {
		return fmt.Errorf("one poll takes %s, which is over half of recording.max_size", Size(bytes))
	}
	for totalSize(f.files)+bytes > f.maxSize {
		if err := os.Remove(f.files[0].path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		f.files = f.files[1:]
	}
	return nil
}

func (f *folder) close() error {
	if f.current == nil {
		return nil
	}
	err := f.current.Close()
	f.current = nil
	return err
}
