package web

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"lagwatch/alert/engine"
	"lagwatch/alert/route"
)

// unconfirmedError refuses silences that are likely a mistake, until they are sent again.
type unconfirmedError struct {
	doubt  string
	digest string // It is that of all the silences in the form.
}

func (e unconfirmedError) Error() string { return e.doubt }

// doubt says why the silences may not be what was meant, or is empty.
func (p silencePreview) doubt() string {
	switch {
	case p.Overreach() != "":
		return p.Overreach() + " If it is meant, give the token again to confirm it."
	case len(p.Unmatched) > 0:
		return "a silence here matches no alert now. Check its spelling and letter case. If it is meant for alerts to come, give the token again to confirm it."
	}
	return ""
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
			w.Header().Set("Location", scope{req.Scope}.To("./alerts").String()+"#silenced")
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
		err = s.addSilencesFrom(req, r.PostForm)
	}
	switch {
	case errors.Is(err, route.ErrNoSilence): // It has ended, as the reader wished, perhaps at the first of two clicks.
	case errors.Is(err, engine.ErrNotSaved):
		return refuse(http.StatusInsufficientStorage, "%w", err)
	case err != nil:
		return refuse(http.StatusBadRequest, "%w", inFormWords(err))
	}
	return nil
}

func (s *Site) addSilencesFrom(req request, form url.Values) error {
	span, err := model.ParseDuration(strings.TrimSpace(form.Get("duration")))
	if err != nil || span == 0 {
		return fmt.Errorf("“For”: %q is not a length of time; write one such as 90m or 2d", form.Get("duration"))
	}
	list, err := parseSilenceList(form.Get("match"))
	if err != nil {
		return err
	}
	preview, err := s.preview(req, list)
	if err != nil {
		return err
	}
	if doubt := preview.doubt(); doubt != "" && form.Get("confirmed") != list.digest() {
		return unconfirmedError{doubt, list.digest()}
	}
	return s.addOnce(present(list, func(matchers []route.Matcher) route.Silence {
		return route.Silence{Matchers: matchers, EndsAt: req.now.Add(time.Duration(span)), CreatedBy: form.Get("author"), Comment: form.Get("comment")}
	}))
}

// resentWithin is how far apart the ends of two like silences may be for the second to be the same form, sent again.
const resentWithin = 30 * time.Second

// addOnce leaves out the silences that have just been added.
func (s *Site) addOnce(wanted []route.Silence) error {
	s.silencing.Lock()
	defer s.silencing.Unlock()
	for _, added := range s.sources.Alerts.Silences() {
		wanted = slices.DeleteFunc(wanted, func(w route.Silence) bool {
			isAlike := slices.Equal(w.Matchers, added.Matchers) && w.CreatedBy == added.CreatedBy && w.Comment == added.Comment
			return isAlike && !added.StartsAt.After(time.Now()) && w.EndsAt.Sub(added.EndsAt).Abs() < resentWithin
		})
	}
	_, err := s.sources.Alerts.AddSilences(wanted...)
	return err
}

var fieldLabels = map[string]string{route.MatchersField: "Matchers", route.EndsAtField: "For", route.CreatedByField: "Your name", route.CommentField: "Why"}

// inFormWords names the field at fault by its label, and a matcher by its text.
func inFormWords(err error) error {
	invalid, isOfAField := errors.AsType[*route.FieldError](err)
	switch {
	case !isOfAField:
		return err
	case invalid.Matcher != nil:
		return fmt.Errorf("“%s”: in %.200s, %w", fieldLabels[invalid.Field], invalid.Matcher, invalid.Reason)
	}
	return fmt.Errorf("“%s”: %w", fieldLabels[invalid.Field], invalid.Reason)
}
