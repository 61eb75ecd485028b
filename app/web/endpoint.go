package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// httpError is an error whose message is meant for the client.
type httpError struct {
	status int
	cause  error
}

func refuse(status int, format string, args ...any) error {
	return &httpError{status, fmt.Errorf(format, args...)}
}

func (r *httpError) Error() string { return r.cause.Error() }

func (r *httpError) Unwrap() error { return r.cause }

func statusOf(err error) int {
	if r, ok := errors.AsType[*httpError](err); ok {
		return r.status
	}
	return http.StatusInternalServerError
}

// endpoint is an API route: it returns what to send as JSON.
type endpoint func(*http.Request) (any, error)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	answer, err := e(r)
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		if statusOf(err) == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		w.WriteHeader(statusOf(err))
		answer = map[string]string{"error": err.Error()}
	}
	_ = json.NewEncoder(w).Encode(answer) // it fails only when the client has left
}
