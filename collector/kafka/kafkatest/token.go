package kafkatest

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

// ClientSecret is the one secret that a TokenEndpoint takes, with any client id.
const ClientSecret = "s3cret-of_the.client"

// TokenEndpoint grants signed JWTs for client credentials. Their subject is the client id.
type TokenEndpoint struct {
	URL      string
	Lifetime atomic.Int64 // of the next tokens, in seconds; an hour at first
	Issued   atomic.Int64

	signer *Identity
}

// StartTokenEndpoint serves HTTPS on loopback, with a certificate from the authority.
func StartTokenEndpoint(t testing.TB, authority *Identity) *TokenEndpoint {
	e := &TokenEndpoint{signer: authority.Issue("tokens", Loopback)}
	e.Lifetime.Store(3600)
	server := httptest.NewUnstartedServer(http.HandlerFunc(e.serve))
	server.TLS = &tls.Config{Certificates: e.signer.Server(nil).Certificates}
	server.StartTLS()
	t.Cleanup(server.Close)
	e.URL = server.URL + "/token"
	return e
}

func (e *TokenEndpoint) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch client, secret, _ := r.BasicAuth(); {
	case secret != ClientSecret || r.FormValue("grant_type") != "client_credentials":
		// Some endpoints repeat what they were sent.
		w.WriteHeader(http.StatusUnauthorized)
		_ = json.NewEncoder(w).Encode(map[string]string{"error": "invalid_client", "error_description": r.Form.Encode()})
	default:
		now := time.Now().Unix()
		claims := map[string]any{"sub": client, "iss": "tests", "aud": "kafka", "iat": now, "exp": now + e.Lifetime.Load(), "jti": fmt.Sprint(e.Issued.Add(1))}
		if scope := r.FormValue("scope"); scope != "" {
			claims["scope"] = scope
		}
		_ = json.NewEncoder(w).Encode(map[string]string{"access_token": e.sign(claims), "token_type": "Bearer"})
	}
}

func (e *TokenEndpoint) sign(claims map[string]any) string {
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"ES256","kid":"1"}`)) + "." + encode(must(json.Marshal(claims)))
	digest := sha256.Sum256([]byte(signed))
	r, s, err := ecdsa.Sign(rand.Reader, e.signer.Key, digest[:])
	return signed + "." + encode(append(must(r, err).FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))...))
}

// JWKS returns the key set with which a broker verifies the tokens.
func (e *TokenEndpoint) JWKS() string {
	point, encode := must(e.signer.Key.PublicKey.Bytes()), base64.RawURLEncoding.EncodeToString
	return fmt.Sprintf(`{"keys":[{"kty":"EC","crv":"P-256","kid":"1","alg":"ES256","use":"sig","x":%q,"y":%q}]}`, encode(point[1:33]), encode(point[33:]))
}
