package kafka

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	javaproperties "github.com/magiconair/properties"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"lagwatch/internal/setting"
)

// properties are the keys of a properties file, or the options of a login
// module. Its getters take a key's spellings, and keep the first fault in err.
type properties struct {
	values       map[string]string
	folder       string   // of the file
	librdkafka   bool     // or else Java's
	providers    []string // the file's config.providers
	passwordHint string
	err          error
}

var (
	// lineEnd takes in trailing blanks, which would undo a continuing backslash.
	lineEnd = regexp.MustCompile(`[ \t\f]*(\r\n?|\n)`)
	// paddedKey has what a web page or a second byte-order mark leaves around a key.
	paddedKey = regexp.MustCompile(`(?m)^[^!-~\n]*([a-z]+(?:\.[a-z]+)+)[^!-~\n]*([=:])`)
	// surrogatePair also matches an escaped backslash, to step over it.
	surrogatePair = regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)

	librdkafkaKey = regexp.MustCompile(`(?m)^\s*(metadata\.broker\.list|sasl\.(mechanisms|username|password|kerberos\.keytab|oauthbearer\.method)|ssl\.(ca|certificate|key)\.(location|pem))\s*=`)
	javaKey       = regexp.MustCompile(`(?m)^\s*(sasl\.jaas\.config|ssl\.truststore\.)`)

	riskyPassword  = regexp.MustCompile(`(?im)^[^#!\n]*(password|secret) *= *("[^"\n]*|'[^'\n]*|[^"'\s]*)(\\|[^\x00-\x7f])`)
	quotedPassword = regexp.MustCompile(`(?m)^\s*(ssl|sasl)\.[\w.]*(password|secret) *= *["']`)
	swallowedLine  = regexp.MustCompile(`(?i)(password|secret|key|pem|jaas\.config)\s*=|((ssl|sasl)(\.\w+)*\.(password|secret|key|pem|config|url)|user\.info)[\s:=]`)
	lineNumber     = regexp.MustCompile(`Line (\d+)`)
)

// parseProperties reads a file as the client that it was written for would,
// since the two give a backslash, and a byte over 127, different meanings.
func parseProperties(path setting.Path, content []byte) (*properties, error) {
	p := &properties{folder: filepath.Dir(string(path))}
	text := decodeText(content, charmap.ISO8859_1)
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("this is not a text file; give the client.properties that Kafka's tools take with --command-config")
	}
	if quotedPassword.MatchString(text) {
		p.passwordHint = "; note that in a properties file, quotes around a value are part of it"
	}
	forJava := javaKey.MatchString(text)
	if p.librdkafka = !forJava && librdkafkaKey.MatchString(text); p.librdkafka {
		p.values = parseLibrdkafka(decodeText(content, unicode.UTF8))
		return p, nil
	}
	loader := javaproperties.Loader{Encoding: javaproperties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes(surrogatePair.ReplaceAllFunc([]byte(text), joinSurrogates))
	if err != nil {
		// The parser's own words quote the text, which may be a secret.
		return nil, fmt.Errorf(`near %s: a value has no key, or \u is not followed by four hex digits (write \\ for a backslash)`,
			strings.ToLower(lineNumber.FindString(err.Error())))
	}
	p.values = parsed.Map()
	for key, value := range p.values {
		p.values[key] = strings.TrimFunc(value, func(r rune) bool { return r <= ' ' }) // as Java does
	}
	if forJava {
		delete(p.values, "enable.ssl.certificate.verification") // Java verifies regardless
	}
	p.providers = strings.Fields(strings.ReplaceAll(p.values["config.providers"], ",", " "))
	if riskyPassword.MatchString(text) {
		p.passwordHint += `; note that in a Java properties file a backslash is written \\ (\\\\ inside sasl.jaas.config), and a letter outside ASCII like \u00e4`
	}
	return p, nil
}

// decodeText returns text in which every line ends in a bare newline.
func decodeText(content []byte, withoutMark encoding.Encoding) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(withoutMark.NewDecoder()), content) // decoders replace what is invalid
	return paddedKey.ReplaceAllString(lineEnd.ReplaceAllString(string(text)+"\n", "\n"), "$1$2")
}

// joinSurrogates reads a pair of \u escapes, which the library would take one by one. JSON has the same.
func joinSurrogates(escapes []byte) []byte {
	var char string
	if escapes[1] != 'u' || json.Unmarshal(fmt.Appendf(nil, `"%s"`, escapes), &char) != nil {
		return escapes
	}
	return []byte(char)
}

// parseLibrdkafka follows kcat: no continuation lines, and two escapes.
func parseLibrdkafka(text string) map[string]string {
	values := make(map[string]string)
	unescape := strings.NewReplacer(`\:`, ":", `\=`, "=")
	for line := range strings.Lines(text) {
		if key, value, ok := strings.Cut(line, "="); ok { // a comment becomes a key that nobody asks for
			values[strings.TrimSpace(key)] = unescape.Replace(strings.TrimSpace(value))
		}
	}
	return values
}

func (p *properties) failf(format string, args ...any) {
	p.err = cmp.Or(p.err, fmt.Errorf(format, args...))
}

// lookup returns the first of the keys that has a value.
func (p *properties) lookup(keys ...string) (key, value string) {
	i := slices.IndexFunc(keys, func(key string) bool { return p.values[key] != "" })
	if i < 0 {
		return "", ""
	}
	key, value = keys[i], p.values[keys[i]]
	// Kafka too takes ${...} literally unless it names a declared provider.
	for _, provider := range p.providers {
		if strings.Contains(value, "${"+provider+":") {
			p.failf("%s: the config provider %q is not supported; write the value itself, or use the tls and sasl blocks, which read files and the environment", key, provider)
		}
	}
	return key, value
}

func (p *properties) secret(keys ...string) setting.Secret {
	_, value := p.lookup(keys...)
	return setting.InlineSecret(value)
}

// text returns a value that errors may show.
func (p *properties) text(keys ...string) string {
	key, value := p.lookup(keys...)
	if swallowedLine.MatchString(value) {
		p.failf("%s: the value runs into another setting; put each on its own line, with no backslash at the end", key)
		return ""
	}
	return value
}

// choice returns the allowed value that the key has, in any letter case, or else the first.
func (p *properties) choice(key string, allowed ...string) string {
	value := cmp.Or(p.text(key), allowed[0])
	i := slices.IndexFunc(allowed, func(a string) bool { return strings.EqualFold(a, value) })
	if i < 0 {
		p.failf("%s: %q is not one of %s", key, value, strings.Join(allowed, ", "))
	}
	return allowed[max(i, 0)]
}

func (p *properties) path(keys ...string) setting.Path { return p.resolve(p.text(keys...)) }

// resolve looks for a relative path in the working directory, as Kafka's tools
// do, and then beside the file, since a service seldom runs where they did.
func (p *properties) resolve(path string) setting.Path {
	if _, err := os.Stat(path); err == nil || path == "" || filepath.IsAbs(path) {
		return setting.Path(path)
	}
	return setting.Path(filepath.Join(p.folder, path))
}

// pem returns PEM text that is in the file named by one key, or inline in another.
func (p *properties) pem(fileKey string, inlineKeys ...string) setting.Secret {
	if file := p.path(fileKey); file != "" {
		return setting.FileSecret(file)
	}
	return p.secret(inlineKeys...)
}

// class returns the Java class that a key names, without its package, which
// differs between releases and shaded builds. It must be one of those known.
func (p *properties) class(key string, known ...string) string {
	class := p.text(key)
	if class != "" && !slices.Contains(known, simpleName(class)) {
		p.failf("%s: %s is not supported, since lagwatch cannot run Java code", key, class)
	}
	return simpleName(class)
}

func simpleName(class string) string { return class[strings.LastIndex(class, ".")+1:] }
