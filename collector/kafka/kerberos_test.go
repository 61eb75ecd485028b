package kafka

import (
	"net"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
)

func makeKeytab(t *testing.T) string {
	keys := keytab.New()
	check(t, keys.AddEntry("me/host", "TEST", "password", time.Now(), 1, etypeID.AES128_CTS_HMAC_SHA1_96))
	copy(keys.Entries[0].Key.KeyValue, password)
	content, err := keys.Marshal()
	check(t, err)
	return string(content)
}

func kerberosOptions(t *testing.T, kdc string, o KerberosOptions) Options {
	o.ConfigFile = write(t, "[libdefaults]\n default_realm = TEST\n udp_preference_limit = 1\n[realms]\n TEST = {\n  kdc = "+kdc+"\n  v4_realm = OLD\n }\n")
	return Options{SASL: &SASLOptions{Mechanism: "gssapi", Kerberos: o}}
}

func TestBadKerberosFilesAreRefusedWithoutShowingKeys(t *testing.T) {
	keys := makeKeytab(t)
	for want, o := range map[string]KerberosOptions{
		"is not a keytab, or is damaged":                         {KeytabFile: write(t, keys[:len(keys)-5])},
		"has no key for you@TEST; its first is for me/host@TEST": {KeytabFile: write(t, keys), Principal: "you"},
		"damaged or cut short":                                   {TicketCacheFile: write(t, "\x05\x04\x00")},
		"the ticket cache that kinit fills cannot be used":       {TicketCacheFile: "/no/such/cache"},
	} {
		_, err := kerberosOptions(t, "unused.invalid", o).Load()
		wantError(t, err, want)
	}
}

func TestAKDCThatIsDownIsNotBlamedOnTheBroker(t *testing.T) {
	broker := startSASLBroker(t, acceptAll)
	kdc, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, kdc.Close())
	c := load(t, broker, kerberosOptions(t, kdc.Addr().String(), KerberosOptions{KeytabFile: write(t, makeKeytab(t))}))
	wantError(t, reach(c), "the KDC cannot be reached")
	if c.Principal() != "User:me" {
		t.Errorf("the principal is %s", c.Principal())
	}
}
