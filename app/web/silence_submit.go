package web

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"lagwatch/alert/engine"
	"lagwatch/alert/route"
)

// unconfirmedError refuses a silence that matches no alert, which is most often a typing error, until it is sent again.
type unconfirmedError struct {
	digest string // It is that of all the silences in the form.
}

func (unconfirmedError) Error() string {
	return "a silence here matches no alert now. Check its spelling and letter case. If it is meant for alerts to come, give the token again to confirm it."
}

// submitSilence goes on to the list of silences, or shows the form again with the reason.
func (s *Site) submitSilence(form page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		req, err := s.request(r)
		if err == nil {
			r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
			req.refused = s.applySilenceForm(req, r)
		}
		if err == nil && req.refused == nil {
			// http.Redirect would make it absolute, and so drop a proxy's prefix.
			w.Header().Set("Location", address{Query: req.query}.To("./alerts").String()+"#silenced")
			w.WriteHeader(http.StatusSeeOther)
			return
		}
		req.form = url.Values{}
		maps.Copy(req.form, r.PostForm)
		form.render(w, r, req, err)
	}
}

func (s *Site) applySilenceForm(req request, r *http.Request) error {
	if err := req.checkOrigin(r); err != nil {
		return err
	}
	if err := r.ParseForm(); err != nil {
		return refuse(http.StatusBadRequest, "the form cannot be read: %v", err)
	}
	if err := req.checkToken(strings.TrimSpace(r.PostForm.Get("token")), refuse(http.StatusForbidden, "the admin token is wrong")); err != nil {
		return err
	}
	var err error
	if id := req.query.Get("id"); id != "" {
		_, err = s.sources.Alerts.ExpireSilence(id)
	} else {
		err = s.addSilencesFrom(r.PostForm, req.now)
	}
	switch {
	case errors.Is(err, engine.ErrNotSaved):
		return refuse(http.StatusInsufficientStorage, "%w", err)
	case err != nil:
		return refuse(http.StatusBadRequest, "%w", err)
	}
	return nil
}

func (s *Site) addSilencesFrom(form url.Values, now time.Time) error {
	span, err := model.ParseDuration(strings.TrimSpace(form.Get("duration")))
	if err != nil || span == 0 {
		return fmt.Errorf("%q is not a length of time; write one such as 90m or 2d", form.Get("duration"))
	}
	list, err := parseSilenceList(form.Get("match"))
	if err != nil {
		return err
	}
	preview, err := s.preview(list, nil)
	if err != nil {
		return err
	}
	if len(preview.Unmatched) > 0 && form.Get("confirmed") != list.digest() {
		return unconfirmedError{list.digest()}
	}
	_, err = s.sources.Alerts.AddSilences(present(list, func(matchers []route.Matcher) route.Silence {
		return route.Silence{Matchers: matchers, EndsAt: now.Add(time.Duration(span)), CreatedBy: form.Get("author"), Comment: form.Get("comment")}
	})...)
	return err
}
