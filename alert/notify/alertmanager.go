package notify

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"lagwatch/internal/setting"
)

const (
	// RefreshInterval is how often Alertmanager must hear of an alert that still fires.
	RefreshInterval = time.Minute
	// RefreshResolvedFor is how long it goes on hearing of one that was resolved.
	RefreshResolvedFor = 5 * time.Minute

	alertmanagerLease = 4 * RefreshInterval
	alertmanagerBatch = 256
	alertmanagerPath  = "/api/v2/alerts"
)

// Alertmanager is every replica of one Alertmanager cluster.
type Alertmanager struct {
	URL     setting.Secret   `koanf:"url"` // for a single replica
	URLs    []setting.Secret `koanf:"urls"`
	Headers Headers          `koanf:"headers"`
}

func (a *Alertmanager) protocol() protocol {
	var addresses []address
	if a.URL.IsSet() || len(a.URLs) == 0 {
		addresses = append(addresses, address{"url", a.URL})
	}
	for i, url := range a.URLs {
		addresses = append(addresses, address{fmt.Sprintf("urls[%d]", i), url})
	}
	return protocol{
		kind: "alertmanager", addresses: addresses, headers: a.Headers, render: renderAlertmanager,
		prepare: func(request *http.Request, _ string, _ []byte) error {
			request.URL.Path = strings.TrimSuffix(strings.TrimRight(request.URL.Path, "/"), alertmanagerPath) + alertmanagerPath
			return nil
		},
	}
}

// wireAlert is an alert in Alertmanager's API.
type wireAlert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL"`
}

func (a *Alert) wire() wireAlert {
	return wireAlert{a.LabelSet(), a.annotations(), a.StartsAt.UTC(), a.EndsAt.UTC(), a.Link}
}

// renderAlertmanager starts the lease at delivery, however long the message waited.
func renderAlertmanager(m *Message) []part {
	return inBatches(m, alertmanagerBatch, func(alerts []Alert) ([]byte, error) {
		batch := make([]wireAlert, len(alerts))
		for i := range alerts {
			if batch[i] = alerts[i].wire(); alerts[i].firing() {
				batch[i].EndsAt = time.Now().Add(alertmanagerLease).UTC()
			}
		}
		return json.Marshal(batch)
	})
}
