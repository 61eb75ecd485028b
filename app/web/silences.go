package web

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"lagwatch/alert/engine"
	"lagwatch/alert/route"
)

func (s *Site) listSilences(*http.Request) (any, error) {
	return append([]route.Silence{}, s.sources.Alerts.Silences()...), nil
}

func (s *Site) addSilence(r *http.Request) (any, error) {
	var silence route.Silence
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&silence)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d KiB", maxBodyBytes>>10)
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil, refuse(http.StatusBadRequest, "the body is empty; send a silence as JSON")
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "the body is not a silence: %v", err)
	case decoder.More():
		return nil, refuse(http.StatusBadRequest, "the body goes on after the silence; send one at a time")
	}
	added, err := s.sources.Alerts.AddSilences(silence)
	if len(added) > 0 {
		silence = added[0]
	}
	return silence, silenceError(silence.ID, err)
}

func (s *Site) expireSilence(r *http.Request) (any, error) {
	silence, err := s.sources.Alerts.ExpireSilence(r.PathValue("id"))
	return silence, silenceError(silence.ID, err)
}

// silenceError gives the status to an error of a change of the silences. An answer of 200 means that the change is saved.
func silenceError(id string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, engine.ErrNotSaved):
		return refuse(http.StatusInsufficientStorage, "silence %s: %w", id, err)
	case errors.Is(err, route.ErrNoSilence):
		return refuse(http.StatusNotFound, "%v", err)
	}
	return refuse(http.StatusBadRequest, "%v", err)
}
