package web

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"lagwatch/internal/setting"
)

func TestSilenceFormIsRefusedWithItsReason(t *testing.T) {
	r, _ := shop(t)
	submit := func(field, value string, status int, reason string, header ...string) {
		t.Helper()
		form := url.Values{"match": {"consumergroup=warehouse\r\n"}, "duration": {"1h"}, "token": {"hunter2"}}
		form.Set(field, value)
		code, body := r.send(http.MethodPost, "/silence", form.Encode(), append(header, "Content-Type", "application/x-www-form-urlencoded")...)
		if code != status || !strings.Contains(body, reason) || strings.Contains(body, "hunter") {
			t.Errorf("%s=%.20s with %q answers %d, want %d and %q:\n%s", field, value, header, code, status, reason, body)
		}
	}
	r.expect("/silence", http.StatusOK, "--web.admin-token-file")
	submit("token", "", http.StatusForbidden, "until web.admin_token_file is set")

	r.Configure(Options{AdminToken: setting.InlineSecret("hunter2"), ExternalURL: "http://proxy.test/lagwatch"}, []string{"prod"}, 15*time.Second)
	submit("token", "hunter", http.StatusForbidden, "token is wrong")
	submit("duration", "soon", http.StatusBadRequest, "not a length of time")
	submit("match", "warehouse", http.StatusBadRequest, "is not a matcher")
	submit("match", "", http.StatusBadRequest, "give from 1 to")
	submit("comment", strings.Repeat("x", maxBodyBytes), http.StatusBadRequest, "cannot be read")
	submit("author", "", http.StatusForbidden, "another site", "Sec-Fetch-Site", "cross-site", "Origin", "http://other.test")
	submit("author", "", http.StatusForbidden, "another site", "Origin", "http://other.test")
	submit("author", "", http.StatusForbidden, "another site", "Origin", "null")
	r.expect(silences, http.StatusOK, "[]")

	submit("author", "ops", http.StatusSeeOther, "", "Origin", "http://proxy.test")
	r.expect(silences, http.StatusOK, `"created_by":"ops"`)
	r.expect("/silence?id=none", http.StatusNotFound, "no such silence")
}
