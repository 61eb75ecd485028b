package collector

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"lagwatch/collector/logs"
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

// problemLogger logs each problem once, however many polls it lasts.
type problemLogger struct {
	log      zerolog.Logger
	failure  string
	problems map[string]string
	warned   sync.Map
	// connectFailures counts the Connect clusters that the log has as failing.
	connectFailures int
}

func (l *problemLogger) logPoll(failure error, problems map[string]string) {
	if failure != nil {
		if failure.Error() != l.failure {
			l.log.Error().Err(failure).Msg("cannot read the cluster")
		}
		l.failure = failure.Error()
		return
	}
	for cause, sentence := range problems {
		if l.problems[cause] == "" {
			l.log.Warn().Str("problem", sentence).Msg("a part of the cluster is unknown")
		}
	}
	if len(problems) == 0 && (l.failure != "" || len(l.problems) > 0) {
		l.log.Info().Msg("the whole cluster can be read again")
	}
	l.failure, l.problems = "", problems
}

// logConnect goes by how many clusters fail, since the words of a network error can differ at each try.
func (l *problemLogger) logConnect(connect *logs.Connect) {
	switch {
	case connect == nil:
		l.connectFailures = 0
	case len(connect.Problems) > l.connectFailures:
		l.log.Warn().Strs("problems", connect.Problems).Msg("Kafka Connect does not answer, so its sinks are judged by their offsets")
		l.connectFailures = len(connect.Problems)
	case connect.Complete() && l.connectFailures > 0:
		l.log.Info().Msg("Kafka Connect answers again")
		l.connectFailures = 0
	}
}

// warnOnce warns of a lasting condition, such as a missing ACL. The cause may be nil.
func (l *problemLogger) warnOnce(message string, cause error) {
	if _, warned := l.warned.LoadOrStore(message, true); !warned {
		l.log.Warn().Err(cause).Msg(message)
	}
}
