package store

import (
	"errors"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// lockFolder keeps other processes out of the folder, by holding a file in it that is not shared.
// bbolt's own lock is not enough, since it covers neither a damaged file nor a rename.
func lockFolder(dir string) (unlock func(), err error) {
	const notShared = 0
	path := filepath.Join(dir, "lagwatch.lock")
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, notShared, nil, windows.OPEN_ALWAYS, windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return nil, errInUse
	}
	if err != nil {
		return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	return func() { _ = windows.CloseHandle(handle) }, nil
}
