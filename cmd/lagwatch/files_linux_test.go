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
func TestPipeInPlaceOfAFileIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := syscall.Mkfifo("pipe", 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("token.yaml", []byte("web: {admin_token_file: pipe}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, flag := range []string{"--config=pipe", "--config=token.yaml", "--command-config=pipe", "--web.config.file=pipe"} {
		var said strings.Builder
		exited := make(chan int, 1)
		go func() {
			exited <- execute(t.Context(), []string{"run", "--data-dir=.", "--bootstrap-server=127.0.0.1:1", flag}, io.Discard, &said)
		}()
		select {
		case code := <-exited:
			if code != exitUsage || !strings.Contains(said.String(), "not a regular file") {
				t.Errorf("%s gave %d and %q", flag, code, said.String())
			}
		case <-time.After(5 * time.Second):
			t.Errorf("%s hangs", flag)
		}
	}
}
