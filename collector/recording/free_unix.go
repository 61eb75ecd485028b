//go:build unix

package recording

import "golang.org/x/sys/unix"

func freeSpace(path string) (uint64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(path, &disk)
	return disk.Bavail * uint64(disk.Bsize), err
}
