package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
)

// AdminTokenHeader carries the admin token when basic auth has taken the
// Authorization header.
const AdminTokenHeader = "X-Admin-Token"

// asAdmin lets only the holder of the admin token through to next. A browser
// never adds the token by itself, so another site cannot forge a request.
func (s *Site) asAdmin(next endpoint) endpoint {
	return func(r *http.Request) (any, error) {
		want, err := s.current.Load().adminToken.Reveal()
		want = strings.TrimSpace(want) // a header cannot carry the newline of a YAML block
		switch {
		case err != nil:
			return nil, refuse(http.StatusInternalServerError, "the admin token cannot be read: %v", err)
		case want == "":
			return nil, refuse(http.StatusForbidden, "nothing can be changed over HTTP until web.admin_token_file is set")
		case !sameToken(presentedToken(r), want):
			return nil, refuse(http.StatusUnauthorized, "the admin token is missing or wrong; send it as \"Authorization: Bearer TOKEN\", or as \"%s: TOKEN\" beside basic auth", AdminTokenHeader)
		}
		return next(r)
	}
}

func presentedToken(r *http.Request) string {
	if token := r.Header.Get(AdminTokenHeader); token != "" {
		return token
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// sameToken compares digests, so that the time taken tells nothing of the length either.
func sameToken(a, b string) bool {
	digestA, digestB := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(digestA[:], digestB[:]) == 1
}
