package store

import (
	"syscall"

	"go.etcd.io/bbolt"
)

// unmapPages takes the pages that were read out of the process's resident memory.
// They stay in the page cache. The open transaction keeps the mapping in place.
func unmapPages(tx *bbolt.Tx) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), syscall.MADV_DONTNEED) // only advice
}
