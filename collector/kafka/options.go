package kafka

import "lagwatch/internal/setting"

// Options say how to reach one cluster: with a properties file, or with the TLS
// and SASL blocks. A properties file is read into the same two blocks.
type Options struct {
	Brokers        []string     `koanf:"brokers"` // each may be a list; default: the properties file's
	PropertiesFile setting.Path `koanf:"properties_file"`
	TLS            *TLSOptions  `koanf:"tls"`  // nil for none; an empty block turns TLS on
	SASL           *SASLOptions `koanf:"sasl"` // nil for none
}

// TLSOptions say whom to trust and which certificate to show. With no CA and no
// truststore, the system's authorities are trusted.
type TLSOptions struct {
	Enabled *bool `koanf:"enabled"` // default true

	// PEM text, inline or in a file.
	CA   setting.Secret `koanf:"ca"`
	Cert setting.Secret `koanf:"cert"`
	Key  setting.Secret `koanf:"key"`

	// JKS, PKCS12 or PEM, told apart by content.
	TruststoreFile     setting.Path   `koanf:"truststore_file"` // may be a folder of PEM files
	TruststorePassword setting.Secret `koanf:"truststore_password"`
	KeystoreFile       setting.Path   `koanf:"keystore_file"`
	KeystorePassword   setting.Secret `koanf:"keystore_password"`
	KeyPassword        setting.Secret `koanf:"key_password"` // default: the keystore's

	ServerName         string `koanf:"server_name"`          // default: each broker's host
	SkipHostnameVerify bool   `koanf:"skip_hostname_verify"` // the chain is still verified
	InsecureSkipVerify bool   `koanf:"insecure_skip_verify"`
}

// SASLOptions say how to log in.
type SASLOptions struct {
	Mechanism string `koanf:"mechanism"`

	// For PLAIN and SCRAM.
	Username        string         `koanf:"username"`
	Password        setting.Secret `koanf:"password"`
	DelegationToken bool           `koanf:"delegation_token"` // they are a token's id and HMAC

	OAuth    OAuthOptions    `koanf:"oauth"`
	AWS      AWSOptions      `koanf:"aws"`
	Kerberos KerberosOptions `koanf:"kerberos"`
}

// OAuthOptions say where OAUTHBEARER gets its tokens: from an endpoint, with
// client credentials, or from a file that something else keeps fresh.
type OAuthOptions struct {
	TokenURL     setting.Secret    `koanf:"token_url"` // a URL can hold credentials
	ClientID     string            `koanf:"client_id"`
	ClientSecret setting.Secret    `koanf:"client_secret"`
	Scope        string            `koanf:"scope"`
	TLS          TLSOptions        `koanf:"tls"` // of the endpoint
	Token        setting.Secret    `koanf:"token"`
	Extensions   map[string]string `koanf:"extensions"`
}

// AWSOptions adjust the AWS SDK's credential chain for AWS_MSK_IAM.
type AWSOptions struct {
	Profile         string `koanf:"profile"`
	RoleARN         string `koanf:"role_arn"`
	RoleSessionName string `koanf:"role_session_name"`
	ExternalID      string `koanf:"external_id"`
	STSRegion       string `koanf:"sts_region"`
}

// KerberosOptions say where GSSAPI gets its tickets: with a keytab, or else from
// the cache that kinit fills.
type KerberosOptions struct {
	Principal       string       `koanf:"principal"`
	KeytabFile      setting.Path `koanf:"keytab_file"`
	TicketCacheFile setting.Path `koanf:"ticket_cache_file"` // default: $KRB5CCNAME, or /tmp/krb5cc_<uid>
	ConfigFile      setting.Path `koanf:"config_file"`       // default: $KRB5_CONFIG, or /etc/krb5.conf
	ServiceName     string       `koanf:"service_name"`      // default kafka
}
