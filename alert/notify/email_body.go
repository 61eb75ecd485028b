package notify

import (
	"errors"
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/wneessen/go-mail"

	"lagwatch/internal/text"
)

const maxThreads = 10 // that one email refers to

// compose writes a message as an email. The later ones about an incident reply to the first.
func (e *Email) compose(m *Message) (*mail.Msg, error) {
	email := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := errors.Join(email.From(e.From), email.To(e.To...)); err != nil {
		return nil, err
	}
	email.Subject(emailSubject(m))
	email.SetGenHeader("Auto-Submitted", "auto-generated") // so that no out-of-office reply comes back
	email.SetMessageIDWithValue(m.ID + "@lagwatch")
	if earlier := threads(m); len(earlier) > 0 {
		email.SetGenHeader(mail.HeaderInReplyTo, earlier[0])
		email.SetGenHeader(mail.HeaderReferences, strings.Join(earlier, " "))
	}
	email.SetBodyString(mail.TypeTextPlain, m.Title()+"\n\n"+m.plainText()+"\n")
	email.AddAlternativeString(mail.TypeTextHTML, emailHTML(m))
	return email, nil
}

// emailSubject changes only in its brackets while the same alerts are told of.
func emailSubject(m *Message) string {
	if m.isSummary() {
		return m.Title()
	}
	first := &m.Alerts[0]
	about := first.subject().markup(func(s span) string { return s.text })
	if len(m.Alerts) > 1 {
		about += " and " + text.Count(int64(len(m.Alerts)-1)) + " more"
	}
	// The dot is not ASCII, so the whole header is encoded. Otherwise a mail
	// program would decode a name that looks like =?utf-8?q?...?=.
	return fmt.Sprintf("[%s] %s · %s", m.tone().word, first.ruleOnCluster(), about)
}

// threads lists the first emails of the incidents that a message goes on with.
func threads(m *Message) (ids []string) {
	if m.isSummary() {
		return nil
	}
	for i := range m.Alerts {
		thread := m.Alerts[i].Thread
		id := "<" + thread + "@lagwatch>"
		if thread != m.ID && len(ids) < maxThreads && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func emailHTML(m *Message) string {
	var page strings.Builder
	fmt.Fprintf(&page, `<!DOCTYPE html>
<html><body><div style="font: 14px/1.5 sans-serif; border-left: 4px solid #%06x; padding-left: 12px">
<h2 style="font-size: 17px">%s</h2>
`, m.tone().rgb, html.EscapeString(m.Title()))
	for _, l := range m.lines(plainBody, func(l line) int { return len(l.markup(htmlSpan)) + len("<br>\n") }) {
		page.WriteString(l.markup(htmlSpan) + "<br>\n")
	}
	page.WriteString("</div></body></html>\n")
	return page.String()
}

func htmlSpan(s span) string {
	escaped := html.EscapeString(s.text)
	switch {
	case s.untrusted:
		return "<code>" + escaped + "</code>"
	case s.bold:
		return "<b>" + escaped + "</b>"
	case s.link != "":
		return `<a href="` + html.EscapeString(s.link) + `">` + escaped + "</a>"
	}
	return escaped
}
