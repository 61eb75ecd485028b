// Package notifytest has stand-ins for the services that receivers deliver to.
package notifytest

import (
	"io"
	"mime"
	"mime/multipart"
	"net"
	"net/mail"
	"net/textproto"
	"strings"
)

// Accepted is an SMTP server's answer to a command that it has carried out.
const Accepted = "250 2.0.0 OK"

// Letter is an email, decoded.
type Letter struct {
	Header              mail.Header
	Subject, Text, HTML string
}

// ServeSMTP talks SMTP without encryption until the client leaves. It calls
// recipient for each RCPT and letter for each email, and sends what they return
// as the answer. An empty answer is not sent.
func ServeSMTP(conn net.Conn, recipient func(address string) string, letter func(Letter) string) {
	defer conn.Close()
	session := textproto.NewConn(conn)
	for answer := "220 ready"; answer == "" || session.PrintfLine("%s", answer) == nil; {
		command, err := session.ReadLine()
		if err != nil {
			return
		}
		answer = Accepted
		if address, ok := strings.CutPrefix(command, "RCPT TO:"); ok {
			answer = recipient(strings.Trim(address, "<>"))
		}
		switch command {
		case "QUIT":
			answer = "221 bye"
		case "DATA":
			_ = session.PrintfLine("354 go on") // a failure shows in the read
			received, err := ReadLetter(session.DotReader())
			if err != nil {
				return
			}
			answer = letter(received)
		}
	}
}

// ReadLetter reads a whole email that has a text and an HTML part.
func ReadLetter(raw io.Reader) (Letter, error) {
	message, err := mail.ReadMessage(raw)
	if err != nil {
		return Letter{}, err
	}
	letter := Letter{Header: message.Header}
	if letter.Subject, err = new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject")); err != nil {
		return letter, err
	}
	_, parameters, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	if err != nil {
		return letter, err
	}
	parts := multipart.NewReader(message.Body, parameters["boundary"])
	for _, into := range []*string{&letter.Text, &letter.HTML} {
		part, err := parts.NextPart()
		if err != nil {
			return letter, err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return letter, err
		}
		*into = string(content)
	}
	_, err = io.Copy(io.Discard, message.Body)
	return letter, err
}
