//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"lagwatch/test/harness"
)

// slackTexts returns the title and text of each message so far.
func slackTexts(t *testing.T, channel *harness.Receiver) (all string) {
	for _, request := range channel.Requests() {
		var message struct {
			Attachments []struct{ Title, Text string }
		}
		harness.Must(t, json.Unmarshal(request.Body, &message))
		all += message.Attachments[0].Title + "\n" + message.Attachments[0].Text + "\n"
	}
	return all
}

func TestTheAlertmanagerExampleRoutesByTeamAndShowsTheEvidence(t *testing.T) {
	t.Parallel()
	dir, address := t.TempDir(), harness.FreeAddress(t)
	platform, payments := harness.StartReceiver(t), harness.StartReceiver(t)
	harness.WriteFile(t, dir, "platform-slack", platform.URL)
	harness.WriteFile(t, dir, "payments-slack", payments.URL)
	local := strings.NewReplacer("/run/secrets", dir, "group_wait: 30s", "group_wait: 0s\n  group_interval: 1s")
	for _, name := range []string{"alertmanager.yml", "lagwatch.tmpl"} {
		content, err := os.ReadFile("../../configs/alertmanager/" + name)
		harness.Must(t, err)
		harness.WriteFile(t, dir, name, local.Replace(string(content)))
	}
	harness.Start(t, harness.Need(t, "prometheus-alertmanager", "prometheus-alertmanager"),
		"--config.file", dir+"/alertmanager.yml", "--storage.path", dir, "--web.listen-address", address, "--cluster.listen-address=")

	const unowned = "<!channel> @here"
	cluster := alertCluster(t, "payments-api", unowned)
	cluster.Produce("orders", 0, 5)
	harness.StartLagwatch(t, alertConfig(cluster, "500ms", fmt.Sprintf("alertmanager: {url: %q}", "http://"+address), alertBehind+`
teams: [{name: payments, groups: payments-.*, runbook_url: "https://wiki.example.com/payments"}]`))
	says := func(channel *harness.Receiver, parts ...string) {
		for _, part := range parts {
			harness.Eventually(t, part, func() error {
				if all := slackTexts(t, channel); !strings.Contains(all, part) {
					return fmt.Errorf("the channel has %q", all)
				}
				return nil
			})
		}
	}
	says(payments, "Warning: Behind on test\n`payments-api` on `orders`: lag is 5", "|Open in lagwatch> <https://wiki.example.com/payments|Runbook>")
	says(platform, "`&lt;!channel&gt; @\u200bhere` on `orders`")
	cluster.Commit("payments-api", "orders", 15)
	says(payments, "Resolved: Behind on test\nResolved: `payments-api` on `orders`")
	if own, rest := slackTexts(t, payments), slackTexts(t, platform); strings.Contains(own, "channel") || strings.Contains(rest, "payments") {
		t.Errorf("a channel heard another's alert:\n%s\n%s", own, rest)
	}
}
