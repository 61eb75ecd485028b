package main

import (
	"errors"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/rs/zerolog"
)

// memoryLimitShare is the part of a cgroup's limit that Go may use. The rest is for
// what Go does not count, such as the pages of the binary and the state file.
const memoryLimitShare = 0.8

// followMemoryLimit makes Go collect garbage more often near a container's limit,
// and so stay under it. It leaves GOMEMLIMIT alone if that is set.
func followMemoryLimit(log zerolog.Logger) {
	_, err := memlimit.Set(memlimit.WithRatio(memoryLimitShare))
	outsideCgroup := errors.Is(err, memlimit.ErrNoCgroup) || errors.Is(err, memlimit.ErrCgroupsNotSupported)
	if err != nil && !outsideCgroup {
		log.Warn().Err(err).Msg("garbage collection will not follow a container's memory limit; set GOMEMLIMIT")
	}
}
