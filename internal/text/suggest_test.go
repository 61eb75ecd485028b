package text

import (
	"slices"
	"strings"
	"testing"
)

func TestClosest(t *testing.T) {
	candidates := []string{"orders", "orders-eu", "payments", "poll_interval", strings.Repeat("x", 1000)}
	for word, want := range map[string][]string{
		"ordres":       {"orders"},
		"Order":        {"orders", "orders-eu"},
		"pollInterval": {"poll_interval"},
		"interval":     {"poll_interval"},
		"billing":      nil,
		"":             nil,
	} {
		if got := Closest(word, candidates); !slices.Equal(got, want) {
			t.Errorf("Closest(%q) = %q, want %q", word, got, want)
		}
	}
}
