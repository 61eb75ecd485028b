//go:build e2e

package e2e

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"lagwatch/collector/kafka/kafkatest"
	"lagwatch/test/harness"
)

const emailPassword = "s3cr3t-pass"

// startSecureMailpit starts a server that requires a login and the given kind of
// encryption, and returns it with its authority's file.
func startSecureMailpit(t *testing.T, encryption string) (*harness.Mailpit, string) {
	dir, authority := t.TempDir(), kafkatest.NewAuthority("mail")
	server := authority.Issue("smtp", kafkatest.Loopback)
	return harness.StartMailpit(t, encryption,
		"--smtp-tls-cert", harness.WriteFile(t, dir, "cert.pem", server.ChainPEM()),
		"--smtp-tls-key", harness.WriteFile(t, dir, "key.pem", server.KeyPEM()),
		"--smtp-auth-file", harness.WriteFile(t, dir, "logins", "lagwatch:"+emailPassword+"\n"),
	), harness.WriteFile(t, dir, "ca.pem", authority.ChainPEM())
}

func emailReceiver(server *harness.Mailpit, keys string) string {
	return fmt.Sprintf(`email: {server: %q, from: "Lag Watch <lagwatch@example.com>", to: [ops@example.com], %s}`, server.Address, keys)
}

func TestAnIncidentArrivesAsOneEmailThreadThroughAnOutage(t *testing.T) {
	t.Parallel()
	const group = "<b>=?utf-8?q?fine?=</b>\r\nBcc: other@example.com"
	server, authority := startSecureMailpit(t, "--smtp-require-starttls")
	cluster := alertCluster(t, group)
	receiver := emailReceiver(server, "username: lagwatch, password: "+emailPassword) + ", ca_file: " + authority
	daemon := harness.StartLagwatch(t, alertConfig(cluster, "200ms", receiver, alertBehind)).AwaitReady()

	cluster.Commit(group, "orders", 4)
	daemon.AwaitMetrics("the email", func(m harness.Metrics) error { return m.Is(1, "lagwatch_notifications_total", "result=sent") })
	server.Stop()
	cluster.Commit(group, "orders", 10)
	daemon.AwaitMetrics("a failure", func(m harness.Metrics) error {
		return m.Between(1, math.Inf(1), "lagwatch_notifications_total", "result=failed")
	})
	server.Start()

	emails := server.AwaitEmails(2)
	firing, resolve := emails[0], emails[1]
	const about = ` Behind on test · <b>=?utf-8?q?fine?=</b>\r\nBcc: other@example.com on orders`
	if firing.Subject != "[Warning]"+about || resolve.Subject != "[Resolved]"+about || firing.Header["Bcc"] != nil {
		t.Errorf("got %+v and %+v", firing, resolve)
	}
	if id := firing.Header["Message-Id"]; len(id) != 1 || !slices.Equal(resolve.Header["In-Reply-To"], id) || !slices.Equal(resolve.Header["References"], id) {
		t.Errorf("%v does not reply to %v", resolve.Header, firing.Header)
	}
	if firing.Username != "lagwatch" || !strings.Contains(firing.Text, "lag is 6 records") || !strings.Contains(firing.HTML, "<code>&lt;b&gt;=?utf-8") {
		t.Errorf("got %+v", firing)
	}
	if logs := daemon.Logs(); strings.Contains(logs, emailPassword) {
		t.Errorf("the password is in the log:\n%s", logs)
	}
}

func TestCheckSendsAnEmailOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	cluster, plain := alertCluster(t, "billing"), harness.StartMailpit(t)
	starttls, starttlsAuthority := startSecureMailpit(t, "--smtp-require-starttls")
	implicit, implicitAuthority := startSecureMailpit(t, "--smtp-require-tls")
	const login, took = "username: lagwatch, password: " + emailPassword, "ops took a test message"
	for _, test := range []struct{ receiver, want string }{
		{emailReceiver(starttls, login) + ", ca_file: " + starttlsAuthority, took},
		{emailReceiver(implicit, login+", tls: implicit") + ", ca_file: " + implicitAuthority, took},
		{emailReceiver(plain, "tls: none"), took},
		{emailReceiver(starttls, login+"-wrong") + ", ca_file: " + starttlsAuthority, "535"},
		{emailReceiver(starttls, login), "unknown authority"},
		{emailReceiver(implicit, login+", tls: implicit"), "unknown authority"},
		{emailReceiver(plain, login), "does not support STARTTLS"},
	} {
		config := harness.WriteFile(t, t.TempDir(), "lagwatch.yaml", alertConfig(cluster, "1s", test.receiver, ""))
		result := harness.RunLagwatch(t, "check", "--notify", "--config", config)
		output := strings.Join(strings.Fields(result.Stdout+result.Stderr), " ")
		if !strings.Contains(output, test.want) || strings.Contains(output, emailPassword) || (result.Code == 0) != (test.want == took) {
			t.Errorf("%s: want %q, got %+v", test.receiver, test.want, result)
		}
	}
	for _, server := range []*harness.Mailpit{plain, starttls, implicit} {
		if emails := server.AwaitEmails(1); len(emails) != 1 || !strings.Contains(emails[0].Subject, "LagwatchTest") {
			t.Errorf("got %+v", emails)
		}
	}
}
