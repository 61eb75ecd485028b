//go:build long

package e2e

import (
	"bufio"
	"io"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"

	"lagwatch/test/harness"
)

// quorumLinks carries all traffic to the controllers, so that one node can be
// cut off from the quorum while clients still reach it.
type quorumLinks struct {
	t     *testing.T
	nodes int32
	cut   atomic.Int32
}

// cutOff ends every link to and from a node, and mends those of the last. No node has id 0.
func (l *quorumLinks) cutOff(node int32) { l.cut.Store(node) }

// relay returns the address at which the next node's controller is to be reached.
func (l *quorumLinks) relay(controller string) string {
	listener, err := net.Listen("tcp", harness.FreeAddress(l.t))
	harness.Must(l.t, err)
	l.t.Cleanup(func() { _ = listener.Close() })
	l.nodes++
	go func(to int32) {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go l.carry(caller, to, controller)
		}
	}(l.nodes)
	return listener.Addr().String()
}

func (l *quorumLinks) carry(caller net.Conn, to int32, controller string) {
	defer caller.Close()
	callee, err := net.Dial("tcp", controller)
	if err != nil {
		return
	}
	defer callee.Close()
	go func() {
		_, _ = io.Copy(caller, callee)
		_ = caller.Close()
	}()

	requests := bufio.NewReader(caller)
	from := callingNode(requests)
	buffer := make([]byte, 16<<10)
	for {
		n, err := requests.Read(buffer)
		if cut := l.cut.Load(); err != nil || cut == from || cut == to {
			return
		}
		if _, err := callee.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// callingNode reads the first request's client id, which is "2" or "raft-client-2". It is -1 for any other.
func callingNode(requests *bufio.Reader) int32 {
	const beforeClientID = 12 // size, API key, version and correlation id
	if _, err := requests.Peek(beforeClientID); err != nil {
		return -1
	}
	head, _ := requests.Peek(requests.Buffered())
	clientID := (&kbin.Reader{Src: head[beforeClientID:]}).String()
	node, err := strconv.ParseInt(strings.TrimPrefix(clientID, "raft-client-"), 10, 32)
	if err != nil {
		return -1
	}
	return int32(node)
}
