package kafka

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const defaultPort = "9092"

var (
	listenerPrefix = regexp.MustCompile(`^[\w.+-]+://`)
	hostName       = regexp.MustCompile(`^[\w.-]*[A-Za-z][\w.-]*$`)
)

// parseBrokers turns lists of brokers, as people type them, into distinct host:port pairs.
func parseBrokers(lists []string) ([]string, error) {
	all := strings.Join(lists, ",")
	if strings.ContainsAny(all, "@=") {
		// Not shown: this is a URL with a password, or a connection string.
		return nil, errors.New("an address holds @ or =; write only host:port here, and give credentials in the SASL settings")
	}
	var seeds []string
	for entry := range strings.FieldsFuncSeq(all, separatesBrokers) {
		seed, ok := parseBroker(entry)
		if !ok {
			return nil, fmt.Errorf("%q is not a broker's address; write host:port, such as kafka-1:9092", entry)
		}
		if !slices.Contains(seeds, seed) {
			seeds = append(seeds, seed)
		}
	}
	if len(seeds) == 0 {
		return nil, errors.New("none given; use --bootstrap-server host:port, or set bootstrap.servers in the properties file")
	}
	return seeds, nil
}

func separatesBrokers(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"'`, r) }

// parseBroker ignores a prefix such as SSL://, as Kafka's tools do: it is a
// listener's name, which need not say what protocol the listener speaks.
func parseBroker(entry string) (seed string, ok bool) {
	address := strings.TrimSuffix(listenerPrefix.ReplaceAllString(entry, ""), "/")
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), defaultPort
	}
	number, portErr := strconv.ParseUint(port, 10, 16)
	_, ipErr := netip.ParseAddr(host)
	ok = portErr == nil && number > 0 && (ipErr == nil || hostName.MatchString(host))
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), ok
}
