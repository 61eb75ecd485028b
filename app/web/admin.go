package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"
)

// AdminTokenHeader carries the admin token when basic auth has taken the
// Authorization header.
const AdminTokenHeader = "X-Admin-Token"

// asAdmin lets only the holder of the admin token through to next. A browser
// never adds the token by itself, so another site cannot forge a request.
func (s *Site) asAdmin(next endpoint) endpoint {
	wrong := refuse(http.StatusUnauthorized, "the admin token is missing or wrong; send it as \"Authorization: Bearer TOKEN\", or as \"%s: TOKEN\" beside basic auth", AdminTokenHeader)
	return func(r *http.Request) (any, error) {
		if err := s.current.Load().checkToken(presentedToken(r), wrong); err != nil {
			return nil, err
		}
		return next(r)
	}
}

// checkToken returns wrong if there is an admin token and this is not it.
func (st *state) checkToken(presented string, wrong error) error {
	want, err := st.adminToken.Reveal()
	want = strings.TrimSpace(want) // a header cannot carry the newline of a YAML block
	switch {
	case err != nil:
		return refuse(http.StatusInternalServerError, "the admin token cannot be read: %v", err)
	case want == "":
		return refuse(http.StatusForbidden, "nothing can be changed over HTTP until web.admin_token_file is set")
	case !sameToken(presented, want):
		return wrong
	}
	return nil
}

// checkOrigin refuses a form that another site submitted. A proxy may rewrite
// the Host header, so the external URL counts as this site too.
func (st *state) checkOrigin(r *http.Request) error {
	var protection http.CrossOriginProtection
	if external, err := url.Parse(st.externalURL); err == nil {
		_ = protection.AddTrustedOrigin(external.Scheme + "://" + external.Host) // it fails if none is set
	}
	if protection.Check(r) != nil {
		return refuse(http.StatusForbidden, "the form came from another site; behind a proxy, set web.external_url to the address in your browser")
	}
	return nil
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
