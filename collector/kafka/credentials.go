package kafka

import (
	"errors"
	"fmt"
)

// credentials are the options with every file read. They never change.
type credentials struct {
	Security
	brokers []string
	tls     *tlsClient // nil for none
	login   login      // nil for none
	inputs  *watchedInputs
	// passwordHint is a reason why a password may not have been read as it was meant.
	passwordHint string
}

func (o Options) credentials() (*credentials, error) {
	c := &credentials{brokers: o.Brokers, inputs: new(watchedInputs)}
	if o.PropertiesFile == "" {
		return c, c.secure(o)
	}
	if o.TLS != nil || o.SASL != nil {
		return nil, errors.New("properties_file: give either this file or the tls and sasl blocks, not both")
	}
	content, err := c.inputs.bytes(o.PropertiesFile.ReadFileOrPipe)
	if err != nil {
		return nil, fmt.Errorf("properties_file: %w", err)
	}
	if err := c.secureWithProperties(o, content); err != nil {
		if errors.Is(err, errWrongPassword) {
			err = fmt.Errorf("%w%s", err, c.passwordHint)
		}
		return nil, fmt.Errorf("properties_file: %s: %w", o.PropertiesFile, err)
	}
	return c, nil
}

func (c *credentials) secureWithProperties(o Options, content []byte) error {
	file, err := parseProperties(o.PropertiesFile, content)
	if err != nil {
		return err
	}
	translated, err := file.options(c.inputs)
	if err != nil {
		return err
	}
	if len(c.brokers) == 0 {
		c.brokers = translated.Brokers
	}
	c.passwordHint = file.passwordHint
	return c.secure(translated)
}

func (c *credentials) secure(o Options) (err error) {
	if o.TLS != nil && (o.TLS.Enabled == nil || *o.TLS.Enabled) {
		if c.tls, err = o.TLS.load(c.inputs); err != nil {
			return fmt.Errorf("tls: %w", err)
		}
		c.TLS, c.Warnings = true, c.tls.warnings()
	}
	if o.SASL != nil {
		if c.login, err = o.SASL.load(c.inputs); err != nil {
			return fmt.Errorf("sasl: %w", err)
		}
		c.Mechanism = c.login.Name()
	}
	if !c.TLS && (c.Mechanism == mechanismPlain || c.Mechanism == mechanismOAuth) {
		c.Warnings = append(c.Warnings, c.Mechanism+" without TLS sends its secret over the network unencrypted")
	}
	return nil
}
