package harness

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Process is a child that can be stopped and started again. It is killed when
// its test ends, and the end of its output is logged if the test failed.
type Process struct {
	t       testing.TB
	command []string
	logPath string
	running *child
}

// Start runs a program in the background.
func Start(t testing.TB, program string, args ...string) *Process {
	t.Helper()
	p := &Process{t: t, command: append([]string{program}, args...), logPath: filepath.Join(t.TempDir(), "log")}
	p.Start()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("the last output of %s:\n%s", filepath.Base(program), p.lastLogs())
		}
	})
	return p
}

// Start runs the same command again, after Stop or Kill.
func (p *Process) Start() {
	p.t.Helper()
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	Must(p.t, err)
	defer log.Close()
	p.running = spawn(p.t, p.command, log, log)
}

// Stop sends SIGTERM, waits, and returns the exit code.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.running.wait(p.t)
}

// Kill sends SIGKILL and waits. It does nothing if the process has ended.
func (p *Process) Kill() { p.running.kill() }

// Freeze suspends the process: its ports still accept connections, and nothing answers.
func (p *Process) Freeze() { p.Signal(freezeSignal) }

// Thaw resumes a frozen process.
func (p *Process) Thaw() { p.Signal(thawSignal) }

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	Must(p.t, p.running.cmd.Process.Signal(signal))
}

// PID returns the id of the latest run.
func (p *Process) PID() int { return p.running.cmd.Process.Pid }

// Logs returns all that every run has printed.
func (p *Process) Logs() string {
	logs, _ := os.ReadFile(p.logPath)
	return string(logs)
}

// Await is Eventually, except that it gives up as soon as the process has ended.
func (p *Process) Await(what string, check func() error) {
	p.t.Helper()
	Eventually(p.t, what, func() error {
		select {
		case <-p.running.done:
			p.t.Fatalf("waited for %s, but the process ended (%s):\n%s", what, p.running.cmd.ProcessState, p.lastLogs())
		default:
		}
		return check()
	})
}

// AwaitLog waits until the process has printed some text.
func (p *Process) AwaitLog(text string) {
	p.t.Helper()
	p.Await(fmt.Sprintf("%q in the output", text), func() error {
		if !strings.Contains(p.Logs(), text) {
			return errors.New("it has not been printed")
		}
		return nil
	})
}

func (p *Process) lastLogs() string {
	logs := p.Logs()
	return logs[max(0, len(logs)-4000):]
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Err is nil if the command succeeded, and otherwise holds its output.
func (r Result) Err() error {
	if r.Code == 0 {
		return nil
	}
	return fmt.Errorf("exit code %d:\n%s%s", r.Code, r.Stdout, r.Stderr)
}

// Run runs a program to its end. A non-zero exit code does not fail the test.
func Run(t testing.TB, program string, args ...string) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code := spawn(t, append([]string{program}, args...), &stdout, &stderr).wait(t)
	return Result{stdout.String(), stderr.String(), code}
}

// child is one run of a program.
type child struct {
	cmd  *exec.Cmd
	done chan struct{}
}

func spawn(t testing.TB, command []string, stdout, stderr io.Writer) *child {
	t.Helper()
	c := &child{cmd: exec.Command(command[0], command[1:]...), done: make(chan struct{})}
	c.cmd.Stdout, c.cmd.Stderr, c.cmd.SysProcAttr = stdout, stderr, diesWithParent()
	started := make(chan error)
	go func() {
		// To the kernel the parent is this thread, so it must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(c.done)
		started <- c.cmd.Start()
		_ = c.cmd.Wait() // the outcome is in ProcessState
	}()
	Must(t, <-started)
	return c
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill() // it may have ended already
	<-c.done
}

func (c *child) wait(t testing.TB) int {
	t.Helper()
	select {
	case <-c.done:
	case <-time.After(3 * Patience): // long enough for a first build or download
		c.kill()
		t.Fatalf("%s did not end", c.cmd)
	}
	return c.cmd.ProcessState.ExitCode()
}
