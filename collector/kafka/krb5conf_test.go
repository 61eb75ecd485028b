package kafka

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lagwatch/internal/setting"
)

// writeAll writes files into one folder, which {dir} stands for, and returns it.
func writeAll(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		replace(t, setting.Path(path), strings.ReplaceAll(content, "{dir}", dir))
	}
	return dir
}

func TestKrb5ConfIsReadAsJavaReadsIt(t *testing.T) {
	dir := writeAll(t, map[string]string{
		"krb5.conf": `includedir {dir}/conf.d/
includedir {dir}/not-mounted/
[logging]
    default = FILE:/var/log/krb5libs.log
[libdefaults]
    dns_canonicalize_hostname = fallback
    qualify_shortname = ""
    ticket_lifetime = 24h
    default_realm = LATER.TEST
    CORP.TEST = {
        forwardable = true
    }
[realms]
# EXAMPLE.TEST = {
# }
 CORP.TEST = {
     kdc = shadowed.test
 }
 LATER.TEST =
 {
     auth_to_local_names = {
         kdc = somebody
     }
     kdc = "later.test"
 }
[domain_realm]
`,
		"conf.d/corp":           "include {dir}/domains\n[libdefaults]\ndefault_realm = CORP.TEST\n[realms]\nCORP.TEST = {\nkdc = one.test\nkdc = two.test:750 # spare\n}\n",
		"conf.d/a.rpmsave":      "[libdefaults]\ndefault_realm = BACKUP.TEST\n",
		"conf.d/.hidden.conf":   "[libdefaults]\ndefault_realm = HIDDEN.TEST\n",
		"conf.d/folder/file":    "[libdefaults]\ndefault_realm = NESTED.TEST\n",
		"conf.d/transport.conf": "[libdefaults]\nudp_preference_limit = 1\n",
		"domains":               "include {dir}/krb5.conf\n[domain_realm]\n.corp.test = CORP.TEST\n",
	})
	in := new(watchedInputs)
	conf, err := loadKrb5Conf(in, setting.Path(filepath.Join(dir, "krb5.conf")))
	check(t, err)
	if d := conf.LibDefaults; d.DefaultRealm != "CORP.TEST" || d.UDPPreferenceLimit != 1 || d.Forwardable || !d.DNSLookupKDC {
		t.Errorf("the defaults are %+v", d)
	}
	if len(conf.Realms) != 2 || !slices.Equal(conf.Realms[0].KDC, []string{"one.test:88", "two.test:750"}) || !slices.Equal(conf.Realms[1].KDC, []string{"later.test:88"}) {
		t.Errorf("the realms are %+v", conf.Realms)
	}
	if realm := conf.ResolveRealm("kafka.corp.test"); realm != "CORP.TEST" {
		t.Errorf("the broker's realm is %q", realm)
	}

	before := in.changed()
	replace(t, setting.Path(filepath.Join(dir, "conf.d", "new")), "[realms]\n")
	if before || !in.changed() {
		t.Error("a new included file is not what counts as a change")
	}
}

func TestAKrb5ConfWithAStrayBraceIsRefused(t *testing.T) {
	_, err := loadKrb5Conf(new(watchedInputs), write(t, "[realms]\nkdc = one.test\n}\n"))
	wantError(t, err, "[realms]: a } closes nothing")
}
