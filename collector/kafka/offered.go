package kafka

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
)

// ErrNotOffered says that a broker has no such request or setting.
var ErrNotOffered = errors.New("this service does not offer it")

// NotOffered reports whether a request, or a part of one, was refused in a way
// that no ACL would change. MSK Serverless does so with INVALID_REQUEST.
func NotOffered(err error) bool {
	return slices.ContainsFunc([]error{ErrNotOffered, kerr.UnsupportedVersion, kerr.InvalidRequest},
		func(refusal error) bool { return errors.Is(err, refusal) })
}

// BrokerConfigError returns the error in an answer about a broker's configuration.
// Event Hubs, which has none, answers as if it had been asked about a topic.
func BrokerConfigError(code int16) error {
	if code == kerr.UnknownTopicOrPartition.Code {
		return ErrNotOffered
	}
	return kerr.ErrorForCode(code)
}
