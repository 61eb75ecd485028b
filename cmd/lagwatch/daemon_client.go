package main

import (
	"bytes"
	"cmp"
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

	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/internal/config"
	"lagwatch/internal/setting"
	"lagwatch/internal/web"
)

const (
	silencesPath = "/api/v1/silences"

	daemonTimeout   = 15 * time.Second
	maxDaemonAnswer = 128 << 20 // above the most silences, each of the largest size
)

func addDaemonAddressFlags(flags *pflag.FlagSet) {
	flags.String("url", "", "`URL` of the daemon, with user:password@ if it has basic auth (default: from web.listen_address)")
	addKeyFlag(flags, "web.listen-address", "web.listen_address", "127.0.0.1:9308", "`address` that the daemon listens on")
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
	if !notify.IsWebAddress(address) {
		return daemonClient{}, usagef("--url: write an address such as http://127.0.0.1:9308")
	}
	return daemonClient{address: strings.TrimRight(address, "/")}, nil
}

// findDaemonAddress takes the daemon's URL from the flags, or else from its configuration.
func findDaemonAddress(cmd *cobra.Command) (daemonClient, web.Options, error) {
	cfg, _, err := loadConfig(cmd, config.Web)
	if err != nil {
		return daemonClient{}, web.Options{}, err
	}
	d, err := newDaemonClient(cmp.Or(cmd.Flag("url").Value.String(), localAddress(cfg.Web.ListenAddress)))
	return d, cfg.Web, err
}

// findDaemon finds the admin token too, in the same way.
func findDaemon(cmd *cobra.Command) (daemonClient, error) {
	d, options, err := findDaemonAddress(cmd)
	if err != nil {
		return d, err
	}
	secret := options.AdminToken
	if file := cmd.Flag("admin-token-file").Value.String(); file != "" {
		secret = setting.FileSecret(setting.Path(file))
	} else if inline := cmd.Flag("admin-token").Value.String(); inline != "" {
		secret = setting.InlineSecret(inline)
	}
	if d.token, err = secret.Reveal(); err != nil {
		return d, usagef("--admin-token-file: %w", err)
	}
	return d, nil
}

// localAddress returns where this machine reaches a valid listen address.
func localAddress(listenAddress string) string {
	host, port, _ := net.SplitHostPort(listenAddress)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}

// callDaemon sends question, unless it is nil, and decodes the reply into answer.
func callDaemon(cmd *cobra.Command, method, path string, question *route.Silence, answer any) error {
	d, err := findDaemon(cmd)
	if err != nil {
		return err
	}
	return d.call(cmd.Context(), method, path, question, answer)
}

func (d daemonClient) get(ctx context.Context, path string, answer any) error {
	return d.call(ctx, http.MethodGet, path, nil, answer)
}

func (d daemonClient) call(ctx context.Context, method, path string, question *route.Silence, answer any) error {
	var body bytes.Buffer
	if question != nil {
		if err := json.NewEncoder(&body).Encode(question); err != nil {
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
	return readAnswer(response, answer)
}

func readAnswer(response *http.Response, answer any) error {
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxDaemonAnswer))
	if response.StatusCode/100 == 2 && decoder.Decode(answer) == nil {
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
