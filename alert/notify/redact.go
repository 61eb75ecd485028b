package notify

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// minSecretWord is the shortest part of a secret that is hidden on its own.
// Anything shorter, such as "api" or "v2", is in ordinary text too.
const minSecretWord = 4

// redact hides the receiver's address and secrets in text. A reply may quote a
// part of one, or quote it escaped, so each of their words is hidden too.
func (s *sender) redact(text string) string {
	var secrets, hidden []string
	for _, secret := range slices.AppendSeq(slices.Clone(s.secrets), maps.Values(s.headers)) {
		value, _ := secret.Reveal() // one that cannot be read was not sent
		secrets = append(secrets, value)
	}
	address, _ := s.address.reveal()
	if u, err := url.Parse(address); err == nil {
		query, _ := url.QueryUnescape(u.RawQuery)
		secrets = append(secrets, u.Path, u.EscapedPath(), u.RawQuery, query)
		hidden = append(hidden, address, u.Host, u.Hostname()) // some services put the token in the host
		if password, ok := u.User.Password(); ok || u.User.Username() != "" {
			basic := base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password))
			secrets = append(secrets, u.User.Username(), password, basic)
		}
	}
	for _, secret := range secrets {
		hidden = append(hidden, secret)
		hidden = append(hidden, strings.FieldsFunc(secret, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })...)
	}
	slices.SortFunc(hidden, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, word := range hidden {
		if len(word) >= minSecretWord {
			pairs = append(pairs, word, "<hidden>")
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
