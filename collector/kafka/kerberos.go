package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	krbcredentials "github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/kerberos"

	"lagwatch/internal/setting"
)

// kerberosLogin is GSSAPI. All connections share one client and its tickets.
type kerberosLogin struct {
	service string
	client  *client.Client
	mu      sync.Mutex // so that one login gets the ticket-granting ticket for all
}

func (o KerberosOptions) load(in *watchedInputs) (login, error) {
	realms, err := loadKrb5Conf(in, cmp.Or(o.ConfigFile, setting.Path(os.Getenv("KRB5_CONFIG")), "/etc/krb5.conf"))
	if err != nil {
		return nil, prefix("Kerberos configuration", err)
	}
	l := &kerberosLogin{service: cmp.Or(o.ServiceName, "kafka")}
	if o.KeytabFile != "" {
		l.client, err = o.loadKeytab(in, realms)
		err = prefix("keytab", err)
	} else {
		l.client, err = o.loadTicketCache(in, realms)
		err = prefix("no keytab is given, and the ticket cache that kinit fills cannot be used", err)
	}
	if err != nil {
		return nil, err
	}
	// The client renews its tickets in the background until it is destroyed.
	runtime.AddCleanup(l, func(unused *client.Client) { go unused.Destroy() }, l.client)
	return l, nil
}

func (o KerberosOptions) loadKeytab(in *watchedInputs, realms *config.Config) (_ *client.Client, err error) {
	defer recoverDamaged(&err)
	content, err := in.file(o.KeytabFile)
	if err != nil {
		return nil, err
	}
	keys := keytab.New()
	if keys.Unmarshal(content) != nil || len(keys.Entries) == 0 { // the library's error quotes the keys
		return nil, fmt.Errorf("%s is not a keytab, or is damaged", o.KeytabFile)
	}
	principal := cmp.Or(o.Principal, keys.Entries[0].Principal.String())
	name, realm, _ := strings.Cut(principal, "@")
	realm = cmp.Or(realm, realms.LibDefaults.DefaultRealm)
	for _, entry := range keys.Entries {
		if entry.Principal.String() == name+"@"+realm {
			// Active Directory does not take part in FAST negotiation.
			return client.NewWithKeytab(name, realm, keys, realms, client.DisablePAFXFAST(true)), nil
		}
	}
	return nil, fmt.Errorf("%s has no key for %s@%s; its first is for %s", o.KeytabFile, name, realm, keys.Entries[0].Principal)
}

func (o KerberosOptions) loadTicketCache(in *watchedInputs, realms *config.Config) (_ *client.Client, err error) {
	defer recoverDamaged(&err)
	named := strings.TrimPrefix(os.Getenv("KRB5CCNAME"), "FILE:")
	content, err := in.file(cmp.Or(o.TicketCacheFile, setting.Path(cmp.Or(named, fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid())))))
	if err != nil {
		return nil, err
	}
	var cache krbcredentials.CCache
	if err := cache.Unmarshal(content); err != nil {
		return nil, err
	}
	return client.NewFromCCache(&cache, realms, client.DisablePAFXFAST(true))
}

func (*kerberosLogin) Name() string { return mechanismKerberos }

// user follows Kafka's default rule, which keeps a principal's first part.
func (l *kerberosLogin) user() string {
	defer runtime.KeepAlive(l)
	first, _, _ := strings.Cut(l.client.Credentials.CName().PrincipalNameString(), "/")
	return first
}

func (l *kerberosLogin) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	host := serviceHost(ctx, address)
	l.mu.Lock()
	defer l.mu.Unlock()
	if ctx.Err() != nil { // the library cannot be interrupted, so at least do not queue up behind it
		return nil, nil, errors.New("the Kerberos KDC did not answer in time")
	}
	session, first, err := kerberos.Auth{Client: l.client, Service: l.service}.AsMechanism().Authenticate(ctx, host)
	if err != nil {
		return nil, nil, fmt.Errorf("no Kerberos ticket for the service %s/%s: %s", l.service, host, kerberosFailure(err))
	}
	return session, first, nil
}

// serviceHost names a broker as its principal does. Like Java, it looks up the name of an IP address.
func serviceHost(ctx context.Context, address string) string {
	host, _, _ := net.SplitHostPort(address)
	if net.ParseIP(host) != nil {
		if names, _ := net.DefaultResolver.LookupAddr(ctx, host); len(names) > 0 {
			host = names[0]
		}
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

// kerberosFailure goes by the error's text, which is all that the library keeps.
func kerberosFailure(err error) string {
	for _, known := range [][2]string{
		{"KDC_ERR_S_PRINCIPAL_UNKNOWN", "the KDC does not know it; check the service name, and name brokers as their principals do"},
		{"KDC_ERR_C_PRINCIPAL_UNKNOWN", "the KDC does not know our principal"},
		{"KDC_ERR_PREAUTH_FAILED", "the keytab is out of date"},
		{"matching key not found", "the keytab is out of date, or lacks the encryption type that the KDC chose"},
		{"KRB_AP_ERR_SKEW", "this machine's clock is too far from the KDC's"},
		{"no valid existing session", "the cached ticket has expired; run kinit"},
		{"Networking_Error", "the KDC cannot be reached; check the realm's kdc in krb5.conf"},
	} {
		if strings.Contains(err.Error(), known[0]) {
			return known[1]
		}
	}
	return err.Error()
}
