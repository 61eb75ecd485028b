package web

import (
	"io"
	"mime"
	"net/http"
	"time"

	"lagwatch/app/postmortem"
	"lagwatch/app/view"
)

// download serves a file about the incident that the id parameter names.
func (s *Site) download(name, contentType string, write func(*view.IncidentWithCurve) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		found, err := s.incident(r.Context(), r.URL.Query().Get("id"))
		if err != nil {
			http.Error(w, err.Error(), statusOf(err))
			return
		}
		w.Header().Set("Content-Type", contentType+"; charset=utf-8")
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": found.ID + "-" + name}))
		_, _ = io.WriteString(w, write(new(view.NewIncidentWithCurve(found)))) // It fails only when the client has left.
	}
}

func postMortemFile(i *view.IncidentWithCurve) string { return postmortem.Markdown(i, time.Now()) }

func offsetsFile(i *view.IncidentWithCurve) string { return postmortem.Offsets(&i.Incident) }
