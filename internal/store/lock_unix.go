//go:build unix

package store

import (
	"errors"
	"os"
	"syscall"
)

// lockFolder keeps other processes out of the folder. It needs no room on the disk.
// bbolt's own lock is not enough, since it covers neither a damaged file nor a rename.
func lockFolder(dir string) (unlock func(), err error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	// Any other error means a file system that cannot lock folders, where bbolt's lock has to do.
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		_ = folder.Close()
		return nil, errInUse
	}
	return func() {
		// Closing alone would leave the lock with a child process that is just starting.
		_ = syscall.Flock(int(folder.Fd()), syscall.LOCK_UN)
		_ = folder.Close()
	}, nil
}
