package collector

import (
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/logs"
)

const (
	kafkaTieredKey      = "remote.storage.enable"
	redpandaUploadKey   = "redpanda.remote.write"
	redpandaDownloadKey = "redpanda.remote.read"
)

// topicConfigKeys returns the settings that configValues.retention reads.
func topicConfigKeys(clusterID string) []string {
	keys := []string{"retention.ms", "retention.bytes", "cleanup.policy"}
	if strings.HasPrefix(clusterID, "redpanda.") {
		return append(keys, redpandaUploadKey, redpandaDownloadKey)
	}
	return append(keys, kafkaTieredKey)
}

// configValues are the settings of one topic or broker.
type configValues []kmsg.DescribeConfigsResponseResourceConfig

func (c configValues) text(key string) (string, bool) {
	for i := range c {
		if c[i].Name == key && c[i].Value != nil {
			return *c[i].Value, true
		}
	}
	return "", false
}

func (c configValues) isTrue(key string) bool {
	text, _ := c.text(key)
	return strings.EqualFold(text, "true")
}

// limit reads a setting in which a negative number means no limit.
func (c configValues) limit(key string) logs.Maybe[int64] {
	text, _ := c.text(key)
	if n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil && n >= 0 {
		return logs.Some(n)
	}
	return logs.Maybe[int64]{}
}

func (c configValues) duration(key string, unit time.Duration) logs.Maybe[time.Duration] {
	if n := c.limit(key); n.Known && n.Value < int64(logs.Forever/unit) {
		return logs.Some(time.Duration(n.Value) * unit)
	}
	return logs.Maybe[time.Duration]{}
}

func (c configValues) retention() logs.Retention {
	_, known := c.text("retention.ms")
	policy, hasPolicy := c.text("cleanup.policy")
	_, redpanda := c.text(redpandaUploadKey)
	retention := logs.Retention{
		Known: known, Compacted: strings.Contains(policy, "compact"),
		Tiered: c.isTrue(kafkaTieredKey) || c.isTrue(redpandaUploadKey) || c.isTrue(redpandaDownloadKey),
		// Redpanda deletes from its disks by its own clock, but from a bucket by timestamps.
		ByArrival: redpanda && !c.isTrue(redpandaUploadKey),
	}
	if known && (!hasPolicy || strings.Contains(policy, "delete")) {
		retention.Time, retention.Bytes = c.duration("retention.ms", time.Millisecond), c.limit("retention.bytes")
	}
	return retention
}
