package kafka

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/singleflight"
)

const (
	// assumedLifetime is for a token that does not say when it expires.
	assumedLifetime = 5 * time.Minute
	// refreshWait is how long a login waits for a new token while the old one still works.
	refreshWait = time.Second
)

// oauthLogin is OAUTHBEARER. All connections share one token and one request for the next.
type oauthLogin struct {
	extensions map[string]string
	fetch      func() (*oauth2.Token, error)
	fetches    singleflight.Group
	cached     atomic.Pointer[bearerToken]
}

type bearerToken struct {
	value, subject    string
	refreshAt, expiry time.Time
}

func (o OAuthOptions) load(in *watchedInputs) (login, error) {
	l := &oauthLogin{extensions: o.Extensions}
	if o.Token.IsSet() == o.TokenURL.IsSet() {
		return nil, errors.New("OAUTHBEARER needs either a token endpoint's URL or a token")
	}
	if o.Token.IsSet() {
		token, err := in.secret(o.Token)
		l.fetch = func() (*oauth2.Token, error) { return &oauth2.Token{AccessToken: token}, nil }
		return l, prefix("token", err)
	}
	var err error
	l.fetch, err = o.loadEndpoint(in)
	return l, err
}

// loadEndpoint returns a function that asks the endpoint for a token.
func (o OAuthOptions) loadEndpoint(in *watchedInputs) (func() (*oauth2.Token, error), error) {
	address, addressErr := in.secret(o.TokenURL)
	secret, secretErr := in.secret(o.ClientSecret)
	secure, tlsErr := o.TLS.load(in)
	if err := cmp.Or(prefix("token URL", addressErr), prefix("client secret", secretErr), prefix("token endpoint", tlsErr)); err != nil {
		return nil, err
	}
	endpoint, err := url.Parse(address)
	switch {
	case err != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http" || endpoint.Host == "":
		return nil, errors.New("the token URL must look like https://login.example.com/oauth2/token")
	case o.ClientID == "" || secret == "":
		return nil, errors.New("a token endpoint needs a client id and a client secret")
	}
	config := &clientcredentials.Config{ClientID: o.ClientID, ClientSecret: secret, TokenURL: address, Scopes: strings.Fields(o.Scope)}
	client := &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure.config(endpoint.Hostname()), DisableKeepAlives: true},
		Timeout:   connectTimeout,
		// A redirect could hand the secret to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return func() (*oauth2.Token, error) {
		token, err := config.Token(context.WithValue(context.Background(), oauth2.HTTPClient, client))
		if err != nil {
			return nil, fmt.Errorf("no token from %s: %s", endpoint.Host, in.quote(endpointFailure(err)))
		}
		return token, nil
	}, nil
}

// endpointFailure leaves out the URL and the reply's body, which can hold secrets.
func endpointFailure(err error) string {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return strings.TrimSpace(refusal.Response.Status+" "+refusal.ErrorCode) + "; check the URL, the client id, the secret and the scope"
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return innermost(failure.Err).Error()
	}
	return "the reply holds no access token"
}

func (*oauthLogin) Name() string { return mechanismOAuth }

func (l *oauthLogin) user() string {
	if token := l.cached.Load(); token != nil {
		return token.subject
	}
	return ""
}

func (l *oauthLogin) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	token, err := l.token(ctx)
	if err != nil {
		return nil, nil, err
	}
	session, first, err := oauth.Auth{Token: token.value, Extensions: l.extensions}.AsMechanism().Authenticate(ctx, address)
	return oauthSession{session, func() { l.cached.CompareAndSwap(token, nil) }}, first, err
}

// token refreshes ahead of time, and gets by on the old token while the endpoint is down or slow.
func (l *oauthLogin) token(ctx context.Context) (*bearerToken, error) {
	old := l.cached.Load()
	if old != nil && time.Now().Before(old.refreshAt) {
		return old, nil
	}
	var giveUp <-chan time.Time
	usable := old != nil && time.Until(old.expiry) > 2*refreshWait
	if usable {
		giveUp = time.After(refreshWait)
	}
	select {
	case result := <-l.fetches.DoChan("", func() (any, error) { return l.refresh(old) }):
		if result.Err != nil && usable {
			return old, nil
		}
		return result.Val.(*bearerToken), result.Err
	case <-giveUp:
		return old, nil
	case <-ctx.Done():
		return nil, errors.New("the token endpoint did not answer in time")
	}
}

func (l *oauthLogin) refresh(old *bearerToken) (*bearerToken, error) {
	if newer := l.cached.Load(); newer != nil && newer != old {
		return newer, nil
	}
	fetched, err := l.fetch()
	if err != nil {
		return nil, err
	}
	token := newBearerToken(fetched, time.Now())
	l.cached.Store(token)
	return token, nil
}

// newBearerToken believes a JWT's own expiry too, since that is all that the broker sees.
func newBearerToken(fetched *oauth2.Token, now time.Time) *bearerToken {
	var claims struct {
		Subject string  `json:"sub"`
		Expiry  float64 `json:"exp"`
	}
	if parts := strings.Split(fetched.AccessToken, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &claims) // a token need not be a JWT
	}
	expiry := fetched.Expiry
	if claimed := time.Unix(int64(claims.Expiry), 0); claims.Expiry > 0 && (expiry.IsZero() || claimed.Before(expiry)) {
		expiry = claimed
	}
	if expiry.IsZero() {
		expiry = now.Add(assumedLifetime)
	}
	return &bearerToken{fetched.AccessToken, claims.Subject, now.Add(expiry.Sub(now) / 3 * 2), expiry}
}

// oauthSession drops a token that the broker refuses, so that the next login gets another.
type oauthSession struct {
	sasl.Session
	refused func()
}

func (s oauthSession) Challenge(reply []byte) (bool, []byte, error) {
	if len(reply) > 0 {
		s.refused()
	}
	done, next, err := s.Session.Challenge(reply)
	if err != nil {
		err = loginError("the broker refused the token") // the library's words quote the broker's
	}
	return done, next, err
}
