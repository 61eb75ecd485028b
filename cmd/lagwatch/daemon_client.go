package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"lagwatch/alert/route"
	"lagwatch/app/config"
	"lagwatch/app/web"
	"lagwatch/internal/outbound"
	"lagwatch/internal/setting"
)

const (
	silencesPath = "/api/v1/silences"

	daemonTimeout  = 15 * time.Second
	maxDaemonReply = 128 << 20 // above the most silences, each of the largest size
)

func addDaemonAddressFlags(flags *pflag.FlagSet) {
	flags.Var(new(singleValue), "url", "`URL` of the daemon, with user:password@ if it has basic auth (default: from web.listen_address)")
	addListenAddressFlag(flags)
}

func addListenAddressFlag(flags *pflag.FlagSet) {
	addKeyFlag(flags, "web.listen-address", "web.listen_address", web.DefaultOptions().ListenAddress, "`address` that the daemon listens on")
}

func addDaemonFlags(flags *pflag.FlagSet) {
	addDaemonAddressFlags(flags)
	flags.String("admin-token-file", "", "`file` that holds the admin token (default: from web.admin_token_file)")
	flags.String("admin-token", "", "the admin `token`; other users can see a flag, so prefer LAGWATCH_ADMIN_TOKEN")
}

// daemonClient calls a running daemon's API.
type daemonClient struct{ address, token string }

func newDaemonClient(address string) (daemonClient, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	if !outbound.IsWebAddress(address) {
		return daemonClient{}, usagef("--url: write an address such as http://127.0.0.1:9308")
	}
	return daemonClient{address: strings.TrimRight(address, "/")}, nil
}

// listenAddress returns where this machine reaches the daemon that the flags or the configuration describe.
func listenAddress(cmd *cobra.Command) (string, error) {
	given := sources(cmd)
	if cmd.Flag("web.listen-address").Changed {
		given.File = "" // it is not needed, and may be in the middle of an edit or name secrets that this user cannot read
	}
	cfg, err := config.Load(config.Default(), given, config.Web)
	if err != nil {
		return "", err
	}
	host, port, _ := net.SplitHostPort(cfg.Web.ListenAddress) // it was validated
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}

// preferred returns the value of a flag, or "" if only the environment set it and its alternative was typed.
func preferred(cmd *cobra.Command, name, alternative string) string {
	if !typed(cmd, name) && typed(cmd, alternative) {
		return ""
	}
	return cmd.Flag(name).Value.String()
}

// findDaemon takes the daemon's URL from the flags, or else from its configuration.
func findDaemon(cmd *cobra.Command) (_ daemonClient, err error) {
	address := preferred(cmd, "url", "web.listen-address")
	if address == "" {
		if address, err = listenAddress(cmd); err != nil {
			return daemonClient{}, err
		}
	}
	return newDaemonClient(address)
}

// findDaemonWithToken finds the admin token too, in the same way.
func findDaemonWithToken(cmd *cobra.Command) (daemonClient, error) {
	d, err := findDaemon(cmd)
	if err != nil {
		return d, err
	}
	secret := setting.InlineSecret(cmd.Flag("admin-token").Value.String())
	if file := preferred(cmd, "admin-token-file", "admin-token"); file != "" {
		secret = setting.FileSecret(setting.Path(file))
	}
	if !secret.IsSet() {
		cfg, _, err := loadConfig(cmd, config.Web)
		if err != nil {
			return d, err
		}
		secret = cfg.Web.AdminToken
	}
	if d.token, err = secret.Reveal(); err != nil {
		return d, usagef("--admin-token-file: %w", err)
	}
	return d, nil
}

// callDaemon sends silence, unless it is nil, and decodes the reply into reply.
func callDaemon(cmd *cobra.Command, method, path string, silence *route.Silence, reply any) error {
	find := findDaemonWithToken
	if method == http.MethodGet {
		find = findDaemon
	}
	d, err := find(cmd)
	if err != nil {
		return err
	}
	return d.call(cmd.Context(), method, path, silence, reply)
}

func (d daemonClient) get(ctx context.Context, path string, reply any) error {
	return d.call(ctx, http.MethodGet, path, nil, reply)
}

func (d daemonClient) call(ctx context.Context, method, path string, silence *route.Silence, reply any) error {
	var body bytes.Buffer
	if silence != nil {
		if err := json.NewEncoder(&body).Encode(silence); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, d.address+path, &body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if method != http.MethodGet {
		request.Header.Set(web.AdminTokenHeader, d.token) // Authorization may be taken by basic auth
	}
	// A redirect would carry the token to another host, or turn the change into a GET.
	client := http.Client{Timeout: daemonTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if cause, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("no lagwatch answers at %s (%w); start it, or give its address with --url", request.URL.Host, cause.Err)
	}
	defer response.Body.Close()
	return readReply(response, reply)
}

func readReply(response *http.Response, reply any) error {
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxDaemonReply))
	if response.StatusCode/100 == 2 && decoder.Decode(reply) == nil {
		return nil
	}
	var refusal struct{ Error string }
	switch {
	case decoder.Decode(&refusal) != nil || refusal.Error == "":
		return fmt.Errorf("%s answers %s, and not as lagwatch's API does; check --url, which needs https:// behind TLS and user:password@ behind basic auth",
			response.Request.URL.Host, response.Status)
	case response.StatusCode == http.StatusUnauthorized:
		return errors.New("the admin token is missing or wrong; give it with --admin-token-file, LAGWATCH_ADMIN_TOKEN or the daemon's --config")
	case response.StatusCode == http.StatusBadRequest:
		return usagef("%s", refusal.Error)
	}
	return errors.New(refusal.Error)
}
