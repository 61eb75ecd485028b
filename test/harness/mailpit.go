package harness

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// Mailpit is a running SMTP server that keeps what it is sent, also across Stop and Start.
type Mailpit struct {
	*Process
	Address string // of SMTP
	api     string
}

// StartMailpit starts one with further flags, and waits for it.
func StartMailpit(t testing.TB, flags ...string) *Mailpit {
	t.Helper()
	program, err := exec.LookPath("mailpit")
	if err != nil {
		t.Fatal("this test needs mailpit: micromamba install -c conda-forge mailpit")
	}
	address, web := FreeAddress(t), FreeAddress(t)
	flags = append(flags, "--smtp", address, "--listen", web, "--database", filepath.Join(t.TempDir(), "mail.db"),
		"--disable-version-check", "--smtp-disable-rdns")
	m := &Mailpit{Process: Start(t, program, flags...), Address: address, api: "http://" + web + "/api/v1"}
	m.AwaitEmails(0)
	return m
}

// Email is one message, as Mailpit has decoded it.
type Email struct {
	ID, Subject, Text, HTML string
	Username                string // that the sender logged in with
	Header                  map[string][]string
}

// AwaitEmails returns all emails, oldest first, once there are at least n.
func (m *Mailpit) AwaitEmails(n int) []Email {
	m.t.Helper()
	var list struct{ Messages []Email }
	m.Await("emails", func() error {
		if err := m.read("/messages", &list); err != nil {
			return err
		}
		if len(list.Messages) < n {
			return fmt.Errorf("%d of %d have come", len(list.Messages), n)
		}
		return nil
	})
	for i := range list.Messages {
		email := &list.Messages[i]
		Must(m.t, m.read("/message/"+email.ID, email))
		Must(m.t, m.read("/message/"+email.ID+"/headers", &email.Header))
	}
	slices.Reverse(list.Messages)
	return list.Messages
}

func (m *Mailpit) read(path string, into any) error {
	body, err := get(m.api + path)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(body), into)
}
