// Package connect asks Kafka Connect how its sink connectors stand. It sends only GET,
// and never asks for a connector's configuration, which holds passwords.
package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"lagwatch/internal/outbound"
	"lagwatch/internal/setting"
)

// maxAnswer has room for thousands of failed tasks, each with a trace of a few KiB.
const maxAnswer = 16 << 20

var (
	errTooLong    = fmt.Errorf("the answer is over %d MiB", maxAnswer>>20)
	errNotConnect = errors.New("the answer is not the JSON of Kafka Connect; url should lead to a worker's REST API, usually on port 8083")
)

// Options say how to reach one Connect cluster.
type Options struct {
	URL      setting.Secret            `koanf:"url"`
	Username string                    `koanf:"username"`
	Password setting.Secret            `koanf:"password"`
	CAFile   setting.Path              `koanf:"ca_file"` // PEM authorities to trust beside the system's
	Headers  map[string]setting.Secret `koanf:"headers"`
}

// Validate reports the first setting that cannot work.
func (o Options) Validate() error {
	if _, err := outbound.Authorities(o.CAFile); err != nil {
		return err
	}
	_, err := o.request(context.Background())
	return err
}

func (o Options) endpoint() outbound.Endpoint {
	return outbound.Endpoint{Key: "url", URL: o.URL, Headers: o.Headers, Secret: o.Password}
}

// request reads the secrets afresh, so that their files can be replaced while lagwatch runs.
func (o Options) request(ctx context.Context) (*http.Request, error) {
	request, err := o.endpoint().Request(ctx, http.MethodGet, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	switch {
	case o.Username != "":
		password, err := outbound.Required("password", o.Password)
		if err != nil {
			return nil, err
		}
		request.SetBasicAuth(o.Username, password)
	case o.Password.IsSet():
		return nil, errors.New("username: missing; a password needs one")
	}
	return request, nil
}

// Client reaches one Connect cluster. Its errors hold no password, and nothing of an answer's body, which may be a trace.
type Client struct {
	options Options
	timeout time.Duration
	http    *http.Client
	fault   error // why it could not be set up
}

// NewClient opens no socket yet. The timeout is for one request. If the
// options are not valid, each request says so, since Kafka can be watched all the same.
func NewClient(options Options, timeout time.Duration) *Client {
	authorities, err := outbound.Authorities(options.CAFile)
	transport := outbound.NewTransport(&tls.Config{RootCAs: authorities, MinVersion: tls.VersionTLS12})
	return &Client{options: options, timeout: timeout, http: outbound.NewClient(transport), fault: err}
}

// Close closes the idle sockets.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// KafkaClusterID returns the id of the cluster in which the workers keep their own state.
func (c *Client) KafkaClusterID(ctx context.Context) (string, error) {
	var worker struct {
		KafkaClusterID string `json:"kafka_cluster_id"`
	}
	err := c.get(ctx, "/", "", &worker)
	return worker.KafkaClusterID, err
}

func (c *Client) get(ctx context.Context, path, query string, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	request, err := c.options.request(ctx)
	if err := cmp.Or(c.fault, err); err != nil {
		return err
	}
	request.URL.Path, request.URL.RawQuery = strings.TrimRight(request.URL.Path, "/")+path, query
	body, err := c.read(request)
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("no answer within %s", c.timeout)
	case err != nil:
		return err
	case json.Unmarshal(body, answer) != nil: // Its error could quote the body.
		return errNotConnect
	}
	return nil
}

func (c *Client) read(request *http.Request) ([]byte, error) {
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.redact(cmp.Or(errors.Unwrap(err), err)) // The wrapper quotes the URL.
	}
	defer response.Body.Close()
	switch status := fmt.Sprintf("HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode)); {
	case response.StatusCode == http.StatusUnauthorized, response.StatusCode == http.StatusForbidden:
		return nil, fmt.Errorf("%s; check username, password and headers", status)
	case response.StatusCode != http.StatusOK:
		return nil, errors.New(status)
	case response.ContentLength > maxAnswer:
		return nil, errTooLong
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer+1))
	switch {
	case err != nil:
		return nil, c.redact(err)
	case len(body) > maxAnswer:
		return nil, errTooLong
	}
	return body, nil
}

// redact leaves a failure to connect as it is, since that names only the host. Another error may quote what a server sent.
func (c *Client) redact(err error) error {
	if cause, isOfSocket := errors.AsType[*net.OpError](err); isOfSocket {
		return cause
	}
	return errors.New(outbound.Redact(err.Error(), c.options.endpoint().Secrets()))
}
