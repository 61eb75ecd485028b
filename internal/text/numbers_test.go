package text_test

import (
	"testing"
	"time"

	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

func TestNumbersAreWordedForPeople(t *testing.T) {
	for got, want := range map[string]string{
		text.Count(999):                             "999",
		text.Count(13_853_346):                      "13,853,346",
		text.Count(-100_000):                        "-100,000",
		text.Records(1):                             "1 record",
		text.Span(45 * time.Second):                 "45s",
		text.Span(59_600_000_000):                   "1m",
		text.Span(750 * time.Second):                "12m30s",
		text.Span(2*24*time.Hour + 245*time.Minute): "2d4h",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestShardsReadWellAndNeverChange(t *testing.T) {
	var shard logs.Shard
	for _, bad := range []string{"", "1", "3/3", "-1/3", "a/b", "0/0"} {
		if shard.UnmarshalText([]byte(bad)) == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
	// The CRC-32 of this name is 0xCBF43926.
	if err := shard.UnmarshalText([]byte(" 262 / 1000")); err != nil || !shard.Owns("123456789") || shard.Owns("12345678") {
		t.Errorf("%v, %v", shard, err)
	}
}
