package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"lagwatch/internal/text"
)

func welcome(out io.Writer, address, broker string) {
	fmt.Fprintf(out, `lagwatch is watching an embedded Kafka cluster.

  Status page   http://%[1]s/
  Metrics       http://%[1]s/metrics
  Command line  lagwatch describe --bootstrap-server %[2]s

Its consumer groups:

`, address, broker)
	for _, c := range consumers() {
		fmt.Fprintf(out, "  %-18s %s\n", c.group, c.description)
	}
	fmt.Fprint(out, "\nAlerts appear below, the first within seconds. Ctrl-C stops the demo.\n\n")
}

// terminal is a webhook receiver that prints, so that the demo shows just what
// a real one would be sent.
type terminal struct {
	url    string
	out    io.Writer
	server *http.Server
}

func listenForAlerts(ctx context.Context, out io.Writer) (*terminal, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("cannot listen on loopback: %w", err)
	}
	t := &terminal{url: "http://" + listener.Addr().String(), out: out}
	t.server = &http.Server{Handler: http.MaxBytesHandler(t, 1<<20), ReadTimeout: 10 * time.Second}
	go func() { _ = t.server.Serve(listener) }() // ends at close
	return t, nil
}

func (t *terminal) close() { _ = t.server.Close() }

func (t *terminal) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var message struct {
		Alerts []struct {
			Status              string
			Labels, Annotations map[string]string
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	for _, a := range message.Alerts {
		state := a.Labels["severity"]
		if a.Status == "resolved" {
			state = a.Status
		}
		subject, evidence, _ := strings.Cut(a.Annotations["summary"], ": ")
		title := fmt.Sprintf("%s  %-8s  %s: %s", time.Now().Format(time.TimeOnly), strings.ToUpper(state), a.Labels["alertname"], subject)
		fmt.Fprintf(t.out, "%s\n%10s%s\n", text.Line(title), "", text.Line(evidence))
	}
}
