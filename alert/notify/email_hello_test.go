package notify

import (
	"net"
	"strings"
	"testing"
)

func TestEHLOGivesTheHostsFullNameOrElseItsAddress(t *testing.T) {
	const literal = "[192.0.2.7]"
	for hostname, want := range map[string]string{
		"lag-1.Example.com":              "lag-1.Example.com",
		"lag.example.com.":               "lag.example.com",
		"":                               literal,
		"lagwatch-0":                     literal,
		"3f4e8a1b9c2d":                   literal,
		"lagwatch.":                      literal,
		"lag_watch.example.com":          literal,
		"lag watch.example.com":          literal,
		"läg.example.com":                literal,
		"lag-.example.com":               literal,
		"lag..com":                       literal,
		"10.0.0.1":                       literal,
		"localhost.localdomain":          literal,
		strings.Repeat("a", 64) + ".com": literal,
		strings.Repeat("a.", 127) + "a":  literal,
	} {
		if got := helloName(hostname, &net.TCPAddr{IP: net.ParseIP("192.0.2.7"), Port: 50000}); got != want {
			t.Errorf("%q gave %q, want %q", hostname, got, want)
		}
	}
}

func TestEHLOTagsAnIPv6AddressAndLeavesOutItsZone(t *testing.T) {
	if got := helloName("lagwatch-0", &net.TCPAddr{IP: net.ParseIP("fe80::1"), Port: 50000, Zone: "eth0"}); got != "[IPv6:fe80::1]" {
		t.Errorf("got %q", got)
	}
}
