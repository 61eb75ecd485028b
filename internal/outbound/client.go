package outbound

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"lagwatch/internal/setting"
)

const (
	// MaxReply limits a reply's body, and its headers.
	MaxReply = 64 << 10
	maxPause = time.Hour // whatever Retry-After says
)

// NewClient returns a client that follows no redirect, which would turn a POST
// into a GET that then looks like a success.
func NewClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// NewTransport returns a transport that uses the environment's proxy.
func NewTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy:             http.ProxyFromEnvironment,
		TLSClientConfig:   config,
		IdleConnTimeout:   30 * time.Second,
		ForceAttemptHTTP2: true,
		// Without pings, a connection that died in silence would be used for every retry.
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
		MaxResponseHeaderBytes: MaxReply,
	}
}

// Authorities returns the system's certificate authorities with those of a ca_file, or nil if there is no file.
func Authorities(file setting.Path) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	content, err := file.Read(setting.MaxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("ca_file: %w", err)
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	if !pool.AppendCertsFromPEM([]byte(setting.Text(content))) {
		return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", file)
	}
	return pool, nil
}

// RetryAfter reads the header of that name, and is not positive if it asks for no pause.
func RetryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return min(time.Until(date), maxPause)
	}
	return Seconds(header)
}

// Seconds reads a number of seconds, and gives 0 for anything else.
func Seconds(text string) time.Duration {
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 {
		return time.Duration(min(n, maxPause.Seconds()) * float64(time.Second))
	}
	return 0
}
