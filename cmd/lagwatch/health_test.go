package main

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestHealthCheckPassesOnlyWhileAServerAnswers(t *testing.T) {
	answering := func(status int) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/-/healthy" {
				t.Errorf("asked for %s", r.URL.Path)
			}
			w.WriteHeader(status)
		})
	}
	stopped := httptest.NewServer(nil)
	for name, test := range map[string]struct {
		server *httptest.Server
		host   string
		want   int
	}{
		"healthy":          {httptest.NewServer(answering(http.StatusOK)), "127.0.0.1", 0},
		"every interface":  {httptest.NewServer(answering(http.StatusOK)), "", 0},
		"behind passwords": {httptest.NewServer(answering(http.StatusUnauthorized)), "0.0.0.0", 0},
		"behind TLS":       {httptest.NewTLSServer(answering(http.StatusOK)), "::", 0},
		"failing":          {httptest.NewServer(answering(http.StatusInternalServerError)), "", exitFailure},
		"stopped":          {stopped, "", exitFailure},
	} {
		if test.server == stopped {
			stopped.Close()
		}
		_, port, _ := net.SplitHostPort(test.server.Listener.Addr().String())
		args := []string{"health", "--web.listen-address", net.JoinHostPort(test.host, port)}
		if got := execute(t.Context(), args, io.Discard, io.Discard); got != test.want {
			t.Errorf("%s: exit code %d, want %d", name, got, test.want)
		}
		test.server.Close()
	}
}
