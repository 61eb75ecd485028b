package web

import (
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"lagwatch/alert/route"
	"lagwatch/internal/setting"
)

func TestSilenceFormIsRefusedWithItsReason(t *testing.T) {
	r, _ := shop(t)
	r.await("/api/v1/alerts?group=warehouse", "DataLost")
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

	r.Configure(Options{AdminToken: setting.InlineSecret("hunter2"), ExternalURL: "http://proxy.test/lagwatch"}, []Cluster{{Name: "prod"}}, 15*time.Second)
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

// submitSilences posts the form, with an hour and the right token unless it has others.
func (r rig) submitSilences(target string, fields url.Values) (int, string) {
	form := url.Values{"duration": {"1h"}, "token": {"hunter2"}}
	maps.Copy(form, fields)
	return r.send(http.MethodPost, target, form.Encode(), "Content-Type", "application/x-www-form-urlencoded")
}

// alertingShop has an alert for the group warehouse on the topic orders, and takes silences.
func alertingShop(t *testing.T) rig {
	r, _ := shop(t)
	r.await("/api/v1/alerts?group=warehouse", "DataLost")
	r.setToken(setting.InlineSecret("hunter2"))
	return r
}

func TestOneLineOfTheFormMayHoldSeveralMatchers(t *testing.T) {
	r := alertingShop(t)
	for _, line := range []string{"consumergroup=warehouse, topic=orders", `{consumergroup="warehouse", topic="orders"}`} {
		if code, body := r.submitSilences("/silence", url.Values{"match": {line}}); code != http.StatusSeeOther {
			t.Fatalf("%s answers %d:\n%s", line, code, body)
		}
	}
	for _, s := range r.sources.Alerts.Silences() {
		if got := (silenceList{s.Matchers}).String(); got != "consumergroup=warehouse\ntopic=orders" {
			t.Errorf("the matchers are %q", got)
		}
	}
}

func TestASilenceThatMatchesNoAlertIsSavedOnlyOnceItIsConfirmed(t *testing.T) {
	r := alertingShop(t)
	form := url.Values{"duration": {"3d"}, "author": {"ops"}, "comment": {"<new> job"}}
	// submit sends back the confirmation that the last answer held, as a browser does.
	submit := func(match, token string, status int, texts ...string) {
		t.Helper()
		form["match"], form["token"] = []string{match}, []string{token}
		code, body := r.submitSilences("/silence", form)
		for _, text := range texts {
			if code != status || !strings.Contains(body, text) || strings.Contains(body, "hunter") {
				t.Fatalf("%q answers %d, want %d and %q:\n%s", match, code, status, text, body)
			}
		}
		if code != http.StatusSeeOther {
			r.expect(silences, http.StatusOK, "[]")
			form.Set("confirmed", r.submatch(body, `name="confirmed" value="(.*?)"`))
		}
	}
	const edited = "consumergroup=warehouse\r\nor\r\nconsumergroup=next"
	submit("consumergroup=Warehouse", "hunter2", http.StatusBadRequest,
		"matches no alert now", "Silence anyway", ">consumergroup=Warehouse</textarea>", `value="3d"`, `value="ops"`, `value="&lt;new&gt; job"`)
	submit(edited, "hunter2", http.StatusBadRequest, "Silence anyway", "No alert matches <code>consumergroup=next</code>")
	submit(edited, "hunter", http.StatusForbidden, "token is wrong")
	submit(edited, "hunter2", http.StatusSeeOther, "")
	if got := len(r.sources.Alerts.Silences()); got != 2 {
		t.Errorf("there are %d silences, want 2", got)
	}
}

func TestTheSilencesOfOneFormAreAddedAllOrNone(t *testing.T) {
	r := alertingShop(t)
	refused := func(match, reason string) {
		t.Helper()
		before := len(r.sources.Alerts.Silences())
		code, body := r.submitSilences("/silence", url.Values{"match": {match}})
		if added := len(r.sources.Alerts.Silences()) - before; code != http.StatusBadRequest || !strings.Contains(body, reason) || added != 0 {
			t.Errorf("%.50q adds %d and answers %d, want %q:\n%s", match, added, code, reason, body)
		}
	}
	refused("topic=orders\nor\ntopic=~(", "ilence 2 of 2: “Matchers”: in topic=~")
	refused("topic=orders\nor\ntopic=~.*", "to silence everything")
	refused("topic=orders\nor", "ilence 2 of 2: “Matchers”: give from 1")
	refused(strings.Repeat("topic=orders\nor\n", maxFormSilences)+"topic=orders", "at most 100 silences")

	valid := route.Silence{Matchers: []route.Matcher{{Name: "topic", Value: "other"}}, EndsAt: time.Now().Add(time.Hour)}
	if _, err := r.sources.Alerts.AddSilences(valid, valid, route.Silence{}); err == nil {
		t.Error("a silence with no matchers was added")
	}
	r.expect(silences, http.StatusOK, "[]")

	// They are added at once, so that they share their writes to the disk.
	var adding sync.WaitGroup
	for range route.MaxSilences - 1 {
		adding.Go(func() { _, _ = r.sources.Alerts.AddSilences(valid) })
	}
	adding.Wait()
	refused("topic=orders\nor\nconsumergroup=warehouse", "already 999 silences")
}

func TestAFormThatIsSentTwiceAddsOneSilenceAndEndsItOnce(t *testing.T) {
	r := alertingShop(t)
	var clicks sync.WaitGroup
	for range 8 {
		clicks.Go(func() {
			if code, body := r.submitSilences("/silence", url.Values{"match": {"consumergroup=warehouse"}}); code != http.StatusSeeOther {
				t.Errorf("a click answers %d:\n%s", code, body)
			}
		})
	}
	clicks.Wait()
	added := r.sources.Alerts.Silences()
	if len(added) != 1 {
		t.Fatalf("there are %d silences", len(added))
	}
	for range 2 {
		if code, _ := r.submitSilences("/silence?id="+added[0].ID, nil); code != http.StatusSeeOther {
			t.Errorf("ending it answers %d", code)
		}
	}
}

func TestTheFormNamesItsOwnFields(t *testing.T) {
	r := alertingShop(t)
	for field, c := range map[string]struct{ value, want string }{
		"duration": {"2y", "“For”: a silence must end within a year"},
		"comment":  {strings.Repeat("x", 1001), "“Why”: write at most 1000 bytes"},
		"author":   {strings.Repeat("x", 1001), "“Your name”: write at most 1000 bytes"},
	} {
		if _, body := r.submitSilences("/silence", url.Values{"match": {"consumergroup=warehouse"}, field: {c.value}}); !strings.Contains(body, c.want) {
			t.Errorf("the answer lacks %q:\n%s", c.want, body)
		}
	}
}
