package kafka

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"

	"lagwatch/collector/kafka/kafkatest"
	"lagwatch/internal/setting"
)

func oauthOptions(o OAuthOptions) Options {
	return Options{SASL: &SASLOptions{Mechanism: "OAUTHBEARER", OAuth: o}}
}

func startEndpoint(t *testing.T) (*kafkatest.TokenEndpoint, OAuthOptions) {
	root := kafkatest.NewAuthority("root")
	endpoint := kafkatest.StartTokenEndpoint(t, root)
	return endpoint, OAuthOptions{
		TokenURL: setting.InlineSecret(endpoint.URL + "?key=" + password), ClientID: "me", ClientSecret: setting.InlineSecret(kafkatest.ClientSecret),
		TLS: TLSOptions{CA: setting.InlineSecret(root.ChainPEM())},
	}
}

func acceptAll([]byte) ([]byte, error) { return nil, nil }

func TestClientsShareOneToken(t *testing.T) {
	endpoint, o := startEndpoint(t)
	o.Extensions = map[string]string{"logicalCluster": "lkc"}
	c := load(t, startSASLBroker(t, func(message []byte) ([]byte, error) {
		if !strings.Contains(string(message), "auth=Bearer eyJ") || !strings.Contains(string(message), "\x01logicalCluster=lkc\x01") {
			return nil, errors.New("no token, or no extension")
		}
		return nil, nil
	}), oauthOptions(o))

	var clients sync.WaitGroup
	for range 20 {
		clients.Go(func() {
			if err := reach(c); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
	if endpoint.Issued.Load() != 1 || c.Principal() != "User:me" {
		t.Errorf("%d tokens, for %s; want one, for User:me", endpoint.Issued.Load(), c.Principal())
	}
}

func TestATokenIsRefreshedEarlyAndOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var next atomic.Value
		l := &oauthLogin{fetch: func() (*oauth2.Token, error) {
			switch next.Load() {
			case "slow":
				time.Sleep(connectTimeout)
				fallthrough
			case "down":
				return nil, errors.New("down")
			}
			return &oauth2.Token{AccessToken: next.Load().(string), Expiry: time.Now().Add(time.Hour)}, nil
		}}
		for _, step := range []struct {
			after          time.Duration
			endpoint, want string
		}{
			{0, "first", "first"},
			{39 * time.Minute, "second", "first"},
			{2 * time.Minute, "second", "second"},
			{50 * time.Minute, "down", "second"},
			{time.Minute, "slow", "second"},
			{10 * time.Minute, "down", ""},
			{time.Minute, "third", "third"},
		} {
			time.Sleep(step.after)
			next.Store(step.endpoint)
			start := time.Now()
			token, err := l.token(context.Background())
			if err == nil && token.value != step.want || err != nil && step.want != "" || time.Since(start) > refreshWait {
				t.Fatalf("%+v: got %+v, %v after %s", step, token, err, time.Since(start))
			}
		}
	})
}

func TestARefusedTokenIsDroppedAndNotShown(t *testing.T) {
	endpoint, o := startEndpoint(t)
	var last string
	c := load(t, startSASLBroker(t, func(message []byte) ([]byte, error) {
		switch {
		case string(message) == "\x01":
			return nil, errors.New("invalid_token " + last)
		case last == "":
			last = string(message)
			return []byte(`{"status":"invalid_token"}`), nil
		}
		return nil, nil
	}), oauthOptions(o))

	err := reach(c)
	wantError(t, err, "refused the OAUTHBEARER login: invalid_token")
	if strings.Contains(err.Error(), "eyJ") {
		t.Errorf("the token is in: %v", err)
	}
	if err := reach(c); err != nil || endpoint.Issued.Load() != 2 {
		t.Errorf("%v, after %d tokens; want 2", err, endpoint.Issued.Load())
	}
}

func TestAReplacedTokenFileIsUsed(t *testing.T) {
	file := write(t, password)
	c := load(t, startSASLBroker(t, func(message []byte) ([]byte, error) {
		if !strings.Contains(string(message), "Bearer next\x01") {
			return nil, errors.New(string(message))
		}
		return nil, nil
	}), oauthOptions(OAuthOptions{Token: setting.FileSecret(file)}))
	wantError(t, reach(c), "message withheld")
	replace(t, file, "next\n")
	check(t, reach(c))
}

func TestEndpointFailuresAreNotBlamedOnTheBroker(t *testing.T) {
	broker := startSASLBroker(t, acceptAll)
	endpoint, good := startEndpoint(t)
	serve := func(handler http.Handler) setting.Secret {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return setting.InlineSecret(server.URL + "?key=" + password)
	}
	closed := httptest.NewServer(nil)
	closed.Close()

	for want, change := range map[string]func(*OAuthOptions){
		"401 Unauthorized invalid_client": func(o *OAuthOptions) { o.ClientSecret = setting.InlineSecret(password) },
		"unknown authority":               func(o *OAuthOptions) { o.TLS.CA = setting.InlineSecret(kafkatest.NewAuthority("other").ChainPEM()) },
		"refused":                         func(o *OAuthOptions) { o.TokenURL = setting.InlineSecret(closed.URL + "?key=" + password) },
		"307 Temporary Redirect": func(o *OAuthOptions) {
			o.TokenURL = serve(http.RedirectHandler(endpoint.URL, http.StatusTemporaryRedirect))
		},
		"holds no access token": func(o *OAuthOptions) {
			o.TokenURL = serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>" + password)) }))
		},
	} {
		o := good
		change(&o)
		err := reach(load(t, broker, oauthOptions(o)))
		wantError(t, err, "no token from 127.0.0.1:")
		wantError(t, err, want)
	}
}

func TestATimeoutWhileWaitingForATokenSaysSo(t *testing.T) {
	asked, done := make(chan struct{}), make(chan struct{})
	notify := sync.OnceFunc(func() { close(asked) })
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { notify(); <-done }))
	defer server.Close()
	defer close(done)
	c := load(t, startSASLBroker(t, acceptAll), oauthOptions(OAuthOptions{TokenURL: setting.InlineSecret(server.URL), ClientID: "me", ClientSecret: setting.InlineSecret(password)}))
	go reach(c) //nolint:errcheck // it only has to be waiting
	<-asked
	wantError(t, c.Explain(c.Seeds[0], context.DeadlineExceeded), "timed out waiting for the token endpoint")
}
