package notify

import (
	"net"
	"net/netip"
	"regexp"
	"strings"
)

const maxDomainLength = 253

// domainLabel is what RFC 5321 allows between two dots, up to the length that DNS allows.
var domainLabel = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?$`)

// helloName returns what to say in EHLO. RFC 5321 wants the host's full name, or
// else its address in brackets. A container seldom has a full name.
func helloName(hostname string, local net.Addr) string {
	if name := strings.TrimSuffix(hostname, "."); isFullName(name) {
		return name
	}
	endpoint, _ := netip.ParseAddrPort(local.String()) // The address of a TCP connection always parses.
	address := endpoint.Addr().WithZone("")
	if address.Is4() {
		return "[" + address.String() + "]"
	}
	return "[IPv6:" + address.String() + "]"
}

func isFullName(name string) bool {
	labels := strings.Split(name, ".")
	if len(labels) < 2 || len(name) > maxDomainLength {
		return false
	}
	for _, label := range labels {
		if !domainLabel.MatchString(label) {
			return false
		}
	}
	// Relays refuse an address without brackets, and localhost.localdomain names no host in particular.
	endsInNumber := strings.Trim(labels[len(labels)-1], "0123456789") == ""
	isLocalhost := strings.EqualFold(labels[0], "localhost")
	return !endsInNumber && !isLocalhost
}
