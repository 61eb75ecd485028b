//go:build long

package e2e

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"lagwatch/test/harness"
)

// An apiServer is a real Kubernetes API server. It has no controller and no node, so it runs no pod.
type apiServer struct {
	*harness.Process
	t                      *testing.T
	url, token, kubeconfig string
	client                 *http.Client
}

// startAPIServer starts etcd and kube-apiserver on loopback, and returns when they are ready.
func startAPIServer(t *testing.T) *apiServer {
	dir, address := t.TempDir(), harness.FreeAddress(t)
	etcd, peer := "http://"+harness.FreeAddress(t), "http://"+harness.FreeAddress(t)
	harness.Start(t, installNeed(t, "etcd", "etcd"), "--data-dir", filepath.Join(dir, "etcd"),
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)

	key, certificate := filepath.Join(dir, "key.pem"), filepath.Join(dir, "certificate.pem")
	installRun(t, "", harness.Need(t, "openssl", "openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes",
		"-subj", "/CN=kube-apiserver", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate)
	host, port, err := net.SplitHostPort(address)
	harness.Must(t, err)
	s := &apiServer{t: t, url: "https://" + address, token: rand.Text(), client: clientThatTrusts(t, certificate)}
	s.Process = harness.Start(t, installNeed(t, "kube-apiserver", "kubernetes-server"), "--etcd-servers", etcd,
		"--bind-address", host, "--secure-port", port, "--tls-cert-file", certificate, "--tls-private-key-file", key,
		// The reconciler of the server's own Service refuses a loopback address.
		"--advertise-address", host, "--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "10.0.0.0/24",
		"--service-account-issuer", s.url, "--service-account-key-file", key, "--service-account-signing-key-file", key,
		"--authorization-mode", "RBAC", "--token-auth-file", harness.WriteFile(t, dir, "tokens.csv", s.token+",test,test,system:masters\n"))
	s.kubeconfig = harness.WriteFile(t, dir, "kubeconfig", fmt.Sprintf(`
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test`, s.url, certificate, s.token))
	s.Await("the API server to be ready", func() error { return s.get("/readyz") })
	return s
}

func clientThatTrusts(t *testing.T, certificate string) *http.Client {
	text, err := os.ReadFile(certificate)
	harness.Must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(text)
	return &http.Client{Timeout: harness.Patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
}

func (s *apiServer) get(path string) error { return s.send(http.MethodGet, path, nil) }

// create stores an object, given as YAML or JSON. An unknown field is an error.
func (s *apiServer) create(path string, object []byte) error {
	return s.send(http.MethodPost, path+"?fieldValidation=Strict", object)
}

// try is create, except that the server stores nothing.
func (s *apiServer) try(path string, object []byte) error {
	return s.send(http.MethodPost, path+"?fieldValidation=Strict&dryRun=All", object)
}

// send also takes a warning for an error, since that is how the server tells of a deprecated field.
func (s *apiServer) send(method, path string, body []byte) error {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, bytes.NewReader(body))
	harness.Must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Content-Type", "application/yaml")
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	if warnings := response.Header.Values("Warning"); len(warnings) > 0 {
		return fmt.Errorf("%s %s drew warnings: %q", method, path, warnings)
	}
	return nil
}

// addOperatorCRDs installs the Prometheus Operator's own definitions, which its Go module holds.
func (s *apiServer) addOperatorCRDs() {
	// The command runs outside this module, so that go.sum stays as it is.
	download := harness.Run(s.t, "go", "-C", s.t.TempDir(), "mod", "download", "-json", "github.com/prometheus-operator/prometheus-operator@v0.93.0")
	harness.Must(s.t, download.Err())
	var module struct{ Dir string }
	harness.Must(s.t, json.Unmarshal([]byte(download.Stdout), &module))
	for _, resource := range []string{"servicemonitors", "prometheusrules"} {
		definition, err := os.ReadFile(filepath.Join(module.Dir, "example/prometheus-operator-crd/monitoring.coreos.com_"+resource+".yaml"))
		harness.Must(s.t, err)
		harness.Must(s.t, s.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition))
		s.Await(resource+" to be served", func() error { return s.get("/apis/monitoring.coreos.com/v1/" + resource) })
	}
}
