package kafka

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/setting"
)

// password is the secret that no error may show.
const password = "hunter2-Secret"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError asserts one line with the given words and no secret.
func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), password[:7]) {
		t.Errorf("want one line with %q and no secret, got: %v", words, err)
	}
}

func write(t testing.TB, content string) setting.Path {
	t.Helper()
	path := setting.Path(filepath.Join(t.TempDir(), "file"))
	replace(t, path, content)
	return path
}

func replace(t testing.TB, path setting.Path, content string) {
	t.Helper()
	check(t, os.WriteFile(string(path), []byte(content), 0o600))
}

func startBroker(t *testing.T, options ...kfake.Opt) (*kfake.Cluster, string) {
	t.Helper()
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	check(t, err)
	t.Cleanup(cluster.Close)
	return cluster, cluster.ListenAddrs()[0]
}

func load(t *testing.T, address string, o Options) Connection {
	t.Helper()
	o.Brokers = []string{address}
	connection, err := o.Load()
	check(t, err)
	return connection
}

// reach sends one request on a new connection to the first seed.
func reach(c Connection) error { return reachWithin(c, c.Seeds[0], time.Minute) }

func reachWithin(c Connection, address string, timeout time.Duration) error {
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(address)}, c.Client...)...)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	_, err = client.SeedBrokers()[0].Request(ctx, kmsg.NewPtrMetadataRequest())
	return c.Explain(address, err)
}

// startSASLBroker stands in for mechanisms that kfake lacks. Judge returns the
// reply to a login's message, or an error to refuse it with.
func startSASLBroker(t *testing.T, judge func(message []byte) ([]byte, error)) string {
	t.Helper()
	cluster, address := startBroker(t)
	cluster.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return request.ResponseKind(), nil, true
	})
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		var err error
		if response.SASLAuthBytes, err = judge(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes); err != nil {
			response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new(err.Error())
		}
		return response, nil, true
	})
	return address
}
