package web

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"lagwatch/alert"
	"lagwatch/alert/engine"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/internal/text"
)

// The field of matchers is as tall as its text, within these bounds.
const (
	minMatchRows = 4
	maxMatchRows = 20
)

// silenceForm adds silences, or ends the one that the id parameter names.
type silenceForm struct {
	Existing                         *route.Silence
	Match, Duration, Author, Comment string
	HasToken                         bool

	Refused   string // It says why the submitted form changed nothing.
	Unsaved   bool   // The change is in force after all, but has not reached the state file.
	Asking    bool   // The form was refused only because it needs confirmation.
	Confirmed string // Submitting the form confirms the silences that have this digest.

	silencePreview
	Invalid string // It says what is wrong with the matchers.
}

// MatchRows is the height of the field of matchers.
func (f silenceForm) MatchRows() int {
	return min(max(strings.Count(f.Match, "\n")+1, minMatchRows), maxMatchRows)
}

// silencePreview is what the silences in the form would do now.
type silencePreview struct {
	Silences  int
	Alerts    section[route.View] // These are the alerts that any of the silences matches.
	Unmatched silenceList         // These are the silences that match no alert.
	AlsoOn    []string            // These are the other clusters to which they could apply, when the reader has chosen one.
	Outside   int                 // This many of the alerts are of another cluster or team than the reader has chosen.
}

func (s *Site) silencePage(req request) (any, error) {
	token, err := req.adminToken.Reveal()
	form := silenceForm{Duration: "2h", HasToken: token != "" || err != nil}
	if req.form != nil {
		form.refill(req.form, req.refused)
	} else if form.Match, err = matchOfQuery(req.query); err != nil {
		return nil, refuse(http.StatusBadRequest, "%v", err)
	}
	if id := req.query.Get("id"); id != "" {
		all := s.sources.Alerts.Silences()
		i := slices.IndexFunc(all, func(s route.Silence) bool { return s.ID == id })
		if i < 0 {
			return nil, refuse(http.StatusNotFound, "%v", route.ErrNoSilence)
		}
		form.Existing, form.Match = &all[i], silenceList{all[i].Matchers}.String()
	}
	list, err := parseSilenceList(form.Match)
	if err == nil {
		form.silencePreview, err = s.preview(req, list)
	}
	if err != nil {
		form.Invalid = err.Error()
	}
	return form, nil
}

// refill keeps what was typed into a form that was refused, except for the token.
func (f *silenceForm) refill(typed url.Values, refused error) {
	f.Match, f.Duration, f.Author, f.Comment = typed.Get("match"), typed.Get("duration"), typed.Get("author"), typed.Get("comment")
	f.Refused, f.Confirmed = refused.Error(), typed.Get("confirmed")
	f.Unsaved = errors.Is(refused, engine.ErrNotSaved)
	if unconfirmed, ok := errors.AsType[unconfirmedError](refused); ok {
		f.Asking, f.Confirmed = true, unconfirmed.digest
	}
}

// matchOfQuery returns the match parameter, or else the matchers for the alerts that a link names.
func matchOfQuery(query url.Values) (string, error) {
	if query.Has("match") {
		return query.Get("match"), nil
	}
	list, err := silencesOfLink(query)
	return list.String(), err
}

// preview fails if the matchers of any silence would be refused.
func (s *Site) preview(req request, list silenceList) (silencePreview, error) {
	preview := silencePreview{Silences: len(list)}
	var selectors []route.Selector
	for i, matchers := range list {
		selects, err := route.SilenceSelector(matchers)
		if err != nil {
			return silencePreview{}, list.blame(i, err)
		}
		selectors = append(selectors, selects)
		if _, matches := s.sources.Alerts.Find(selects, 0, 1); matches == 0 {
			preview.Unmatched = append(preview.Unmatched, matchers)
		}
	}
	anySelects := func(id *notify.Identity, state alert.State) bool {
		return slices.ContainsFunc(selectors, func(selects route.Selector) bool { return selects(id, state) })
	}
	preview.Alerts = s.findAlerts(anySelects, req.query, "page", sideRows)
	chosen := req.inScope()
	_, preview.Outside = s.sources.Alerts.Find(func(id *notify.Identity, state alert.State) bool {
		return !chosen.takesAlert(id) && anySelects(id, state)
	}, 0, 1)
	// The alerts about lagwatch itself have no cluster, so their silences cannot name one.
	isAboutItself := len(preview.Alerts.Rows) > 0 && !slices.ContainsFunc(preview.Alerts.Rows, func(a route.View) bool { return a.Cluster != "" })
	for _, c := range req.clusters {
		admits := func(matchers []route.Matcher) bool { return route.Silence{Matchers: matchers}.Admits(c.name) }
		if !isAboutItself && !chosen.TakesCluster(c.name) && slices.ContainsFunc(list, admits) {
			preview.AlsoOn = append(preview.AlsoOn, c.name)
		}
	}
	return preview, nil
}

// Overreach says how the silences go beyond the reader's scope, or is empty.
func (p silencePreview) Overreach() string {
	const most = 5
	switch {
	case len(p.AlsoOn) > 0:
		return "This would also apply to " + text.Few(p.AlsoOn, most) + ", outside the cluster that you have chosen. A matcher on " + clusterLabel + " would limit it."
	case p.Outside > 0:
		return "This would also silence " + text.Plural(p.Outside, "alert") + " outside the team that you have chosen."
	}
	return ""
}
