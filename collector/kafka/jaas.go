package kafka

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// loginModule is one entry of a JAAS configuration. The parser's errors never
// quote the text: after a misplaced quote, any word can be part of a password.
type loginModule struct {
	class   string
	options map[string]string
}

// serves reports why the module cannot log in with a mechanism. Having no module is no fault.
func (m loginModule) serves(mechanism string) error {
	var served []string
	switch simpleName(m.class) {
	case "":
		return nil
	case "PlainLoginModule", "ScramLoginModule":
		served = []string{mechanismPlain, mechanismSCRAM256, mechanismSCRAM512}
	case "OAuthBearerLoginModule":
		served = []string{mechanismOAuth}
	case "IAMLoginModule":
		served = []string{mechanismAWS}
	case "Krb5LoginModule":
		served = []string{mechanismKerberos}
	default:
		return fmt.Errorf("the login module %s is not supported; use PlainLoginModule, ScramLoginModule, OAuthBearerLoginModule, IAMLoginModule or Krb5LoginModule", m.class)
	}
	if !slices.Contains(served, mechanism) {
		return fmt.Errorf("%s does not go with %s; set sasl.mechanism to %s", simpleName(m.class), mechanism, strings.Join(served, " or "))
	}
	return nil
}

// jaasToken is a word, a quoted string without its quotes, or one of = ; { }.
type jaasToken struct {
	kind byte // wordToken, stringToken or the symbol itself
	text string
}

const (
	wordToken   = 'w'
	stringToken = '"'
)

var (
	jaasLexeme = regexp.MustCompile(`^(?:(\s+|//.*|(?s:/\*.*?\*/))|([=;{}])|("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|([^\s=;{}"'“”‘’]+))`)
	jaasEscape = regexp.MustCompile(`\\([0-3][0-7]{2}|[0-7]{1,2}|.)`)
	javaClass  = regexp.MustCompile(`^([A-Za-z_]\w*\.)*[A-Z][\w$]*$`)
)

// parseJAAS reads the value of sasl.jaas.config: a class, a flag and options.
func parseJAAS(text string) (loginModule, error) {
	tokens, err := scanJAAS(text)
	if err != nil {
		return loginModule{}, err
	}
	return parseModule(tokens)
}

// parseJAASFile reads the KafkaClient section of a JAAS file.
func parseJAASFile(content string) (loginModule, error) {
	tokens, err := scanJAAS(decodeText([]byte(content), unicode.UTF8))
	if err != nil {
		return loginModule{}, err
	}
	start := 0
	for i, token := range tokens {
		switch {
		case token.kind == '{' && i > 0 && tokens[i-1].text == "KafkaClient":
			start = i + 1
		case token.kind == '}' && start > 0:
			return parseModule(tokens[start:i])
		}
	}
	return loginModule{}, errors.New("there is no KafkaClient { ... } section")
}

func parseModule(tokens []jaasToken) (loginModule, error) {
	if len(tokens) < 2 || tokens[0].kind != wordToken || !javaClass.MatchString(tokens[0].text) ||
		!slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, strings.ToLower(tokens[1].text)) {
		return loginModule{}, errors.New(`start with a login module's class, a space and "required", with no quotes around them`)
	}
	module := loginModule{class: tokens[0].text, options: make(map[string]string)}
	rest := tokens[2:]
	for n := 1; len(rest) > 0 && rest[0].kind != ';'; n, rest = n+1, rest[3:] {
		if len(rest) < 3 || rest[0].kind != wordToken || rest[1].kind != '=' || rest[2].kind != wordToken && rest[2].kind != stringToken {
			return loginModule{}, fmt.Errorf(`option %d is not of the form name="value"; a quote inside a value is written \\"`, n)
		}
		module.options[rest[0].text] = rest[2].text
	}
	if len(rest) == 0 { // or the options on further lines would be lost, and we might log in as someone else
		return loginModule{}, errors.New("the closing semicolon is missing; if the value has several lines, end each line but the last with a backslash")
	}
	if slices.ContainsFunc(rest, func(t jaasToken) bool { return t.kind != ';' }) {
		return loginModule{}, errors.New("text follows the closing semicolon; give one login module, and quote a value that holds a semicolon")
	}
	return module, nil
}

// scanJAAS splits text as Java's StreamTokenizer does, but takes any bare word.
func scanJAAS(text string) ([]jaasToken, error) {
	var tokens []jaasToken
	for text != "" {
		match := jaasLexeme.FindStringSubmatch(text)
		if match == nil {
			return nil, errors.New(`a quote is curly or is never closed; inside a value, write \\" for a quote and \\\\ for a backslash`)
		}
		switch symbol, quoted, word := match[2], match[3], match[4]; {
		case symbol != "":
			tokens = append(tokens, jaasToken{kind: symbol[0]})
		case quoted != "":
			tokens = append(tokens, jaasToken{stringToken, jaasEscape.ReplaceAllStringFunc(quoted[1:len(quoted)-1], unescapeJAAS)})
		case word != "":
			tokens = append(tokens, jaasToken{wordToken, word})
		}
		text = text[len(match[0]):]
	}
	return tokens, nil
}

func unescapeJAAS(escape string) string {
	char := escape[1:]
	if code, err := strconv.ParseUint(char, 8, 8); err == nil {
		return string(rune(code))
	}
	if i := strings.Index("abfnrtv", char); i >= 0 {
		return "\a\b\f\n\r\t\v"[i : i+1]
	}
	return char
}
