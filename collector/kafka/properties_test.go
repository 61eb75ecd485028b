package kafka

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"lagwatch/internal/setting"
)

func translate(text string) (Options, error) {
	file, err := parseProperties("/etc/kafka/client.properties", []byte(text))
	if err != nil {
		return Options{}, err
	}
	return file.options(new(watchedInputs))
}

func diffOptions(want, got Options) string {
	sameSecret := func(a, b setting.Secret) bool {
		x, xErr := a.Reveal()
		y, yErr := b.Reveal()
		return x == y && fmt.Sprint(xErr) == fmt.Sprint(yErr) // the error names a missing file
	}
	return cmp.Diff(want, got, cmp.Comparer(sameSecret), cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Options{}, "Brokers"))
}

func TestPropertiesOfTheUsualServices(t *testing.T) {
	t.Setenv("KAFKA_OPTS", "")
	secret := setting.InlineSecret
	const secure = "security.protocol=SASL_SSL\n"
	const connectionString = "Endpoint=sb://ns.servicebus.windows.net/;SharedAccessKeyName=Root;SharedAccessKey=a/b+c="
	for name, c := range map[string]struct {
		text string
		want Options
	}{
		"unused keys": {"acks=all\nssl.truststore.location=/gone\nsasl.jaas.config=broken\n", Options{}},
		"Confluent Cloud": {
			secure + "sasl.mechanism=PLAIN\nsasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username='KEY' password='a+b/${c}';\nbasic.auth.user.info=a:b",
			Options{TLS: &TLSOptions{}, SASL: &SASLOptions{Mechanism: "PLAIN", Username: "KEY", Password: secret("a+b/${c}")}},
		},
		"Event Hubs": {
			secure + `sasl.mechanism=PLAIN` + "\n" + `sasl.jaas.config=kafkashaded.org.apache.kafka.common.security.plain.PlainLoginModule required username="$ConnectionString" password="` + connectionString + `";`,
			Options{TLS: &TLSOptions{}, SASL: &SASLOptions{Mechanism: "PLAIN", Username: "$ConnectionString", Password: secret(connectionString)}},
		},
		"delegation token": {
			"security.protocol=SASL_PLAINTEXT\nsasl.mechanism=scram-sha-256\nsasl.jaas.config=a.ScramLoginModule required username=id password=\"mac=\" tokenauth=\"true\";",
			Options{SASL: &SASLOptions{Mechanism: "SCRAM-SHA-256", Username: "id", Password: secret("mac="), DelegationToken: true}},
		},
		"MSK IAM": {
			secure + "sasl.mechanism = AWS_MSK_IAM\nsasl.client.callback.handler.class = software.amazon.msk.auth.iam.IAMClientCallbackHandler\n" +
				`sasl.jaas.config = software.amazon.msk.auth.iam.IAMLoginModule required awsRoleArn="arn:aws:iam::1:role/r" awsRoleSessionName="s" awsStsRegion="us-west-2" awsRoleExternalId="x";`,
			Options{TLS: &TLSOptions{}, SASL: &SASLOptions{Mechanism: "AWS_MSK_IAM", AWS: AWSOptions{RoleARN: "arn:aws:iam::1:role/r", RoleSessionName: "s", STSRegion: "us-west-2", ExternalID: "x"}}},
		},
		"MSK IAM over OAUTHBEARER": {
			secure + "sasl.mechanism=OAUTHBEARER\nsasl.jaas.config=a.OAuthBearerLoginModule required awsProfileName=\"p\";\n" +
				"sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler",
			Options{TLS: &TLSOptions{}, SASL: &SASLOptions{Mechanism: "AWS_MSK_IAM", AWS: AWSOptions{Profile: "p"}}},
		},
		"OAuth with the newer keys": {
			secure + "sasl.mechanism=OAUTHBEARER\nsasl.jaas.config=a.OAuthBearerLoginModule required extension_logicalCluster='lkc';\nsasl.oauthbearer.token.endpoint.url=https\\://idp/token\n" +
				"sasl.oauthbearer.client.credentials.client.id=id\nsasl.oauthbearer.client.credentials.client.secret=s\nsasl.oauthbearer.scope=kafka",
			Options{TLS: &TLSOptions{}, SASL: &SASLOptions{Mechanism: "OAUTHBEARER", OAuth: OAuthOptions{
				TokenURL: secret("https://idp/token"), ClientID: "id", ClientSecret: secret("s"), Scope: "kafka", Extensions: map[string]string{"logicalCluster": "lkc"},
			}}},
		},
		"OAuth with a token file": {
			secure + "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=file:///run/token",
			Options{TLS: &TLSOptions{}, SASL: &SASLOptions{Mechanism: "OAUTHBEARER", OAuth: OAuthOptions{Token: setting.FileSecret("/run/token")}}},
		},
		"Kerberos, the default": {
			"security.protocol=SASL_PLAINTEXT\nsasl.jaas.config=a.Krb5LoginModule required useKeyTab=true keyTab=\"me.keytab\" principal=\"me@R\" serviceName=\"kfk\";",
			Options{SASL: &SASLOptions{Mechanism: "GSSAPI", Kerberos: KerberosOptions{Principal: "me@R", KeytabFile: "/etc/kafka/me.keytab", ServiceName: "kfk"}}},
		},
		"kcat keeps backslashes and UTF-8": {
			"# a=b\nsecurity.protocol=sasl_ssl\nsasl.mechanisms=PLAIN\nsasl.username=me\nsasl.password=a\\nb\\=ä#\\\nssl.ca.location=probe\nssl.endpoint.identification.algorithm=none",
			Options{TLS: &TLSOptions{SkipHostnameVerify: true}, SASL: &SASLOptions{Mechanism: "PLAIN", Username: "me", Password: secret(`a\nb=ä#\`)}},
		},
		"kcat with certificates": {
			"security.protocol=ssl\nssl.ca.location=/ca\nssl.certificate.location=me.crt\nssl.key.location=/me.key\nssl.key.password=a\\b\nenable.ssl.certificate.verification=False",
			Options{TLS: &TLSOptions{TruststoreFile: "/ca", Cert: setting.FileSecret("/etc/kafka/me.crt"), Key: setting.FileSecret("/me.key"), KeyPassword: secret(`a\b`), InsecureSkipVerify: true}},
		},
		"kcat with OAuth": {
			secure + "sasl.mechanisms=OAUTHBEARER\nsasl.oauthbearer.method=oidc\nsasl.oauthbearer.client.id=id\nsasl.oauthbearer.client.secret=s\n" +
				"sasl.oauthbearer.token.endpoint.url=https://idp\nsasl.oauthbearer.extensions=a=1, b=2\nhttps.ca.location=/ca",
			Options{TLS: &TLSOptions{}, SASL: &SASLOptions{Mechanism: "OAUTHBEARER", OAuth: OAuthOptions{
				TokenURL: secret("https://idp"), ClientID: "id", ClientSecret: secret("s"), TLS: TLSOptions{TruststoreFile: "/ca"}, Extensions: map[string]string{"a": "1", "b": "2"},
			}}},
		},
		"Java trims only ASCII, and an escaped backslash starts no escape": {
			"security.protocol=SSL\nssl.keystore.password=voil\xc3\xa0\nssl.key.password=\\\\ud83d\\\\ude00\\uD83D\\uDE00",
			Options{TLS: &TLSOptions{KeystorePassword: secret("voilÃ\u00a0"), KeyPassword: secret(`\ud83d\ude00😀`)}},
		},
		"pasted from a web page, or joined from two files": {
			"\u00a0 security.protocol\u200b=SSL\n\ufeffssl.truststore.location\u00a0: /trust",
			Options{TLS: &TLSOptions{TruststoreFile: "/trust"}},
		},
		"Java reads Latin-1": {
			"security.protocol=SSL\nssl.keystore.password=\xe4\\u00e4\\q",
			Options{TLS: &TLSOptions{KeystorePassword: secret("ääq")}},
		},
	} {
		got, err := translate(c.text)
		if diff := diffOptions(c.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func escapeJava(value string) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(value)) {
		switch {
		case unit < ' ' || unit > '~':
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		case unit == '\\':
			escaped.WriteString(`\\`)
		default:
			escaped.WriteByte(byte(unit))
		}
	}
	return escaped.String()
}

func TestAnyPasswordSurvivesAnyWayOfSavingTheFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringOfN(rapid.RuneFrom([]rune(`aU0$#!=:;\"'{}/* ä한😀`+"\t\n")), 1, 12, -1).Draw(t, "password")
		pick := func(what string, ways ...string) string { return rapid.SampledFrom(ways).Draw(t, what) }
		is := pick("separator", "=", " = ", ": ", "\t")
		text := strings.Join([]string{
			"security.protocol" + is + pick("protocol", "SASL_SSL", "sasl_ssl"),
			pick("filler", "", "# a comment \\", "! another", "acks=all"),
			pick("indent", "", "  ") + "sasl.mechanism" + is + pick("mechanism", "SCRAM-SHA-512", "Scram-Sha-512"),
			"sasl.jaas.config" + is + `org.apache.kafka.common.security.scram.ScramLoginModule required \`,
			`    username="me" \`,
			"\tpassword=" + escapeJava(quoteJAAS(secret)) + ";" + pick("ending", "", " \\"),
		}, pick("trailing", "", "  ", "\t")+pick("newline", "\n", "\r\n", "\r"))
		switch pick("mark", "none", "UTF-8", "UTF-16") {
		case "UTF-8":
			text = "\uFEFF" + text
		case "UTF-16":
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		}

		got, err := translate(text)
		want := Options{TLS: &TLSOptions{}, SASL: &SASLOptions{Mechanism: "SCRAM-SHA-512", Username: "me", Password: setting.InlineSecret(secret)}}
		if diff := diffOptions(want, got); err != nil || diff != "" {
			t.Fatalf("%q: %v\n%s", text, err, diff)
		}
	})
}

func TestBadPropertiesAreRefusedWithTheirCause(t *testing.T) {
	t.Setenv("KAFKA_OPTS", "")
	const login, tls = "security.protocol=SASL_SSL\n", "security.protocol=SSL\n"
	const plain = "sasl.jaas.config=a.PlainLoginModule required username=me password=" + password + ";\n"
	for text, want := range map[string]string{
		"security.protocol=TLS":                     `security.protocol: "TLS" is not one of PLAINTEXT, SSL,`,
		"security.protocol=SSL # prod":              `"SSL # prod" is not one of`,
		"acks=1\n=" + password:                      "near line 2",
		tls + `ssl.key.password=\user`:              `\u is not followed by four hex digits`,
		"\xfe\xed\xfe\xed\x00\x00":                  "not a text file",
		strings.Repeat("#", setting.MaxFileBytes+1): "larger than the limit of 8 MiB",

		login + plain:                                    "PlainLoginModule does not go with GSSAPI; set sasl.mechanism",
		login + "sasl.username=me":                       "takes no sasl.username",
		login + "sasl.mechanism=PLAIN":                   "PLAIN needs a username and a password",
		login + "sasl.mechanism=MD5":                     `sasl.mechanism: "MD5" is not one of`,
		login + "sasl.mechanism=PLAIN\\\n" + plain:       "sasl.mechanism: the value runs into another setting",
		login + "sasl.jaas.config=com.x.Vault required;": "the login module com.x.Vault is not supported",

		login + "sasl.mechanism=OAUTHBEARER\nsasl.login.callback.handler.class=com.x.Handler": "com.x.Handler is not supported",
		login + "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.assertion.file=/jwt":            "JWT assertions are not supported",
		login + "sasl.mechanism=OAUTHBEARER":                                                  "needs either a token endpoint",

		tls + "ssl.truststore.location=C:\\certs\\\nssl.truststore.password=" + password: "ssl.truststore.location: the value runs into",
		tls + "ssl.crl.location=/revoked.pem":                                            "ssl.crl.location: revocation lists are not supported",
		tls + "ssl.truststore.location=/no/such.jks":                                     "truststore: open /no/such.jks",
		tls + "ssl.keystore.type=PKCS11":                                                 `ssl.keystore.type: "PKCS11" is not one of`,
		tls + `ssl.endpoint.identification.algorithm=""`:                                 "is not one of https, none",
		tls + "config.providers=env,file\nssl.key.password=${file:/s:k}":                 `ssl.key.password: the config provider "file"`,
	} {
		_, err := Options{Brokers: []string{"a"}, PropertiesFile: write(t, text)}.Load()
		wantError(t, err, want)
		wantError(t, err, "properties_file: ")
	}
}

func TestAModuleThatLostItsLastLinesIsRefused(t *testing.T) {
	_, err := translate("security.protocol=SASL_SSL\nsasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=a.IAMLoginModule required\n  awsProfileName=\"other\";")
	wantError(t, err, "end each line but the last with a backslash")
}

func TestALineThatRunsIntoASecretDoesNotShowIt(t *testing.T) {
	for _, key := range []string{"bootstrap.servers", "security.protocol", "sasl.mechanism", "ssl.truststore.location", "sasl.login.class"} {
		for _, next := range []string{"ssl.key.password", "sasl.oauthbearer.client.credentials.client.secret", "ssl.keystore.key", "sasl.oauthbearer.token.endpoint.url", "basic.auth.user.info"} {
			for _, separator := range []string{"=", ": ", " "} {
				_, err := translate("security.protocol=SASL_SSL\n" + key + "=a,\\\n" + next + separator + password)
				wantError(t, err, key+": the value runs into another setting")
			}
		}
	}
	_, err := translate("bootstrap.servers=kafka-ssl.example.com:9093 sasl.monkey.example:9093")
	check(t, err)
}

func TestAKeyGivenInPlaceOfItsFileIsNotShown(t *testing.T) {
	pem, encoded := "-----BEGIN PRIVATE KEY-----"+password, password+strings.Repeat("MIIE/AAB", 100)
	for _, line := range []string{"ssl.keystore.location=" + pem, "ssl.key.location=" + pem, "ssl.truststore.location=" + encoded} {
		_, err := Options{PropertiesFile: write(t, "security.protocol=SSL\n"+line)}.Load()
		wantError(t, err, "expected a file's name")
	}
}

func TestGivenBrokersBeatThoseOfTheFile(t *testing.T) {
	o := Options{PropertiesFile: write(t, "bootstrap.servers=SSL://a\\:1, \\\n b")}
	for want, given := range map[string][]string{"a:1 b:9092": nil, "c:3": {"c:3"}} {
		o.Brokers = given
		if got, err := o.Load(); err != nil || strings.Join(got.Seeds, " ") != want {
			t.Errorf("got %v, %v; want %s", got.Seeds, err, want)
		}
	}
}

func TestPropertiesAndBlocksDoNotMix(t *testing.T) {
	_, err := Options{PropertiesFile: write(t, ""), TLS: &TLSOptions{}}.Load()
	wantError(t, err, "not both")
}

func TestRelativePathsStartAtTheWorkingDirectoryFirst(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("trust.jks", nil, 0o600))
	got, err := translate("security.protocol=SSL\nssl.truststore.location=trust.jks\nssl.keystore.location=key.jks")
	if err != nil || got.TLS.TruststoreFile != "trust.jks" || got.TLS.KeystoreFile != setting.Path(filepath.FromSlash("/etc/kafka/key.jks")) {
		t.Errorf("got %+v, %v", got.TLS, err)
	}
}

func TestJAASFileIsFoundThroughKafkaOpts(t *testing.T) {
	jaas := write(t, "Client { a.Digest required username=zk; };\r\nKafkaClient {\r\n a.PlainLoginModule required\r\n username=\"me\"\r\n password=\"a\\\\b\";\r\n};")
	t.Setenv("KAFKA_OPTS", "-Xmx1g -Djava.security.auth.login.config="+string(jaas))
	got, err := translate("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN")
	want := Options{SASL: &SASLOptions{Mechanism: "PLAIN", Username: "me", Password: setting.InlineSecret(`a\b`)}}
	if diff := diffOptions(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func FuzzProperties(f *testing.F) {
	f.Setenv("KAFKA_OPTS", "")
	f.Add("security.protocol=SASL_SSL\r\nsasl.mechanism:PLAIN\nsasl.jaas.config=a.PlainLoginModule required \\\n username='\\u00e4';")
	f.Add("security.protocol=sasl_ssl\nsasl.mechanisms=OAUTHBEARER\nsasl.oauthbearer.extensions=a=b")
	f.Fuzz(func(t *testing.T, text string) {
		if o, err := translate(text); err == nil && o.SASL != nil && o.SASL.Mechanism == "" {
			t.Error("SASL with no mechanism")
		}
	})
}
