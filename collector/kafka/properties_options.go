package kafka

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"lagwatch/internal/setting"
)

// options translates the keys that concern connecting, in Java's and
// librdkafka's spellings. As in both, keys that the protocol does not use are ignored.
func (p *properties) options(in *watchedInputs) (Options, error) {
	o := Options{Brokers: []string{p.text("bootstrap.servers", "metadata.broker.list")}}
	protocol := p.choice("security.protocol", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	if strings.HasSuffix(protocol, "SSL") {
		o.TLS = new(p.tls())
	}
	if strings.HasPrefix(protocol, "SASL") {
		o.SASL = new(p.sasl(in))
	}
	return o, p.err
}

func (p *properties) tls() TLSOptions {
	// Stores are told apart by content. This only refuses the likes of PKCS11.
	p.choice("ssl.truststore.type", "JKS", "PKCS12", "PEM")
	p.choice("ssl.keystore.type", "JKS", "PKCS12", "PEM")
	p.class("ssl.engine.factory.class", "DefaultSslEngineFactory")
	if p.text("ssl.crl.location") != "" {
		p.failf("ssl.crl.location: revocation lists are not supported; remove the key to connect without one")
	}
	o := TLSOptions{
		CA:                 p.secret("ssl.truststore.certificates", "ssl.ca.pem"),
		Cert:               p.pem("ssl.certificate.location", "ssl.keystore.certificate.chain", "ssl.certificate.pem"),
		Key:                p.pem("ssl.key.location", "ssl.keystore.key", "ssl.key.pem"),
		TruststoreFile:     cmp.Or(p.path("ssl.truststore.location"), p.authorities("ssl.ca.location")),
		TruststorePassword: p.secret("ssl.truststore.password"),
		KeystoreFile:       p.path("ssl.keystore.location"),
		KeystorePassword:   p.secret("ssl.keystore.password"),
		KeyPassword:        p.secret("ssl.key.password"),
		InsecureSkipVerify: p.choice("enable.ssl.certificate.verification", "true", "false") == "false",
	}
	if !p.librdkafka && !o.CA.IsSet() && o.TruststoreFile == "" {
		o.TruststoreFile = setting.Path(javaOption("javax.net.ssl.trustStore"))
		o.TruststorePassword = setting.InlineSecret(javaOption("javax.net.ssl.trustStorePassword"))
	}
	const hostCheck = "ssl.endpoint.identification.algorithm"
	value, given := p.values[hostCheck]
	o.SkipHostnameVerify = given && value == "" || p.choice(hostCheck, "https", "none") == "none"
	return o
}

// authorities reads a librdkafka key in which "probe" stands for the system's.
func (p *properties) authorities(key string) setting.Path {
	if p.text(key) == "probe" {
		return ""
	}
	return p.path(key)
}

func (p *properties) sasl(in *watchedInputs) SASLOptions {
	mechanism, err := parseMechanism(cmp.Or(p.text("sasl.mechanism", "sasl.mechanisms"), mechanismKerberos))
	if err != nil {
		p.failf("sasl.mechanism: %w", err)
	}
	// MSK takes IAM under either mechanism, on the same port.
	const iamOverOAuth = "IAMOAuthBearerLoginCallbackHandler"
	p.class("sasl.login.class", "DefaultLogin", "KerberosLogin", "OAuthBearerRefreshingLogin")
	p.class("sasl.client.callback.handler.class", iamOverOAuth, "IAMClientCallbackHandler", "OAuthBearerSaslClientCallbackHandler", "SaslClientCallbackHandler")
	overOAuth := p.class("sasl.login.callback.handler.class", iamOverOAuth, "OAuthBearerLoginCallbackHandler") == iamOverOAuth

	o := SASLOptions{Mechanism: mechanism}
	jaas := p.loginOptions(in, mechanism)
	switch {
	case mechanism == mechanismAWS, mechanism == mechanismOAuth && overOAuth:
		o.Mechanism, o.AWS = mechanismAWS, jaas.aws()
	case mechanism == mechanismOAuth:
		o.OAuth = p.oauth(jaas)
	case mechanism == mechanismKerberos:
		o.Kerberos = p.kerberos(jaas)
	default:
		o.Username = cmp.Or(jaas.text("username"), p.text("sasl.username"))
		o.Password = cmp.Or(jaas.secret("password"), p.secret("sasl.password"))
		o.DelegationToken = jaas.choice("tokenauth", "false", "true") == "true"
	}
	if jaas.err != nil {
		p.failf("sasl.jaas.config: %w", jaas.err)
	}
	return o
}

// loginOptions returns the options of the JAAS login module, or none if there is no module.
func (p *properties) loginOptions(in *watchedInputs, mechanism string) *properties {
	module, err := p.loginModule(in)
	if err != nil {
		p.failf("%w", err)
	}
	if err := module.serves(mechanism); err != nil {
		p.failf("sasl.jaas.config: %w", err)
	}
	return &properties{values: module.options, folder: p.folder, librdkafka: p.librdkafka}
}

func (p *properties) loginModule(in *watchedInputs) (loginModule, error) {
	if key, text := p.lookup("sasl.jaas.config"); text != "" {
		module, err := parseJAAS(text)
		return module, prefix(key, err)
	}
	file := javaOption("java.security.auth.login.config")
	if file == "" || p.text("sasl.username") != "" {
		return loginModule{}, nil
	}
	content, err := in.file(setting.Path(file))
	if err != nil {
		return loginModule{}, prefix("KAFKA_OPTS", err)
	}
	module, err := parseJAASFile(setting.Text(content))
	return module, prefix(file, err)
}

func (p *properties) aws() AWSOptions {
	if p.secret("awsRoleAccessKeyId").IsSet() {
		p.failf("awsRoleAccessKeyId is not supported; put the keys in a profile and name it with awsProfileName")
	}
	return AWSOptions{
		Profile:         p.text("awsProfileName"),
		RoleARN:         p.text("awsRoleArn"),
		RoleSessionName: p.text("awsRoleSessionName"),
		ExternalID:      p.text("awsRoleExternalId"),
		STSRegion:       p.text("awsStsRegion"),
	}
}

func (p *properties) oauth(jaas *properties) OAuthOptions {
	p.class("sasl.oauthbearer.jwt.retriever.class", "DefaultJwtRetriever", "ClientCredentialsJwtRetriever", "FileJwtRetriever")
	if key, _ := p.lookup("sasl.oauthbearer.assertion.file", "sasl.oauthbearer.assertion.private.key.file"); key != "" {
		p.failf("%s: JWT assertions are not supported; use a client secret, or a file: URL that holds a token", key)
	}
	o := OAuthOptions{
		ClientID:     cmp.Or(p.text("sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id"), jaas.text("clientId")),
		ClientSecret: cmp.Or(p.secret("sasl.oauthbearer.client.credentials.client.secret", "sasl.oauthbearer.client.secret"), jaas.secret("clientSecret")),
		Scope:        cmp.Or(p.text("sasl.oauthbearer.scope"), jaas.text("scope")),
		TLS:          jaas.tls(), // Kafka takes the endpoint's TLS settings from the module's options
		Extensions:   make(map[string]string),
	}
	o.TLS.TruststoreFile = cmp.Or(o.TLS.TruststoreFile, p.authorities("https.ca.location"))
	o.TLS.CA = cmp.Or(o.TLS.CA, p.secret("https.ca.pem"))

	_, url := p.lookup("sasl.oauthbearer.token.endpoint.url")
	if file, ok := strings.CutPrefix(url, "file:"); ok {
		o.Token = setting.FileSecret(p.resolve(strings.TrimPrefix(file, "//")))
	} else {
		o.TokenURL = setting.InlineSecret(url)
	}

	_, extensions := p.lookup("sasl.oauthbearer.extensions")
	for pair := range strings.SplitSeq(extensions, ",") {
		if name, value, ok := strings.Cut(pair, "="); ok {
			o.Extensions[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	for key, value := range jaas.values {
		if name, ok := strings.CutPrefix(key, "extension_"); ok {
			o.Extensions[name] = value
		}
	}
	return o
}

func (p *properties) kerberos(jaas *properties) KerberosOptions {
	if p.text("sasl.username") != "" {
		p.failf("sasl.mechanisms: the default, GSSAPI, takes no sasl.username; set PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	}
	o := KerberosOptions{
		Principal:       cmp.Or(jaas.text("principal"), p.text("sasl.kerberos.principal")),
		KeytabFile:      p.path("sasl.kerberos.keytab"),
		TicketCacheFile: jaas.resolve(strings.TrimPrefix(jaas.text("ticketCache"), "FILE:")),
		ConfigFile:      setting.Path(javaOption("java.security.krb5.conf")),
		ServiceName:     cmp.Or(jaas.text("serviceName"), p.text("sasl.kerberos.service.name")),
	}
	if jaas.choice("useKeyTab", "true", "false") == "true" {
		o.KeytabFile = cmp.Or(jaas.path("keyTab"), o.KeytabFile)
	}
	return o
}

// javaOption returns what KAFKA_OPTS gives Kafka's tools with -Dname=value.
func javaOption(name string) (last string) {
	for option := range strings.FieldsSeq(os.Getenv("KAFKA_OPTS")) {
		if value, ok := strings.CutPrefix(option, "-D"+name+"="); ok {
			last = strings.TrimPrefix(value, "=")
		}
	}
	return last
}

// prefix says what an error, if there is one, is about.
func prefix(subject string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", subject, err)
}
