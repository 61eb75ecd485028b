package main

import (
	"io"
	"strings"
	"testing"
)

func TestARepeatedFileOrReceiverFlagIsRefused(t *testing.T) {
	for _, flag := range []string{"--config", "--command-config", "--cluster", "--slack-url", "--webhook-url"} {
		var said strings.Builder
		code := execute(t.Context(), []string{"check", flag, "first", flag + "=second"}, io.Discard, &said)
		if code != exitUsage || !strings.Contains(said.String(), flag+" is given 2 times") {
			t.Errorf("%s gave %d and %q", flag, code, &said)
		}
	}
}
