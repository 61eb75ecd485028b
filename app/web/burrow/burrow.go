// Package burrow answers the read routes of LinkedIn's Burrow from lagwatch's
// reports, so that the clients of that API keep working.
//
// Those clients read null as 0. So a figure that is unknown is left out of a
// list or a total where "complete" can say so, and is otherwise a 503.
package burrow

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"time"

	"lagwatch/collector/health"
)

// State is what one request sees.
type State struct {
	Ready        bool
	PollInterval time.Duration
	Clusters     []Cluster
}

// Cluster is a configured cluster. Its Report is nil before the first poll.
type Cluster struct {
	Name   string
	Report *health.Report
}

// Register adds the routes under /v3 and /burrow.
func Register(routes *http.ServeMux, current func() State) {
	host, _ := os.Hostname() // it only labels an answer
	handle := func(pattern string, route func(request) reply) {
		routes.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			route(request{r, current()}).write(w, r.URL.Path, host)
		})
	}
	for path, route := range map[string]func(request) reply{
		"":                                   listClusters,
		"/{cluster}":                         describeCluster,
		"/{cluster}/topic":                   withReport(listTopics),
		"/{cluster}/topic/{topic}":           withReport(topicOffsets),
		"/{cluster}/topic/{topic}/consumers": withReport(topicConsumers),
		"/{cluster}/consumer":                withReport(listConsumers),
		"/{cluster}/consumer/{group}":        withReport(consumerOffsets),
		"/{cluster}/consumer/{group}/status": consumerStatus(false),
		"/{cluster}/consumer/{group}/lag":    consumerStatus(true),
	} {
		handle("/v3/kafka"+path, route)
		handle("/v3/kafka"+path+"/{$}", route) // Burrow accepts a final slash too
	}
	handle("/v3/", func(request) reply { return failure(http.StatusNotFound, "invalid request type") })

	routes.HandleFunc("GET /burrow/admin", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "GOOD") })
	routes.HandleFunc("GET /burrow/admin/ready", func(w http.ResponseWriter, _ *http.Request) {
		if current().Ready {
			fmt.Fprint(w, "READY")
			return
		}
		w.WriteHeader(http.StatusServiceUnavailable)
		fmt.Fprint(w, "STARTING")
	})
}

// reply is an answer's message and its one further field, which an error lacks.
type reply struct {
	code    int
	message string
	field   string
	value   any
}

func success(message, field string, value any) reply {
	return reply{http.StatusOK, message, field, value}
}

func failure(code int, message string) reply { return reply{code: code, message: message} }

func (r reply) write(w http.ResponseWriter, path, host string) {
	body := map[string]any{"error": r.field == "", "message": r.message, "request": map[string]string{"url": path, "host": host}}
	if r.field != "" {
		body[r.field] = r.value
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.code)
	_ = json.NewEncoder(w).Encode(body) // it fails only when the client has left
}

type request struct {
	*http.Request
	State
}

func (r request) cluster() *Cluster {
	return find(r.PathValue("cluster"), func(name string) *Cluster {
		if i := slices.IndexFunc(r.Clusters, func(c Cluster) bool { return c.Name == name }); i >= 0 {
			return &r.Clusters[i]
		}
		return nil
	})
}

// find also looks for the name unescaped once more, since Telegraf escapes it twice.
func find[T any](name string, lookUp func(string) *T) *T {
	if found := lookUp(name); found != nil {
		return found
	}
	if unescaped, err := url.PathUnescape(name); err == nil {
		return lookUp(unescaped)
	}
	return nil
}

// withReport runs a route if the last poll read the cluster.
func withReport(route func(request, *health.Report) reply) func(request) reply {
	return func(r request) reply {
		switch c := r.cluster(); {
		case c == nil:
			return failure(http.StatusNotFound, "cluster not found")
		case c.Report == nil:
			return failure(http.StatusServiceUnavailable, "the first poll has not finished")
		case c.Report.Err != nil:
			return failure(http.StatusServiceUnavailable, "the cluster cannot be read: "+c.Report.Err.Error())
		default:
			return route(r, c.Report)
		}
	}
}
