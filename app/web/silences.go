package web

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"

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
	if silence, err = s.sources.Alerts.AddSilence(silence); err != nil {
		return nil, refuse(http.StatusBadRequest, "%v", err)
	}
	return silence, nil
}

func (s *Site) expireSilence(r *http.Request) (any, error) {
	silence, err := s.sources.Alerts.ExpireSilence(r.PathValue("id"))
	if err != nil {
		return nil, refuse(http.StatusNotFound, "%v", err)
	}
	return silence, nil
}
