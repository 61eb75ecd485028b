// Package web is lagwatch's HTTP side: the server, the status page, the JSON
// API and the health routes. It presents health.Reports and computes no fact of
// its own.
//
// A Server owns the port and a Site answers the requests.
package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"syscall"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"github.com/rs/zerolog"
)

const (
	maxHeaderBytes = 256 << 10 // a group's name may be 32 KiB, and three times that in a URL
	maxBodyBytes   = 64 << 10

	readTimeout   = 10 * time.Second
	writeTimeout  = 2 * time.Minute // a million offsets, not gzipped, over a slow link
	idleTimeout   = 5 * time.Minute // longer than any sensible scrape interval
	shutdownGrace = 2 * time.Second
)

// Server is a bound port. Its address and the name of its web configuration
// file last until the process ends; that file's content is read at each request.
type Server struct {
	listener   net.Listener
	configFile string
	log        zerolog.Logger
}

// Listen binds the port, so that a fault shows before anything else starts.
func Listen(options Options, log zerolog.Logger) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", options.ListenAddress)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is already in use, perhaps by another lagwatch or by kafka_exporter; stop that program or choose another port with --web.listen-address", options.ListenAddress)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot serve HTTP on %s: %w", options.ListenAddress, err)
	}
	return &Server{listener, string(options.ConfigFile), log}, nil
}

// Addr returns the bound address, which has the real port when 0 was asked for.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Close releases the port of a server that will not be served.
func (s *Server) Close() error { return s.listener.Close() }

// Serve answers requests until ctx ends, gives those under way a moment to
// finish, releases the port and returns nil.
func (s *Server) Serve(ctx context.Context, handler http.Handler) error {
	defer s.listener.Close()
	// The toolkit's info lines would repeat what the daemon says at start-up.
	log := slog.New(zerolog.NewSlogHandler(s.log.Level(max(s.log.GetLevel(), zerolog.WarnLevel))))
	server := &http.Server{
		Handler:        handler,
		MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	served := make(chan error, 1)
	go func() {
		served <- toolkit.Serve(s.listener, server, &toolkit.FlagConfig{WebConfigFile: &s.configFile}, log)
	}()

	select {
	case err := <-served:
		return fmt.Errorf("serving HTTP on %s: %w", s.Addr(), err)
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // cuts off the clients that stalled
	}
	<-served
	return nil
}
