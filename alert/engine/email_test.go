package engine

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/notify/notifytest"
	"lagwatch/collector/kafka/kafkatest"
	"lagwatch/internal/setting"
)

const rightPassword = "right"

// mailroom is a world whose email goes to a relay in memory.
type mailroom struct {
	*world
	relay     *notifytest.Relay
	authority setting.Path
	sessions  sync.WaitGroup
}

// inMailroom starts a relay that takes the given time to accept each email.
func inMailroom(t *testing.T, delay time.Duration, test func(*testing.T, *mailroom)) {
	rule := behind("lag > 50")
	rule.Severity = notify.Critical
	inWorld(t, []alert.Rule{rule, off("ConsumerStalled"), off("ReceiverFailing")}, func(w *world) {
		authority := kafkatest.NewAuthority("test")
		m := &mailroom{
			world:     w,
			relay:     &notifytest.Relay{TLS: authority.Issue("smtp", kafkatest.Loopback).Server(nil), Password: rightPassword, Delay: delay},
			authority: setting.Path(filepath.Join(w.t.TempDir(), "ca.pem")),
		}
		must(w.t, os.WriteFile(string(m.authority), []byte(authority.ChainPEM()), 0o600))
		w.stop()
		w.transport, w.config.GroupWait, w.config.Receivers = m, 0, nil
		w.start()
		w.healthy("billing")
		defer func() {
			w.stop()
			w.stop = func() {}
			m.sessions.Wait()
		}()
		test(w.t, m)
	})
}

func (m *mailroom) status(name string) alert.ReceiverStatus {
	all := m.Receivers()
	return all[slices.IndexFunc(all, func(s alert.ReceiverStatus) bool { return s.Name == name })]
}

// DialContext reaches the relay on every port but 1, where nothing ever answers.
func (m *mailroom) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	if strings.HasSuffix(address, ":1") {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	client, server := net.Pipe()
	m.sessions.Go(func() { m.relay.Serve(server) })
	return addressedPipe{client}, nil
}

// addressedPipe has a local address, as a TCP connection does.
type addressedPipe struct{ net.Conn }

func (addressedPipe) LocalAddr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 50000}
}

// team returns a receiver that writes to name0@example.com, name1@example.com and so on. All teams use one account.
func (m *mailroom) team(name, password string, recipients int) notify.Receiver {
	email := &notify.Email{Server: "127.0.0.1:465", Username: "lagwatch", Password: setting.InlineSecret(password), From: name + "@example.com"}
	for i := range recipients {
		email.To = append(email.To, fmt.Sprintf("%s%d@example.com", name, i))
	}
	return notify.Receiver{Name: name, CAFile: m.authority, Email: email}
}

// alert configures the receivers while an alert fires, so that each is owed one message.
func (m *mailroom) alert(receivers ...notify.Receiver) {
	if len(m.Alerts()) == 0 {
		m.poll(m.produce)
	}
	m.receivers(receivers...)
}

// expectOneEmailEach checks that the receivers' recipients, and no others, have had exactly one email.
func (m *mailroom) expectOneEmailEach(receivers ...notify.Receiver) {
	m.t.Helper()
	var want []string
	for _, r := range receivers {
		want = append(want, r.Email.To...)
	}
	got := m.relay.Record().Delivered
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		m.t.Fatalf("emails went to %q, want %q; the statuses are %+v", got, want, m.Receivers())
	}
}

func TestReceiversOfOneAccountTakeTurnsWithoutTimingOut(t *testing.T) {
	inMailroom(t, 10*time.Second, func(t *testing.T, m *mailroom) {
		ops, data := m.team("ops", rightPassword, 6), m.team("data", rightPassword, 3)
		data.Email.Username = "LagWatch"
		m.alert(ops, data)
		m.wait(90 * time.Second)
		m.expectOneEmailEach(ops, data)
		if most := m.relay.Record().MostAtOnce; most != 1 {
			t.Errorf("%d connections were open at once", most)
		}
		if failed := m.status("ops").Failed + m.status("data").Failed; failed != 0 {
			t.Errorf("%d attempts failed", failed)
		}
	})
}

func TestAnotherAccountOrServerIsNotWaitedFor(t *testing.T) {
	inMailroom(t, 10*time.Second, func(_ *testing.T, m *mailroom) {
		silent, ops, data := m.team("silent", rightPassword, 3), m.team("ops", rightPassword, 1), m.team("data", rightPassword, 1)
		silent.Email.Server = "127.0.0.1:1"
		data.Email.Username = "data"
		m.alert(silent, ops, data)
		m.wait(10 * time.Second)
		m.expectOneEmailEach(ops, data)
	})
}

func TestEmailsThatWaitForTheirTurnHoldUpNoShutdownAndAreKept(t *testing.T) {
	inMailroom(t, 0, func(t *testing.T, m *mailroom) {
		ops := m.team("ops", rightPassword, 6)
		ops.Email.Server = "127.0.0.1:1"
		m.alert(ops)
		m.wait(time.Second)
		began := time.Now()
		m.stop()
		if took := time.Since(began); took != 0 {
			t.Errorf("the shutdown took %s on the fake clock", took)
		}

		ops = m.team("ops", rightPassword, 6)
		m.config.Receivers = notify.Receivers{ops}
		m.start()
		m.poll()
		m.expectOneEmailEach(ops)
	})
}

func TestAReloadNeitherRepeatsWaitingEmailsNorOpensASecondConnection(t *testing.T) {
	inMailroom(t, 10*time.Second, func(t *testing.T, m *mailroom) {
		ops := m.team("ops", rightPassword, 6)
		m.alert(ops)
		m.wait(time.Second)
		m.receivers(ops)
		m.wait(time.Hour)
		record := m.relay.Record()
		if len(record.Delivered) != 6 || record.MostAtOnce != 1 {
			t.Errorf("got %+v", record)
		}
		if s := m.status("ops"); s.Sent != 6 || s.Failed != 0 {
			t.Errorf("got %+v", s)
		}
	})
}

func TestEmailsThatWaitForASilentServerMoveToTheCorrectedOne(t *testing.T) {
	inMailroom(t, 0, func(_ *testing.T, m *mailroom) {
		mistyped, corrected := m.team("ops", rightPassword, 6), m.team("ops", rightPassword, 6)
		mistyped.Email.Server = "127.0.0.1:1"
		m.alert(mistyped)
		m.wait(time.Second)
		m.receivers(corrected)
		m.wait(16 * time.Second)
		m.expectOneEmailEach(corrected)
	})
}

func TestAWrongPasswordIsTriedOnceInFiveMinutesByAllWhoShareIt(t *testing.T) {
	inMailroom(t, 0, func(t *testing.T, m *mailroom) {
		ops, data := m.team("ops", "wrong", 6), m.team("data", "wrong", 3)
		m.alert(ops, data)
		m.wait(time.Minute)
		m.alert(ops, data) // A reload does not end the pause.
		m.wait(4*time.Minute - time.Second)
		if record := m.relay.Record(); record.Connections != 1 || record.FailedLogins != 1 {
			t.Errorf("within five minutes, got %+v", record)
		}
		for _, s := range m.Receivers() {
			if s.FailingSince.IsZero() || !strings.Contains(s.LastError, "535") {
				t.Errorf("got %+v", s)
			}
		}
		m.wait(time.Minute)
		if logins := m.relay.Record().FailedLogins; logins != 2 {
			t.Errorf("within six minutes, %d logins failed", logins)
		}
	})
}

func TestOneTeamsWrongPasswordDoesNotPauseAnothersRightOne(t *testing.T) {
	inMailroom(t, 0, func(t *testing.T, m *mailroom) {
		right := m.team("ops", rightPassword, 2)
		m.alert(m.team("data", "wrong", 2), m.team("web", "outdated", 2))
		m.wait(time.Minute)
		m.alert(m.team("data", "wrong", 2), m.team("web", "outdated", 2), right)
		m.wait(0)
		m.expectOneEmailEach(right)
		m.wait(time.Minute)
		if logins := m.relay.Record().FailedLogins; logins != 2 {
			t.Errorf("two wrong passwords were tried %d times", logins)
		}
	})
}

func TestAPasswordCorrectedByAReloadIsTriedAtOnce(t *testing.T) {
	inMailroom(t, 0, func(_ *testing.T, m *mailroom) {
		m.alert(m.team("ops", "wrong", 6))
		m.wait(3 * time.Hour)
		corrected := m.team("ops", rightPassword, 6)
		m.receivers(corrected)
		m.wait(time.Second)
		m.expectOneEmailEach(corrected)
	})
}

func TestAPasswordCorrectedInItsFileIsTriedWithinAMinute(t *testing.T) {
	inMailroom(t, 0, func(t *testing.T, m *mailroom) {
		file := filepath.Join(t.TempDir(), "password")
		must(t, os.WriteFile(file, []byte("wrong"), 0o600))
		ops := m.team("ops", "", 6)
		ops.Email.Password = setting.FileSecret(setting.Path(file))
		m.alert(ops)
		m.wait(2 * time.Minute)
		must(t, os.WriteFile(file, []byte(rightPassword), 0o600))
		m.wait(time.Minute)
		m.expectOneEmailEach(ops)
	})
}

func TestARefusedAddressIsTriedOnceInFiveMinutesAndDelaysNoOther(t *testing.T) {
	for role, refused := range map[string]string{"recipient": "data0@example.com", "sender": "data@example.com"} {
		t.Run(role, func(t *testing.T) {
			inMailroom(t, 0, func(t *testing.T, m *mailroom) {
				ops, data := m.team("ops", rightPassword, 2), m.team("data", rightPassword, 1)
				if role == "recipient" {
					ops.Email.From = data.Email.From
				}
				m.relay.Answer(refused, "550 5.7.1 not allowed")
				m.alert(data)
				m.wait(time.Minute)
				m.alert(data, ops)
				m.wait(0)
				m.expectOneEmailEach(ops)
				m.wait(4*time.Minute - time.Second)
				if tries := m.relay.Record().Connections - len(ops.Email.To); tries != 1 {
					t.Errorf("the refused address was tried %d times", tries)
				}

				m.relay.Answer(refused, notifytest.Accepted)
				m.wait(time.Minute)
				if s := m.status("data"); s.Sent != 1 || !s.FailingSince.IsZero() {
					t.Errorf("got %+v", s)
				}
			})
		})
	}
}

func TestAGreylistedRecipientIsTriedAgainSoon(t *testing.T) {
	inMailroom(t, 0, func(_ *testing.T, m *mailroom) {
		ops := m.team("ops", rightPassword, 1)
		m.relay.Answer("ops0@example.com", "450 4.2.0 greylisted")
		m.alert(ops)
		m.wait(time.Minute)
		m.relay.Answer("ops0@example.com", notifytest.Accepted)
		m.wait(time.Minute)
		m.expectOneEmailEach(ops)
	})
}
