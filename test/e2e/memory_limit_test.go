//go:build e2e

package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"lagwatch/test/harness"
)

// memoryCgroup is a cgroup below the test's own, so whatever limits the test also limits what runs in it.
type memoryCgroup struct {
	dir string
	cgroupFiles
}

// cgroupFiles are the names that differ between the two versions of cgroups.
type cgroupFiles struct{ limit, peak, events string }

// ownMemoryCgroup returns the cgroup that accounts for this process's memory.
func ownMemoryCgroup() (memoryCgroup, error) {
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return memoryCgroup{}, err
	}
	for line := range strings.Lines(string(membership)) {
		if _, path, found := strings.Cut(strings.TrimSpace(line), ":memory:"); found {
			return memoryCgroup{filepath.Join("/sys/fs/cgroup/memory", path), cgroupFiles{"memory.limit_in_bytes", "memory.max_usage_in_bytes", "memory.oom_control"}}, nil
		}
	}
	if path, found := strings.CutPrefix(strings.TrimSpace(string(membership)), "0::"); found {
		return memoryCgroup{filepath.Join("/sys/fs/cgroup", path), cgroupFiles{"memory.max", "memory.peak", "memory.events"}}, nil
	}
	return memoryCgroup{}, errors.New("this process is in no memory cgroup")
}

// newMemoryCgroup makes one that is removed when the test ends. It changes no setting of any other
// cgroup, so it fails where the test's own may not be written or passes on no memory controller.
func newMemoryCgroup(t *testing.T, limit int) (memoryCgroup, error) {
	group, err := ownMemoryCgroup()
	if err != nil {
		return group, err
	}
	group.dir = filepath.Join(group.dir, "lagwatch-test-"+rand.Text())
	if err := os.Mkdir(group.dir, 0o700); err != nil {
		return group, err
	}
	t.Cleanup(func() { harness.Must(t, os.Remove(group.dir)) })
	path := filepath.Join(group.dir, group.limit)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return group, fmt.Errorf("a new cgroup has no %s", group.limit)
	}
	return group, os.WriteFile(path, []byte(strconv.Itoa(limit)), 0o600)
}

// command returns one that joins the cgroup and then becomes the program, which so finds its limit when it starts.
func (g memoryCgroup) command(program ...string) []string {
	return append([]string{"sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, g.dir}, program...)
}

func (g memoryCgroup) read(t *testing.T, file string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(g.dir, file))
	harness.Must(t, err)
	return string(content)
}

// expectHeld checks that a process is in the cgroup, and that the kernel has killed nothing there.
func (g memoryCgroup) expectHeld(t *testing.T, pid int) {
	t.Helper()
	if members := strings.TrimSpace(g.read(t, "cgroup.procs")); members != strconv.Itoa(pid) {
		t.Errorf("the cgroup holds %q, want the process %d", members, pid)
	}
	if events := g.read(t, g.events); !strings.Contains(events, "oom_kill 0\n") {
		t.Errorf("the kernel killed for want of memory:\n%s", events)
	}
	// Before Linux 5.19, the second version of cgroups keeps no peak.
	if peak, err := os.ReadFile(filepath.Join(g.dir, g.peak)); err == nil {
		t.Logf("the cgroup's peak, with the page cache, was %s bytes", strings.TrimSpace(string(peak)))
	}
}
