package kafka

import (
	"maps"
	"strings"
	"testing"
)

func TestJAASAsPeopleWriteIt(t *testing.T) {
	want := map[string]string{"username": "me", "password": "x"}
	for _, text := range []string{
		`a.PlainLoginModule required username="me" password="x";`,
		`a.PlainLoginModule REQUIRED username = 'me'   password = 'x' ;`,
		`a.PlainLoginModule sufficient username="me"password="x";;`,
		`a.PlainLoginModule required username=me password=x;`,
		"a.PlainLoginModule required /* who;\n */ username=\"me\" // it's me\n password=\"\\170\";",
	} {
		if got, err := parseJAAS(text); err != nil || got.class != "a.PlainLoginModule" || !maps.Equal(got.options, want) {
			t.Errorf("%s gives %v, %v", text, got, err)
		}
	}
}

func TestJAASEscapesFollowJava(t *testing.T) {
	got, err := parseJAAS(`M required v="a\"b\\c\td\qe\101\48;//'=/*";`)
	if want := "a\"b\\c\tdqeA\x048;//'=/*"; err != nil || got.options["v"] != want {
		t.Errorf("got %q, %v; want %q", got.options["v"], err, want)
	}
}

func TestBadJAASIsRefusedWithoutQuotingIt(t *testing.T) {
	for text, want := range map[string]string{
		`M required password="` + password:            "never closed",
		`M required password=“` + password + `”;`:     "curly",
		`M required password="a"` + password + `"b";`: "option 2 is not of the form",
		`M required password=a;` + password + `;`:     "follows the closing semicolon",
		`M required a="b"; N required c="d";`:         "give one login module",
		`M requiredusername="me";`:                    "a space and",
		`"M required password='` + password + `';"`:   "no quotes around them",
		password + ` required;`:                       "start with a login module",
		`M required username="me", password="x";`:     "option 2 is not of the form",
	} {
		_, err := parseJAAS(text)
		wantError(t, err, want)
	}
}

// FuzzJAAS checks that any text is parsed or refused, and that any value
// survives being quoted.
func FuzzJAAS(f *testing.F) {
	f.Add(`org.example.PlainLoginModule required username="me" password='a\'b\101';`)
	f.Add("KafkaClient { M optional /* c */ a=b // d\n; };")
	f.Add(`M required a="`)
	f.Fuzz(func(t *testing.T, text string) {
		if module, err := parseJAAS(text); err == nil && !javaClass.MatchString(module.class) {
			t.Errorf("took %q for a class", module.class)
		}
		_, _ = parseJAASFile(text)

		module, err := parseJAAS("M required v=" + quoteJAAS(text) + ";")
		if err != nil || module.options["v"] != text {
			t.Errorf("%q came back as %q, %v", text, module.options["v"], err)
		}
	})
}

func quoteJAAS(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + `"`
}
