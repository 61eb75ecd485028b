package cli

import (
	"strings"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/kafka"
)

// kafkaTools says how Kafka's own tools reach a cluster.
type kafkaTools struct {
	bootstrap, properties string
	placeholder           bool // the user has yet to write the properties file
	settingsUnknown       bool // the cluster may need one
}

// newKafkaTools prefers the addresses that the user gave, which a properties file may hold instead.
func newKafkaTools(report *health.Report, connection kafka.Options) kafkaTools {
	t := kafkaTools{bootstrap: strings.Join(connection.Brokers, ","), properties: string(connection.PropertiesFile)}
	if t.bootstrap == "" && len(report.Brokers) > 0 {
		t.bootstrap = report.Brokers[0].Address
	}
	if t.properties == "" && (connection.TLS != nil || connection.SASL != nil) {
		t.properties, t.placeholder = wording.PropertiesFile, true
	}
	return t
}

func (t kafkaTools) flags() []string {
	if t.properties == "" {
		return []string{"--bootstrap-server", t.bootstrap}
	}
	return []string{"--bootstrap-server", t.bootstrap, "--command-config", t.properties}
}

// caveat says what the commands lack, or is empty.
func (t kafkaTools) caveat() string {
	switch {
	case t.placeholder:
		return wording.AboutPropertiesFile
	case t.settingsUnknown:
		return "If the cluster needs TLS or SASL, add --command-config FILE."
	}
	return ""
}
