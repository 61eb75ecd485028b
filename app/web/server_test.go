package web

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"golang.org/x/crypto/bcrypt"

	"lagwatch/internal/setting"
)

// serve returns the address of a server that stops with the test.
func serve(t *testing.T, handler http.Handler, configFile string, logs ...io.Writer) string {
	options := Options{ListenAddress: "127.0.0.1:0", ConfigFile: setting.Path(configFile)}
	must(t, options.Validate())
	server, err := Listen(options, zerolog.New(io.MultiWriter(logs...)))
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- server.Serve(ctx, handler) }()
	t.Cleanup(func() { stop(); must(t, <-served) })
	return server.Addr().String()
}

// securedConfig writes a web configuration for the user "ops", and returns a client that trusts it.
func securedConfig(t *testing.T, dir, password string) (string, *http.Client) {
	donor := httptest.NewTLSServer(nil) // for its certificate, which is good for 127.0.0.1
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	must(t, err)
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	must(t, err)
	for name, content := range map[string][]byte{
		"server.crt": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}),
		"server.key": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		"web.yml":    fmt.Appendf(nil, "tls_server_config:\r\n  cert_file: server.crt\r\n  key_file: server.key\r\nbasic_auth_users:\r\n  ops: %s\r\n", hash),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	t.Cleanup(donor.Client().CloseIdleConnections)
	return filepath.Join(dir, "web.yml"), donor.Client()
}

func status(t *testing.T, client *http.Client, method, address, body string, header ...string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	must(t, err)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := client.Do(request)
	must(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestTLSAndBasicAuthCoverEveryRoute(t *testing.T) {
	r, _ := shop(t)
	dir := t.TempDir()
	file, client := securedConfig(t, dir, "first")
	address := serve(t, r, file)
	for _, path := range []string{"/", "/metrics", "/-/ready", "/api/v1/groups", "/static/page.js"} {
		for start, want := range map[string]int{
			"https://ops:first@": http.StatusOK, "https://ops:wrong@": http.StatusUnauthorized,
			"https://": http.StatusUnauthorized, "http://ops:first@": http.StatusBadRequest,
		} {
			if got := status(t, client, http.MethodGet, start+address+path, ""); got != want {
				t.Errorf("%s at %s answers %d, want %d", start, path, got, want)
			}
		}
	}

	r.setToken(setting.InlineSecret("hunter2"))
	securedConfig(t, dir, "second")
	for _, test := range []struct {
		password, token string
		want            int
	}{{"first", "hunter2", http.StatusUnauthorized}, {"second", "", http.StatusUnauthorized}, {"second", "hunter2", http.StatusOK}} {
		if got := status(t, client, http.MethodPost, "https://ops:"+test.password+"@"+address+silences, silenceJSON(), AdminTokenHeader, test.token); got != test.want {
			t.Errorf("adding a silence with %+v answers %d", test, got)
		}
	}

	old := client.Transport.(*http.Transport).TLSClientConfig.Clone()
	old.MinVersion, old.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
	if conn, err := tls.Dial("tcp", address, old); err == nil {
		conn.Close()
		t.Error("TLS 1.1 is accepted")
	}
}

func TestFailedHandshakeGoesToOurLog(t *testing.T) {
	file, client := securedConfig(t, t.TempDir(), "first")
	lines, log := io.Pipe()
	defer lines.Close()
	address := serve(t, http.NotFoundHandler(), file, log)
	status(t, client, http.MethodGet, "http://"+address, "")
	var line struct{ Level, Message string }
	must(t, json.NewDecoder(lines).Decode(&line))
	if line.Level != "warn" || !strings.Contains(line.Message, "TLS handshake") {
		t.Errorf("the log has %+v", line)
	}
}

func TestLongestGroupNameFitsAndAHugeRequestIsRefused(t *testing.T) {
	r, c := shop(t)
	name := strings.Repeat("/", 32767)
	c.Group(name).CatchUp(c.Topics["orders"])
	r.poll(c)
	base := "http://" + serve(t, r, "")
	if got := status(t, http.DefaultClient, http.MethodGet, base+scope{}.Group("prod", name).String()[1:], ""); got != http.StatusOK {
		t.Errorf("the longest name answers %d", got)
	}
	if got := status(t, http.DefaultClient, http.MethodGet, base+"/?q="+strings.Repeat("a", maxHeaderBytes+8192), ""); got != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("a request past the limit answers %d", got)
	}
}

func TestStalledClientsBlockNeitherOthersNorAStop(t *testing.T) {
	var conns []net.Conn
	t.Cleanup(func() { // after the server's stop
		for _, conn := range conns {
			conn.Close()
		}
	})
	stalled := make(chan struct{})
	address := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/endless" {
			close(stalled)
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 1<<16))
			}
		}
	}), "")
	for _, request := range []string{"GET / HT", "GET /endless HTTP/1.1\r\nHost: x\r\n\r\n"} {
		conn, err := net.Dial("tcp", address)
		must(t, err)
		conns = append(conns, conn)
		_, err = conn.Write([]byte(request))
		must(t, err)
	}
	<-stalled
	if got := status(t, http.DefaultClient, http.MethodGet, "http://"+address, ""); got != http.StatusOK {
		t.Errorf("another client gets %d", got)
	}
}

func TestBusyPortNamesTheFix(t *testing.T) {
	_, err := Listen(Options{ListenAddress: serve(t, http.NotFoundHandler(), "")}, zerolog.Nop())
	if err == nil || !strings.Contains(err.Error(), "--web.listen-address") {
		t.Errorf("the error is %v", err)
	}
}

func TestBadOptionsNameTheirKeyAndNoSecret(t *testing.T) {
	dir := t.TempDir()
	file := func(name, content string) setting.Path {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return setting.Path(filepath.Join(dir, name))
	}
	for _, test := range []struct {
		key     string
		options Options
	}{
		{"listen_address", Options{ListenAddress: "9308"}},
		{"listen_address", Options{ListenAddress: ":99999"}},
		{"external_url", Options{ListenAddress: ":0", ExternalURL: "lagwatch.example.com"}},
		{"external_url", Options{ListenAddress: ":0", ExternalURL: "https://ops:hunter2@example.com"}},
		{"admin_token_file", Options{ListenAddress: ":0", AdminToken: setting.FileSecret(file("empty", "\n"))}},
		{"config_file", Options{ListenAddress: ":0", ConfigFile: file("plain.yml", "basic_auth_users: {ops: hunter2}")}},
		{"config_file", Options{ListenAddress: ":0", ConfigFile: file("flat.yml", "basic_auth_users: hunter2")}},
		{"config_file", Options{ListenAddress: ":0", ConfigFile: file("nokey.yml", "tls_server_config: {cert_file: a.crt}")}},
	} {
		if err := test.options.Validate(); err == nil || !strings.HasPrefix(err.Error(), test.key+": ") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v gives %v", test.options, err)
		}
	}
}
