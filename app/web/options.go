package web

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	toolkit "github.com/prometheus/exporter-toolkit/web"

	"lagwatch/internal/setting"
)

// Options are the web section of the configuration.
type Options struct {
	ListenAddress string `koanf:"listen_address"`
	// ExternalURL is where people reach the page, for links in alerts.
	ExternalURL string `koanf:"external_url"`
	// AdminToken lets its holder change silences. Without one nothing can be changed.
	AdminToken setting.Secret `koanf:"admin_token"`
	// ConfigFile is an exporter-toolkit web configuration: TLS and basic auth.
	ConfigFile setting.Path `koanf:"config_file"`
}

// DefaultOptions returns the documented defaults.
func DefaultOptions() Options { return Options{ListenAddress: "127.0.0.1:9308"} }

// Validate reports the first setting that cannot work.
func (o Options) Validate() error {
	_, port, splitErr := net.SplitHostPort(o.ListenAddress)
	if _, portErr := strconv.ParseUint(port, 10, 16); splitErr != nil || portErr != nil {
		return fmt.Errorf(`listen_address: %q is not a host and port; write 127.0.0.1:9308, or ":9308" for every interface`, o.ListenAddress)
	}
	if o.ExternalURL != "" && !isBaseURL(o.ExternalURL) {
		// The value is left out, since it may hold a password.
		return errors.New("external_url: write an address such as https://lagwatch.example.com, with no user, query or fragment")
	}
	if _, err := o.AdminToken.Reveal(); err != nil {
		return fmt.Errorf("admin_token_file: %w", err)
	}
	if o.ConfigFile == "" {
		return nil
	}
	// The toolkit would read anything, and wait on a pipe for ever.
	if _, err := o.ConfigFile.Read(setting.MaxFileBytes); err != nil {
		return fmt.Errorf("config_file: %w", err)
	}
	if err := toolkit.Validate(string(o.ConfigFile)); err != nil {
		// The YAML parser quotes a value that is in the wrong place, and it may be a password.
		cause := regexp.MustCompile("(?s) `.*?`").ReplaceAllString(err.Error(), "")
		return fmt.Errorf("config_file: %s is not a usable web configuration: %s", o.ConfigFile, cause)
	}
	return nil
}

func isBaseURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" &&
		u.User == nil && !strings.ContainsAny(text, "?#")
}
