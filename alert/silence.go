package alert

import (
	"errors"
	"time"
)

// ErrNoSilence is the answer to an id that names no silence.
var ErrNoSilence = errors.New("there is no such silence; it may have ended")

// Silence keeps the alerts that all its matchers accept from being sent, from
// StartsAt up to EndsAt. Its JSON is the API's and the state file's.
type Silence struct {
	ID        string    `json:"id"`
	Matchers  []Matcher `json:"matchers"`
	StartsAt  time.Time `json:"starts_at,omitzero"`
	EndsAt    time.Time `json:"ends_at"`
	CreatedBy string    `json:"created_by"`
	Comment   string    `json:"comment"`
}

// Matcher tests one label. An absent label counts as empty.
type Matcher struct {
	Name  string `json:"name"`
	Op    string `json:"op"` // =, !=, =~ or !~; default =
	Value string `json:"value"`
}

// String writes the matcher as the silence command takes it.
func (m Matcher) String() string { return m.Name + m.Op + m.Value }
