package main

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"lagwatch/internal/fake"
)

// pipeOf returns the name that a shell's <(command) would give to the content.
func pipeOf(t *testing.T, content string) string {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = reader.Close() })
	defer writer.Close()
	if _, err := writer.WriteString(content); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), reader.Fd())
}

func TestPipedFilesAreReadOnceAndAReloadSaysWhyItCannot(t *testing.T) {
	cluster := fake.Start(func(err error) { t.Error(err) })
	t.Cleanup(cluster.Close)
	cluster.CreateTopic("orders", 1)
	cluster.Commit("billing", "orders", 0)
	t.Chdir(t.TempDir())

	daemon := startChild(t, nil, "run", "--config", pipeOf(t, "data_dir: state\nclusters: [{name: piped}]"),
		"--command-config", pipeOf(t, "bootstrap.servers="+cluster.Brokers()))
	awaitText(t, daemon.metrics, `kafka_consumergroup_lag\{.*"piped"`)
	if _, err := os.Stat("state"); err != nil {
		t.Errorf("a relative path does not start at the working folder: %v", err)
	}
	daemon.signal(syscall.SIGHUP)
	awaitText(t, daemon.output.String, "came from a pipe.*earlier configuration keeps running")
	daemon.stopWith(syscall.SIGTERM)
}
