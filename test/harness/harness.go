// Package harness runs the real programs that the end-to-end tests need, all on
// loopback: Apache Kafka with its tools and clients, Kafka Connect, Prometheus,
// Mailpit and the lagwatch binary. Whatever a test starts ends with that test,
// and a helper that cannot do its job fails it.
package harness

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// Patience is how long anything is waited for. Only a failing test waits it out.
const Patience = 3 * time.Minute

// suite holds what the tests of one process share. Each is made on first use.
var suite struct {
	dir      string
	binary   once[string]
	kafka    once[*Kafka]
	mu       sync.Mutex
	cleanups []func()
	ports    sync.Map
	download sync.Mutex
}

// Main runs the tests, then stops what they shared. Call it from TestMain.
func Main(m *testing.M) {
	var err error
	if suite.dir, err = os.MkdirTemp("", "lagwatch-e2e-"); err != nil {
		panic(err)
	}
	m.Run()
	for _, cleanup := range suite.cleanups {
		cleanup()
	}
	_ = os.RemoveAll(suite.dir)
}

// lasting is a test whose files and processes stay until the last test has ended.
type lasting struct{ testing.TB }

func (lasting) Cleanup(cleanup func()) {
	suite.mu.Lock()
	defer suite.mu.Unlock()
	suite.cleanups = append(suite.cleanups, cleanup)
}

func (lasting) Failed() bool { return false }

func (t lasting) TempDir() string {
	if suite.dir == "" {
		t.Fatal("TestMain must call harness.Main")
	}
	dir, err := os.MkdirTemp(suite.dir, "")
	Must(t, err)
	return dir
}

// once is a value that the first test to need it makes for all the others.
type once[T any] struct {
	once  sync.Once
	value T
	made  bool
}

func (o *once[T]) get(t testing.TB, build func(testing.TB) T) T {
	t.Helper()
	o.once.Do(func() { o.value, o.made = build(lasting{t}), true })
	if !o.made {
		t.Fatal("a shared fixture failed to start; the first test that failed says why")
	}
	return o.value
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually calls check until it returns nil, and fails the test with its last
// error when Patience runs out.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s: %v", Patience, what, err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// Need returns the path of a program, or fails the test with the command that installs it.
func Need(t testing.TB, program, debianPackage string) string {
	t.Helper()
	for _, name := range []string{program, "/usr/sbin/" + program} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatalf("this test needs %s: sudo apt-get install %s", program, debianPackage)
	return ""
}

// FreeAddress returns an unused loopback address. Its port lies below those that
// the kernel gives to outgoing connections, so it stays free across a restart.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range 1000 {
		address := fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(20000))
		if _, given := suite.ports.LoadOrStore(address, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			Must(t, listener.Close())
			return address
		}
	}
	t.Fatal("no free port on loopback")
	return ""
}

// WriteFile writes a file in dir and returns its path.
func WriteFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
