//go:build e2e

package e2e

import (
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"testing"

	"lagwatch/alert/notify/notifytest"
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

// checkThroughRelay runs check --notify with three receivers that share an account and have two recipients each.
func checkThroughRelay(t *testing.T, password string) (harness.Result, notifytest.Record) {
	dir, authority := t.TempDir(), kafkatest.NewAuthority("mail")
	relay := &notifytest.Relay{TLS: authority.Issue("smtp", kafkatest.Loopback).Server(nil), Password: emailPassword}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go relay.Serve(conn)
		}
	}()

	var config strings.Builder
	fmt.Fprintf(&config, "clusters: [{brokers: [%q]}]\nreceivers:\n", alertCluster(t, "billing").Brokers())
	authorityFile := harness.WriteFile(t, dir, "ca.pem", authority.ChainPEM())
	for _, name := range []string{"ops", "data", "web"} {
		fmt.Fprintf(&config, `
  - name: %[1]s
    ca_file: %[2]s
    email: {server: %[3]q, tls: implicit, username: lagwatch, password: %[4]s, from: lagwatch@example.com, to: [%[1]s1@example.com, %[1]s2@example.com]}`,
			name, authorityFile, listener.Addr(), password)
	}
	result := harness.RunLagwatch(t, "check", "--notify", "--config", harness.WriteFile(t, dir, "lagwatch.yaml", config.String()))
	return result, relay.Record()
}

func TestCheckSendsEmailOnOneConnectionAtATime(t *testing.T) {
	t.Parallel()
	result, record := checkThroughRelay(t, emailPassword)
	if result.Code != 0 || len(record.Delivered) != 6 || record.MostAtOnce != 1 {
		t.Errorf("got %+v and %+v", record, result)
	}
}

func TestCheckTriesAWrongEmailPasswordOnceAndReportsItForEveryRecipient(t *testing.T) {
	t.Parallel()
	result, record := checkThroughRelay(t, "mistyped")
	if result.Code == 0 || record.FailedLogins != 1 || strings.Count(result.Stdout, "AUTH failed: 535") != 6 {
		t.Errorf("got %+v and %+v", record, result)
	}
}
