package main

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Opening a pipe that nobody writes blocks for ever, and deaf to SIGTERM.
func TestAPipeThatCannotServeIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := syscall.Mkfifo("pipe", 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("token.yaml", []byte("web: {admin_token_file: pipe}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for flag, want := range map[string]string{
		"--config=pipe": "nothing was written", "--command-config=pipe": "nothing was written",
		"--config=token.yaml": "not a regular file", "--web.config.file=pipe": "not a regular file",
	} {
		var said strings.Builder
		exited := make(chan int, 1)
		go func() {
			exited <- execute(t.Context(), []string{"run", "--data-dir=.", "--bootstrap-server=127.0.0.1:1", flag}, io.Discard, &said)
		}()
		select {
		case code := <-exited:
			if code != exitUsage || !strings.Contains(said.String(), want) {
				t.Errorf("%s gave %d and %q", flag, code, said.String())
			}
		case <-time.After(time.Minute):
			t.Errorf("%s hangs", flag)
		}
	}
}
