package harness

import "syscall"

const freezeSignal, thawSignal = syscall.SIGSTOP, syscall.SIGCONT

// diesWithParent covers a test process that panics, times out or is killed.
func diesWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
