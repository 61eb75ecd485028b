package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/app/view"
)

// silenceForm adds a silence, or ends the one that the id parameter names.
type silenceForm struct {
	Existing                         *route.Silence
	Match, Duration, Author, Comment string
	HasToken                         bool
	Refused                          string // why the submitted form was

	Alerts  section[route.View] // that the matchers accept
	Invalid string              // what is wrong with the matchers
}

// silenceAddress is the form, filled in from an alert.
func silenceAddress(a route.View) address {
	id := notify.Identity{Name: a.Name, Cluster: a.Cluster, Group: a.Group, Topic: a.Topic, Labels: a.Labels}
	return address{"./silence", id.SilenceQuery()}
}

func (s *Site) silencePage(req request) (any, error) {
	token, err := req.adminToken.Reveal()
	form := silenceForm{Match: matcherLines(req.query), Duration: "2h", HasToken: token != "" || err != nil}
	if req.form != nil {
		form.Match, form.Duration, form.Author, form.Comment = req.form.Get("match"), req.form.Get("duration"), req.form.Get("author"), req.form.Get("comment")
		form.Refused = req.refused.Error()
	}
	if id := req.query.Get("id"); id != "" {
		all := s.sources.Alerts.Silences()
		i := slices.IndexFunc(all, func(s route.Silence) bool { return s.ID == id })
		if i < 0 {
			return nil, refuse(http.StatusNotFound, "%v", route.ErrNoSilence)
		}
		form.Existing, form.Match = &all[i], strings.Join(present(all[i].Matchers, route.Matcher.String), "\n")
	}
	if form.Alerts, err = s.matching(form.Match, req.query); err != nil {
		form.Invalid = err.Error()
	}
	return form, nil
}

// matcherLines reads the match parameter, or else the labels that a link gives.
func matcherLines(query url.Values) string {
	if query.Has("match") {
		return query.Get("match")
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(query)) {
		isTeam := name == notify.TeamLabel && query.Get(name) != view.NoTeam
		if isTeam || name == notify.ReceiverLabel || slices.Contains(notify.OwnLabels(), name) {
			lines = append(lines, route.Matcher{Name: name, Op: "=", Value: query.Get(name)}.String())
		}
	}
	return strings.Join(lines, "\n")
}

func parseMatchers(lines string) (matchers []route.Matcher, _ error) {
	for line := range strings.Lines(lines) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		parsed, err := route.ParseMatchers(line)
		if err != nil {
			return nil, err
		}
		matchers = append(matchers, parsed...)
	}
	return matchers, nil
}

// matching returns a page of the alerts that a silence would keep from being sent.
func (s *Site) matching(lines string, query url.Values) (none section[route.View], _ error) {
	matchers, err := parseMatchers(lines)
	if err != nil {
		return none, err
	}
	selects, err := s.sources.Alerts.SilenceSelector(matchers)
	if err != nil {
		return none, err
	}
	return s.findAlerts(selects, query, "page", sideRows), nil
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
		err = s.addSilenceFrom(r.PostForm, req.now)
	}
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	return nil
}

func (s *Site) addSilenceFrom(form url.Values, now time.Time) error {
	span, err := model.ParseDuration(strings.TrimSpace(form.Get("duration")))
	if err != nil || span == 0 {
		return refuse(http.StatusBadRequest, "%q is not a length of time; write one such as 90m or 2d", form.Get("duration"))
	}
	matchers, err := parseMatchers(form.Get("match"))
	if err == nil {
		_, err = s.sources.Alerts.AddSilence(route.Silence{Matchers: matchers, EndsAt: now.Add(time.Duration(span)), CreatedBy: form.Get("author"), Comment: form.Get("comment")})
	}
	return err
}
