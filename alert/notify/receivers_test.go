package notify

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lagwatch/internal/outbound"
	"lagwatch/internal/setting"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// kinds are those that take HTTP.
func kinds() []string {
	return []string{"slack", "webhook", "alertmanager", "pagerduty", "teams", "discord"}
}

// receiverOf returns a receiver that is named after its kind. Every secret of it holds "s3cr3t".
func receiverOf(kind, base string) Receiver {
	url := setting.InlineSecret(strings.Replace(base, "//", "//user:s3cr3tA@", 1) + "/T01/s3cr3tB%2Bs3cr3tC?sig=s3cr3tD")
	headers := Headers{"X-Token": setting.InlineSecret("Bearer s3cr3tE")}
	r := map[string]Receiver{
		"slack":        {Slack: &Slack{URL: url}},
		"webhook":      {Webhook: &Webhook{URL: url, Headers: headers, Secret: setting.InlineSecret("s3cr3t-F")}},
		"alertmanager": {Alertmanager: &Alertmanager{URL: url, Headers: headers}},
		"pagerduty":    {PagerDuty: &PagerDuty{URL: url, RoutingKey: setting.InlineSecret("s3cr3tG")}},
		"teams":        {Teams: &Teams{URL: url}},
		"discord":      {Discord: &Discord{URL: url}},
		"email":        {Email: &Email{Server: strings.TrimPrefix(base, "http://"), TLS: noTLS, From: "lagwatch@example.com", To: []string{"ops@example.com"}}},
	}[kind]
	r.Name = kind
	return r
}

func forEachKind(t *testing.T, test func(t *testing.T, kind string)) {
	for _, kind := range kinds() {
		t.Run(kind, func(t *testing.T) { test(t, kind) })
	}
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// sample returns a message with one firing alert for each group.
func sample(groups ...string) *Message {
	m := &Message{ID: NewID(), ExternalURL: "https://lagwatch.example.com"}
	for _, group := range groups {
		m.Alerts = append(m.Alerts, Alert{
			Identity: Identity{Name: "RetentionRisk", Severity: Warning, Cluster: "prod", Group: group, Topic: "orders"},
			Details: Details{
				Summary: "Unread data has used 60% of the topic's time limit.", At: time.Date(2026, 3, 2, 9, 5, 0, 0, time.UTC),
				Lag: new(int64(1200)), Age: new(36 * time.Minute), Headroom: new(24 * time.Minute), RetentionNear: true, Advice: "Restart it.",
				Partitions: []Partition{{3, "lag 700", group, "/10.0.0.7"}, {1, "lag 400", group, group}, {0, "lag 100", "", ""}},
			},
			StartsAt: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC), Thread: m.ID,
			Link: "https://lagwatch.example.com/group?cluster=prod&name=x", RunbookURL: "https://wiki.example.com/Risk_(kafka)",
		})
	}
	return m
}

func sendOnce(t *testing.T, r Receiver, m *Message) Outcome {
	t.Helper()
	must(t, Receivers{r}.Validate())
	connection, err := new(Connector).Connect(r)
	must(t, err)
	defer connection.Close()
	return connection.Send(t.Context(), 0, m)
}

func TestEveryReceiverTellsWhatSinceWhenHowLongAndWho(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind string) {
		var body []byte
		server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
			if body, _ = io.ReadAll(r.Body); r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" || !json.Valid(body) {
				t.Errorf("got %s with %v", r.Method, r.Header)
			}
			if kind == "discord" && r.URL.RawQuery != "sig=s3cr3tD&wait=true" || kind == "alertmanager" && !strings.HasSuffix(r.URL.Path, "/api/v2/alerts") {
				t.Errorf("got %s", r.URL)
			}
		})
		if f := sendOnce(t, receiverOf(kind, server.URL), sample("billing")); f.Result != Delivered {
			t.Fatal(f)
		}
		for _, want := range []string{
			"RetentionRisk", "billing", "orders", "60% of the topic's", "Since 2026-03-02 09:00:00 UTC", "deleted in 24m",
			"Partition 3: lag 700", "/10.0.0.7", "Restart it.", "https://lagwatch.example.com/group", "https://wiki.example.com/Risk",
		} {
			if !strings.Contains(string(body), want) {
				t.Errorf("%q is not in %s", want, body)
			}
		}
	})
}

func TestEveryReceiverTellsAnAnswerThatBlamesTheMessageFromOneThatDoesNot(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind string) {
		for status, want := range map[int]Result{
			408: Retryable, 429: Retryable, 502: Retryable, 503: Retryable, 504: Unconfirmed, 400: Refused, 413: Permanent, 422: Permanent,
			302: Refused, 307: Refused, 401: Refused, 403: Refused, 404: Refused, 410: Refused, 500: Refused,
		} {
			server := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != "/moved" {
					w.Header().Set("Location", "/moved")
					http.Error(w, "channel_is_archived", status)
				}
			})
			f := sendOnce(t, receiverOf(kind, server.URL), sample("billing"))
			if f.Result != want || !strings.Contains(f.Reason, fmt.Sprint("HTTP ", status)) || !strings.Contains(f.Reason, "channel_is_archived") {
				t.Errorf("%d: got %+v", status, f)
			}
		}
	})
}

func TestNoReceiversErrorShowsItsAddressOrASecret(t *testing.T) {
	faults := map[string]http.HandlerFunc{
		"HTTP 400": func(w http.ResponseWriter, r *http.Request) {
			escaped, _ := json.Marshal([]any{r.Host, r.RequestURI, r.URL.Path, r.Header["X-Token"], r.Header["Authorization"]})
			http.Error(w, strings.ReplaceAll(string(escaped), "/", `\/`), http.StatusBadRequest)
		},
		"HTTP 422": func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			http.Error(w, "\x1b[2J"+string(body[len(body)-60:]), http.StatusUnprocessableEntity)
		},
		"EOF": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"no answer within 500ms": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
		"dial tcp": nil,
	}
	results := map[string]Result{
		"HTTP 400": Refused, "HTTP 422": Permanent, "EOF": Unconfirmed, "no answer within 500ms": Unconfirmed, "dial tcp": Retryable,
	}
	forEachKind(t, func(t *testing.T, kind string) {
		for want, fault := range faults {
			server := serve(t, fault)
			receiver := receiverOf(kind, server.URL)
			if fault == nil {
				server.Close()
			} else if strings.HasSuffix(want, "500ms") {
				receiver.Timeout = 500 * time.Millisecond
			}
			f := sendOnce(t, receiver, sample("billing"))
			if !strings.Contains(f.Reason, want) || f.Result != results[want] {
				t.Fatalf("got %+v, want %q", f, want)
			}
			for _, secret := range []string{"s3cr3t", "127.0.0.1", "dXNlcjpzM2NyM3RB", "\x1b"} {
				if strings.Contains(f.Reason, secret) {
					t.Errorf("%q is in %q", secret, f.Reason)
				}
			}
		}
	})
}

func TestAnEndlessReplyIsCutOff(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadGateway)
		for err := error(nil); err == nil; {
			_, err = w.Write([]byte(strings.Repeat("more ", 1000)))
		}
	})
	receiver := receiverOf("slack", server.URL)
	receiver.Timeout = time.Hour
	if f := sendOnce(t, receiver, sample("billing")); f.Result != Retryable || len(f.Reason) > outbound.MaxReason {
		t.Errorf("got %v", f)
	}
}

func TestEveryReceiverVerifiesTLSAndTakesACustomAuthority(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	text := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	must(t, os.WriteFile(authority, []byte("\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n")), 0o600))

	forEachKind(t, func(t *testing.T, kind string) {
		receiver := receiverOf(kind, server.URL)
		if err := SendTest(t.Context(), receiver); err == nil || !strings.Contains(err.Error(), "certificate") {
			t.Errorf("an unknown authority gave %v", err)
		}
		receiver.CAFile = setting.Path(authority)
		must(t, SendTest(context.Background(), receiver))
	})
}

func TestTheTestMessageLeavesNothingOpenInPagerDuty(t *testing.T) {
	var events []map[string]any
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		var event map[string]any
		_ = json.NewDecoder(r.Body).Decode(&event)
		events = append(events, event)
	})
	must(t, SendTest(t.Context(), receiverOf("pagerduty", server.URL)))
	if len(events) != 2 || events[1]["event_action"] != "resolve" || events[0]["dedup_key"] != events[1]["dedup_key"] {
		t.Errorf("got %v", events)
	}
}

func TestABadReceiverIsRefusedWithItsKeyAndNoSecret(t *testing.T) {
	secret := setting.InlineSecret
	url := secret("http://receiver.test/s3cr3t")
	hook := func(w Webhook) Receivers { w.URL = url; return Receivers{{Name: "a", Webhook: &w}} }
	email := func(change func(*Email)) Receivers {
		e := Email{Server: "smtp.test", Username: "u", Password: secret("s3cr3t"), From: "a@example.com", To: []string{"b@example.com"}}
		change(&e)
		return Receivers{{Name: "a", Email: &e}}
	}
	for want, receivers := range map[string]Receivers{
		"[0].name: missing":                   {{Slack: &Slack{URL: url}}},
		`[1].name: "a" is taken`:              append(hook(Webhook{}), hook(Webhook{})...),
		"[0]: give exactly one of":            {{Name: "a"}},
		"exactly one of":                      {{Name: "a", Slack: &Slack{URL: url}, Teams: &Teams{URL: url}}},
		"[0].slack.url: missing":              {{Name: "a", Slack: &Slack{}}},
		"[0].teams.url: not a web address":    {{Name: "a", Teams: &Teams{URL: secret("receiver.test/s3cr3t")}}},
		"[0].discord.url_file: open":          {{Name: "a", Discord: &Discord{URL: setting.FileSecret("absent")}}},
		"put the address itself under url":    {{Name: "a", Discord: &Discord{URL: setting.FileSecret("/etc/https:/receiver.test/s3cr3t")}}},
		"[0].alertmanager.urls[1]: not a web": {{Name: "a", Alertmanager: &Alertmanager{URLs: []setting.Secret{url, secret("s3cr3t")}}}},
		"[0].pagerduty.routing_key: missing":  {{Name: "a", PagerDuty: &PagerDuty{URL: url}}},
		"[0].ca_file: ":                       {{Name: "a", CAFile: "options.go", Slack: &Slack{URL: url}}},
		"[0].webhook.secret: what follows":    hook(Webhook{Secret: secret("whsec_s3cr3t!")}),
		"[0].webhook.headers.X: ":             hook(Webhook{Headers: Headers{"X": secret("s3cr3t\nY: 1")}}),
		"[0].webhook.template: ":              hook(Webhook{Template: secret("{{ .Alerts")}),
		"[0].email.server: write":             email(func(e *Email) { e.Server = "smtp://u:s3cr3t@smtp.test:587" }),
		"email.server: write a":               email(func(e *Email) { e.Server = "smtp.test:99999" }),
		"[0].email.tls: \"true\" is not":      email(func(e *Email) { e.TLS = "true" }),
		"password in the clear":               email(func(e *Email) { e.TLS = "none" }),
		"[0].email.from: ":                    email(func(e *Email) { e.From = "a@example.com\r\nBcc: c@example.com" }),
		"[0].email.to: missing":               email(func(e *Email) { e.To = nil }),
		"[0].email.to[0]: ":                   email(func(e *Email) { e.To = []string{"a@example.com, b@example.com"} }),
		"[0].email.username: missing":         email(func(e *Email) { e.Username = "" }),
		"[0].email.password: missing":         email(func(e *Email) { e.Password = secret("") }),
		"can't evaluate field Nope":           hook(Webhook{Template: secret("{{ .Nope }}")}),
	} {
		if err := receivers.Validate(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
