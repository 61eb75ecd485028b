package main

import (
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/internal/config"
)

// newHealthCommand is the health check of the image, which has no shell and no curl.
func newHealthCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:    "health",
		Short:  "Exit 0 if the daemon on this machine answers",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, _, err := loadConfig(cmd, config.Web)
			if err != nil {
				return fmt.Errorf("%v", err) //nolint:errorlint // Docker reserves exit code 2
			}
			return askHealth(cmd, cfg.Web.ListenAddress)
		},
	}
	addKeyFlag(cmd.Flags(), "web.listen-address", "web.listen_address", "127.0.0.1:9308", "`address` that the daemon listens on")
	return cmd
}

func askHealth(cmd *cobra.Command, listenAddress string) error {
	host, port, _ := net.SplitHostPort(listenAddress) // the configuration was validated
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	request, err := http.NewRequestWithContext(cmd.Context(), http.MethodGet, "http://"+net.JoinHostPort(host, port)+"/-/healthy", nil)
	if err != nil {
		return err
	}
	client := http.Client{Timeout: 4 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}} // and no proxy
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	// A server behind TLS answers 400 to plain HTTP, and one with passwords 401. Either is alive.
	case http.StatusOK, http.StatusBadRequest, http.StatusUnauthorized:
		_, err = fmt.Fprintln(cmd.OutOrStdout(), "lagwatch answers on", request.Host)
		return err
	}
	return fmt.Errorf("%s answers %s", request.URL, response.Status)
}
