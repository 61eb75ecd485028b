package web

import (
	"fmt"
	"net/http"
)

func serveHealthy(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "lagwatch is healthy.") }

// firstPollsDone reports whether every cluster has been tried and one was read.
// A cluster that is down must not keep the others from being scraped.
func firstPollsDone(clusters []cluster) bool {
	read := false
	for _, c := range clusters {
		if c.report == nil {
			return false
		}
		read = read || !c.lastRead.IsZero()
	}
	return read
}

// serveReady stays ready through a later outage of Kafka, since that is when
// lagwatch_up must be scraped.
func (s *Site) serveReady(w http.ResponseWriter, _ *http.Request) {
	st := s.current.Load()
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if st.ready {
		fmt.Fprintln(w, "lagwatch is ready.")
	} else {
		w.WriteHeader(http.StatusServiceUnavailable)
		fmt.Fprintln(w, "lagwatch is not ready.")
	}
	for _, c := range st.clusters {
		switch {
		case c.report == nil:
			fmt.Fprintf(w, "cluster %s: the first poll has not finished\n", c.name)
		case c.report.Err != nil:
			fmt.Fprintf(w, "cluster %s: %s\n", c.name, c.report.Err)
		}
	}
}
