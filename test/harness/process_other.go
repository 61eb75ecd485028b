//go:build !linux

package harness

import "syscall"

// Only Linux can freeze a child here: sending these fails the test.
const freezeSignal, thawSignal = syscall.Signal(-1), syscall.Signal(-1)

func diesWithParent() *syscall.SysProcAttr { return nil }
