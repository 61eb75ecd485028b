package web

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/engine"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/collector/lagtest"
	"lagwatch/internal/setting"
)

// stopConsumer polls until a group with no members is late.
func (r rig) stopConsumer(c *lagtest.Cluster) *lagtest.Topic {
	orders := c.Topic("orders", 1)
	orders.Produce(0, 10)
	c.Group("billing").CatchUp(orders)
	for range 60 {
		orders.Produce(0, 10)
		r.poll(c)
	}
	return orders
}

func TestThePageSaysThatARevokedReceiverGetsNothing(t *testing.T) {
	chat := notify.Receiver{Name: "chat", Slack: &notify.Slack{URL: setting.InlineSecret(answering(t, http.StatusNotFound, nil))}}
	r, c := newRig(t, notify.Receivers{chat}, "prod"), newCluster("prod", time.Hour)
	r.stopConsumer(c)
	r.await("/", "<b>Alerts are not reaching chat.</b> It has been failing for ")
	r.expect("/api/v1/receivers", http.StatusOK, `"failing_since":"`, "HTTP 404")

	config := engine.Config{Options: route.DefaultOptions(), Receivers: notify.Receivers{chat}, Clusters: []string{c.Name}}
	config.Rules = []alert.Rule{{Name: "ReceiverFailing", For: new(time.Duration)}}
	must(t, r.sources.Alerts.Configure(config))
	r.await("/alerts?cluster=prod", `ReceiverFailing</b> <span class="on">chat</span>`)
}

func TestAnAlertThatIsSentBecauseAGraverOneIsSilencedIsShownAsSentAndCounted(t *testing.T) {
	ops := notify.Receiver{Name: "ops", Webhook: &notify.Webhook{URL: setting.InlineSecret(answering(t, http.StatusOK, nil))}}
	r, c := newRig(t, notify.Receivers{ops}, "prod"), newCluster("prod", time.Hour)
	_, err := r.sources.Alerts.AddSilences(route.Silence{Matchers: []route.Matcher{{Name: "alertname", Value: "DataLost"}}, EndsAt: time.Now().Add(time.Hour)})
	must(t, err)
	orders := r.stopConsumer(c)
	r.await("/alerts", "ops: sent")
	orders.DeleteBefore(0, 50)
	r.poll(c)
	r.await("/alerts", ">Silenced<")
	if page := r.expect("/alerts", http.StatusOK, "1 alert needs attention", "ConsumerStopped", "ops: only ConsumerStopped sent"); strings.Contains(page, "Held back") {
		t.Errorf("got %s", page)
	}
}
