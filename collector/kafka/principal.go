package kafka

import (
	"crypto/x509"
	"encoding/asn1"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Principal returns the name that ACLs know us by under Kafka's default mapping
// rules, such as User:lagwatch, or nothing if that cannot be told. Ask after a
// request has succeeded: a listener need not ask for a certificate, and a token
// has yet to be fetched before then.
func (c Connection) Principal() string {
	name := "ANONYMOUS"
	switch loaded, _ := c.source.lastLoad(); {
	case loaded.login != nil:
		name = loaded.login.user()
	case loaded.tls != nil && loaded.tls.shown.Load() != nil:
		name = distinguishedName(loaded.tls.shown.Load())
	}
	if name == "" {
		return ""
	}
	return "User:" + name
}

// attributeSET is one part of a subject. The asn1 package reads the suffix.
type attributeSET []struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

var specialInName = regexp.MustCompile(`[,=+<>#;"\\]|^ | $`)

// distinguishedName writes a subject as Java does, since an ACL must match it
// exactly. Package pkix has other keywords and escapes, and re-encodes values.
func distinguishedName(c *x509.Certificate) string {
	keywords := map[string]string{
		"2.5.4.3": "CN", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.9": "STREET", "2.5.4.10": "O", "2.5.4.11": "OU",
		"0.9.2342.19200300.100.1.1": "UID", "0.9.2342.19200300.100.1.25": "DC",
	}
	var subject []attributeSET
	_, _ = asn1.Unmarshal(c.RawSubject, &subject) // it was parsed before
	var parts []string
	for _, set := range slices.Backward(subject) {
		var attributes []string
		for _, a := range set {
			var text string
			_, err := asn1.Unmarshal(a.Value.FullBytes, &text)
			if keyword, ok := keywords[a.Type.String()]; ok && err == nil {
				attributes = append(attributes, keyword+"="+specialInName.ReplaceAllString(text, `\$0`))
			} else {
				attributes = append(attributes, fmt.Sprintf("%s=#%x", a.Type, a.Value.FullBytes))
			}
		}
		parts = append(parts, strings.Join(attributes, "+"))
	}
	return strings.Join(parts, ",")
}
