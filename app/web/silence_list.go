package web

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"lagwatch/alert/route"
)

const (
	// orLine parts the silences in the form.
	orLine = "or"
	// maxFormSilences bounds the work of a preview, which needs no token. A link of notify.MaxLink bytes names fewer alerts.
	maxFormSilences = 100
)

// silenceList has the matchers of each silence in the form.
type silenceList [][]route.Matcher

// parseSilenceList reads lines of matchers. It returns at least one silence, which may have no matchers.
func parseSilenceList(text string) (silenceList, error) {
	var list silenceList
	var matchers []route.Matcher
	for line := range strings.Lines(text) {
		switch line = strings.TrimSpace(line); {
		case line == "":
		case strings.EqualFold(line, orLine):
			list, matchers = append(list, matchers), nil
		default:
			parsed, err := route.ParseMatchers(line)
			if err != nil {
				return nil, err
			}
			matchers = append(matchers, parsed...)
		}
	}
	if list = append(list, matchers); len(list) > maxFormSilences {
		return nil, fmt.Errorf("the form takes at most %d silences at once", maxFormSilences)
	}
	return list, nil
}

// String writes the list as parseSilenceList reads it.
func (list silenceList) String() string {
	silences := present(list, func(matchers []route.Matcher) string {
		return strings.Join(present(matchers, route.Matcher.String), "\n")
	})
	return strings.Join(silences, "\n"+orLine+"\n")
}

// digest stands for the list in a confirmation, so that the confirmation does not outlast an edit.
func (list silenceList) digest() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(list.String())))
}

// blame adds to an error which silence it is about, if there are several.
func (list silenceList) blame(index int, err error) error {
	err = inFormWords(err)
	if len(list) == 1 {
		return err
	}
	return fmt.Errorf("silence %d of %d: %w", index+1, len(list), err)
}
