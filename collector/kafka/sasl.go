package kafka

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

const (
	mechanismPlain    = "PLAIN"
	mechanismSCRAM256 = "SCRAM-SHA-256"
	mechanismSCRAM512 = "SCRAM-SHA-512"
	mechanismOAuth    = "OAUTHBEARER"
	mechanismAWS      = "AWS_MSK_IAM"
	mechanismKerberos = "GSSAPI"
)

// UsesIAM reports whether rights come from an AWS policy instead of Kafka's ACLs.
func (s Security) UsesIAM() bool { return s.Mechanism == mechanismAWS }

// login is a SASL mechanism with its credentials. Its errors are safe to show.
type login interface {
	sasl.Mechanism
	// user is whom the broker will take us for, or empty if that cannot be told.
	user() string
}

// loginError says, without secrets, why a login could not begin. It wraps
// nothing, so that a token endpoint's network error is not taken for the broker's.
type loginError string

func (e loginError) Error() string { return string(e) }

func parseMechanism(name string) (string, error) {
	all := []string{mechanismPlain, mechanismSCRAM256, mechanismSCRAM512, mechanismOAuth, mechanismAWS, mechanismKerberos}
	bare := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	i := slices.IndexFunc(all, func(known string) bool { return strings.EqualFold(bare(known), bare(name)) })
	if i < 0 {
		return "", fmt.Errorf("%q is not one of %s", name, strings.Join(all, ", "))
	}
	return all[i], nil
}

func (o SASLOptions) load(in *watchedInputs) (login, error) {
	mechanism, err := parseMechanism(o.Mechanism)
	if err != nil {
		return nil, prefix("mechanism", err)
	}
	switch mechanism {
	case mechanismOAuth:
		return o.OAuth.load(in)
	case mechanismAWS:
		return o.AWS.load(in, connectTimeout)
	case mechanismKerberos:
		return o.Kerberos.load(in)
	}
	return o.loadPassword(in, mechanism)
}

// passwordLogin is PLAIN or SCRAM.
type passwordLogin struct {
	sasl.Mechanism
	name string
}

func (l passwordLogin) user() string { return l.name }

func (o SASLOptions) loadPassword(in *watchedInputs, mechanism string) (login, error) {
	password, err := in.secret(o.Password)
	switch {
	case err != nil:
		return nil, prefix("password", err)
	case o.Username == "" || password == "":
		return nil, errors.New(mechanism + " needs a username and a password")
	}
	l := passwordLogin{name: o.Username}
	if o.DelegationToken {
		l.name = "" // the token's owner
	}
	auth := scram.Auth{User: o.Username, Pass: password, IsToken: o.DelegationToken}
	switch mechanism {
	case mechanismSCRAM256:
		l.Mechanism = auth.AsSha256Mechanism()
	case mechanismSCRAM512:
		l.Mechanism = auth.AsSha512Mechanism()
	default:
		l.Mechanism = plain.Auth{User: o.Username, Pass: password}.AsMechanism()
	}
	return l, nil
}
