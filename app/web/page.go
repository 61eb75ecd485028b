package web

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"net/http"
	"net/url"
	"path"
	"slices"
	"sync"
	"time"

	"lagwatch/alert"
	"lagwatch/app/view"
)

//go:embed templates static
var files embed.FS

// The page asks again at each poll, within these bounds.
const (
	minRefresh = 2 * time.Second
	maxRefresh = 5 * time.Second
)

// request is what a page or an endpoint is made from: one state and one time.
type request struct {
	*state
	filter
	ctx   context.Context // It ends when the client gives up.
	query url.Values
	now   time.Time
	// wasMended says that a part of the scope was refused, and has been dropped.
	wasMended bool

	// A form that was submitted and refused, and why.
	form    url.Values
	refused error
}

// request is usable even with an error, so that the error can be shown in a page. It
// then lacks the parameters at fault, or every link would lead to the same error.
func (s *Site) request(r *http.Request) (request, error) {
	req := request{state: s.current.Load(), ctx: r.Context(), now: time.Now()}
	query, err := parseQuery(r)
	if err != nil {
		return req.asking(nil), err
	}
	ofHistory := slices.Contains([]string{"incidents", "incident", "report", "runbook"}, path.Base(r.URL.Path))
	req = req.asking(query)
	atFault, err := s.checkScope(req, ofHistory)
	if err != nil {
		req = req.asking(address{Query: query}.Without(atFault...).Query)
		req.wasMended = true
	}
	return req, err
}

func (req request) asking(query url.Values) request {
	req.query, req.filter = query, req.newFilter(view.ParseFilter(query))
	return req
}

// frame is what every page's template is given.
type frame struct {
	Section   string // the tab that is lit
	Version   string
	Now       time.Time
	Refresh   int // seconds
	Here      address
	Scope     scope
	WasMended bool        // Here lacks a part of the scope that was refused.
	Clusters  []string    // all that are configured
	Teams     []string    // likewise
	Shown     []freshness // the clusters that this page is about
	Firing    int         // alerts that call for someone
	Receivers []alert.ReceiverStatus
	StoreErr  error // why the state file cannot be written
	Page      any

	state  *state
	filter view.Filter
}

// GroupLink returns the address of a group on a topic, or nothing if the group is known to be gone.
func (f frame) GroupLink(cluster, group, topic string) string {
	c := f.state.cluster(cluster)
	if c == nil || c.report != nil && c.report.Err == nil && c.report.Group(group) == nil {
		return ""
	}
	return f.Scope.Group(cluster, group).With("topic", topic).String()
}

// Several says that a row must name its cluster.
func (f frame) Several() bool {
	return len(f.Shown) > 1 || f.Here.Path == "./silence" && len(f.Clusters) > 1
}

// Stale says that no cluster on the page has fresh figures.
func (f frame) Stale() bool {
	return len(f.Shown) > 0 && !slices.ContainsFunc(f.Shown, func(c freshness) bool { return !c.Stale })
}

// AnyStale says that some cluster on the page lacks them.
func (f frame) AnyStale() bool {
	return slices.ContainsFunc(f.Shown, func(c freshness) bool { return c.Stale })
}

// ReadAt is the time of the oldest figures on the page, or zero if it has none.
func (f frame) ReadAt() time.Time {
	var oldest time.Time
	for _, c := range f.Shown {
		if c.ReadAt.Known && (oldest.IsZero() || c.ReadAt.Value.Before(oldest)) {
			oldest = c.ReadAt.Value
		}
	}
	return oldest
}

// page serves a template with what build returns.
type page struct {
	site            *Site
	section         string
	layout, content func() *template.Template
	build           func(request) (any, error)
}

// page returns the page of templates/name.html. It is parsed when it is first
// shown, since all pages together take megabytes and most are never opened.
func (s *Site) page(name, section string, build func(request) (any, error)) page {
	return page{s, section, parseOnce(), parseOnce("templates/" + name + ".html"), build}
}

// parseOnce returns the layout, with the blocks that the given files define.
func parseOnce(paths ...string) func() *template.Template {
	return sync.OnceValue(func() *template.Template {
		all := append([]string{"templates/layout.html", "templates/parts.html"}, paths...)
		return template.Must(template.New("layout.html").Funcs(templateFuncs()).ParseFS(files, all...))
	})
}

func (p page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	req, err := p.site.request(r)
	p.render(w, r, req, err)
}

func (p page) render(w http.ResponseWriter, r *http.Request, req request, err error) {
	f := p.site.frame(req, r.URL.Path, p.section)
	if err == nil {
		f.Page, err = p.build(req)
	}
	shown, status := p.content, http.StatusOK
	if err != nil {
		// Left alone, the layout shows an error.
		shown, status, f.Page = p.layout, statusOf(err), err.Error()
	} else if req.refused != nil {
		status = statusOf(req.refused)
	}
	var body bytes.Buffer
	if err := shown().Execute(&body, f); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // it fails only when the client has left
}

func (s *Site) frame(req request, page, section string) frame {
	return frame{
		Section: section, Version: s.sources.Version, Now: req.now, state: req.state,
		Refresh: int(min(max(req.pollInterval, minRefresh), maxRefresh) / time.Second),
		Here:    address{"." + page, req.query}, Scope: scope{req.Scope}, WasMended: req.wasMended, filter: req.Filter,
		Clusters:  present(req.clusters, func(c cluster) string { return c.name }),
		Teams:     req.teamNames(),
		Shown:     req.freshness(),
		Firing:    s.sources.Alerts.CountActionable(req.inScope().selectsAlert),
		Receivers: s.sources.Alerts.Receivers(),
		StoreErr:  s.sources.Store.Err(),
	}
}
