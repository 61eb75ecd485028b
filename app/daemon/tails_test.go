package daemon

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheStartUpLogSaysWhetherTailsAreRead(t *testing.T) {
	const clusters = "clusters:\n  - {name: open, brokers: %[1]q}\n  - {name: closed, brokers: %[1]q, read_tails: false}\n"
	p := start(t, fmt.Sprintf(clusters, startKafka(t).Brokers()))
	for _, want := range []string{`"cluster":"open","read_tails":true`, `"cluster":"closed","read_tails":false`} {
		p.await(want, func() bool { return strings.Contains(p.log.String(), want) })
	}
}
