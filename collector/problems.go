package collector

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
)

// problems gathers what one poll could not read: one example of each cause.
type problems struct {
	mu      sync.Mutex
	byCause map[string]string
	first   error
}

// add notes that something could not be read. Subject says what, and may hold a name.
func (p *problems) add(err error, subject string, args ...any) {
	cause := err.Error()
	if code, ok := errors.AsType[*kerr.Error](err); ok && errors.Is(code, err) {
		cause = code.Message // a bare error code, whose description adds nothing
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byCause == nil {
		p.byCause, p.first = map[string]string{}, err
	}
	if p.byCause[cause] == "" {
		p.byCause[cause] = fmt.Sprintf("Could not read %s: %s", fmt.Sprintf(subject, args...), cause)
	}
}

func (p *problems) sentences() []string { return slices.Sorted(maps.Values(p.byCause)) }

// journal logs each trouble once, however many polls it lasts.
type journal struct {
	log      zerolog.Logger
	failure  string
	problems map[string]string
	told     sync.Map
}

func (j *journal) record(failure error, problems map[string]string) {
	if failure != nil {
		if failure.Error() != j.failure {
			j.log.Error().Err(failure).Msg("cannot read the cluster")
		}
		j.failure = failure.Error()
		return
	}
	for cause, sentence := range problems {
		if j.problems[cause] == "" {
			j.log.Warn().Str("problem", sentence).Msg("a part of the cluster is unknown")
		}
	}
	if len(problems) == 0 && (j.failure != "" || len(j.problems) > 0) {
		j.log.Info().Msg("the whole cluster can be read again")
	}
	j.failure, j.problems = "", problems
}

// once warns of a standing matter, such as a missing ACL. The cause may be nil.
func (j *journal) once(message string, cause error) {
	if _, told := j.told.LoadOrStore(message, true); !told {
		j.log.Warn().Err(cause).Msg(message)
	}
}
